//! Distances between addresses that one instruction can add.

use smallvec::SmallVec;
use warpline_ir::{BinOp, Extension, Function, InstId, Type, Value};

use super::{Cursor, poison_operands};
use crate::analysis::{Polynomial, Scev};
use crate::cost;

/// `index * scale`.
#[derive(Clone, Copy)]
pub(crate) struct Stride {
    pub(crate) index: Value,
    pub(crate) extension: Extension,
    pub(crate) scale: i64,
}

impl Stride {
    /// The integers from which `address` is computed, nearest first. Each is available wherever
    /// the address is, and is poison only if the address is.
    pub(crate) fn candidates(function: &Function, address: InstId) -> SmallVec<[Value; 16]> {
        let mut found = poison_operands(function, address);
        found.retain(|value| {
            function.type_of(*value).int_bits().is_some_and(|bits| (2..=64).contains(&bits))
        });
        found
    }

    /// What an address might be stepped by, with the expression of one step; the cheapest first.
    pub(crate) fn units(
        function: &Function,
        scev: &Scev,
        address: InstId,
    ) -> Vec<(Stride, Polynomial)> {
        let mut values = Stride::candidates(function, address);
        // The value that is furthest back has the least arithmetic behind it.
        values.sort_unstable_by_key(|&value| (!cost::is_narrow(function, value), value));
        let mut units = Vec::with_capacity(2 * values.len());
        for index in values {
            let unit = |extension| {
                (Stride { index, extension, scale: 1 }, scev.extended(function, index, extension))
            };
            let signed = unit(Extension::Sign);
            let unsigned = unit(Extension::Zero);
            let differs = signed.1 != unsigned.1;
            units.push(signed);
            units.extend(differs.then_some(unsigned));
        }
        units
    }

    /// `distance` as a multiple of one of `units`.
    pub(crate) fn among(units: &[(Stride, Polynomial)], distance: &Polynomial) -> Option<Stride> {
        units.iter().find_map(|(unit, expression)| {
            let scale =
                distance.ratio_to(expression).filter(|&scale| i32::try_from(scale).is_ok())?;
            Some(Stride { scale, ..*unit })
        })
    }

    pub(crate) fn add_to(self, cursor: &mut Cursor, address: Value) -> Value {
        let ty = cursor.index_type(address);
        let index = cursor.editor.resolve(self.index);
        // An address extends or truncates its index by itself.
        let is_implicit = self.extension == Extension::Sign && !index.is_const();
        match u32::try_from(self.scale.unsigned_abs()) {
            Ok(scale) if self.scale >= 0 && is_implicit => cursor.gep(address, index, scale),
            Ok(scale) => {
                let mut index = cursor.resize(index, ty, self.extension);
                if self.scale < 0 {
                    let zero = cursor.editor.add_int(ty, 0);
                    index = cursor.binary(BinOp::Sub, zero, index);
                }
                cursor.gep(address, index, scale)
            }
            Err(_) => {
                let index = cursor.resize(index, ty, self.extension);
                let bytes = cursor.binary_with(BinOp::Mul, index, self.scale.into());
                cursor.gep(address, bytes, 1)
            }
        }
    }

    pub(crate) fn cost(self, function: &Function, pointer: Type) -> u32 {
        cost::of_step(function, pointer, self.index, self.scale.unsigned_abs())
    }
}
