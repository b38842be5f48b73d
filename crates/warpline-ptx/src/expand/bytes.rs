//! A byte lives in a 16-bit register. Where the upper half is known, it need not be extended again.

use warpline_ir::Extension;

use super::Builder;
use crate::machine::{Scalar, Storage};

impl Builder {
    /// Whether `x` is a byte that fills its register.
    #[inline]
    pub(super) fn is_extended(&self, x: Scalar, extension: Extension) -> bool {
        match x.storage {
            _ if x.bits != 8 => false,
            Storage::Reg(register) => self.extended_bytes.get(&register) == Some(&extension),
            _ => x.constant().is_some_and(|value| (0..128).contains(&value)),
        }
    }

    /// Notes that `result` fills its register, if it is a byte.
    #[inline]
    pub(super) fn extended(&mut self, result: Scalar, extension: Extension) -> Scalar {
        if result.bits == 8 {
            self.extended_bytes.insert(result.reg(), extension);
        }
        result
    }

    /// For an operation that treats each bit of its `operands` alike.
    #[inline]
    pub(super) fn extended_like(&mut self, operands: [Scalar; 2], result: Scalar) -> Scalar {
        let is_shared = |&it: &Extension| operands.iter().all(|&x| self.is_extended(x, it));
        let shared = [Extension::Zero, Extension::Sign].into_iter().find(is_shared);
        shared.map_or(result, |extension| self.extended(result, extension))
    }
}
