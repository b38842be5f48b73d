//! A byte lives in a 16-bit register. Where the upper half is known, it need not be extended again,
//! and where its word is known, it need not be joined to its neighbours again.

use warpline_ir::Extension;

use super::{Builder, op};
use crate::machine::{Scalar, Storage};

impl Builder {
    pub(super) fn byte_of(&mut self, word: Scalar, index: usize) -> Scalar {
        let alone = op!(self, 32, "prmt.b32", word, "0", 0x4440 + index as u32);
        let byte = self.any_resize(alone, 8);
        self.byte_sources.insert(byte.reg(), (word, index));
        self.extended(byte, Extension::Zero)
    }

    /// The word, or the half of one, that was cut into `pieces`.
    pub(super) fn rejoined(&mut self, pieces: &[Scalar]) -> Option<Scalar> {
        let source = |piece: &Scalar| match piece.storage {
            Storage::Reg(register) if piece.bits == 8 => self.byte_sources.get(&register).copied(),
            _ => None,
        };
        let (word, first) = source(&pieces[0])?;
        let is_run =
            pieces.iter().zip(first..).all(|(piece, at)| source(piece) == Some((word, at)));
        match (is_run, first, pieces.len()) {
            (true, 0, 4) => Some(word),
            (true, 0 | 2, 2) => Some(self.split(word, 16)[first / 2]),
            _ => None,
        }
    }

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
