//! Distances between addresses that one instruction can add.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, Extension, Function, InstId, Op, Type, Value};

use super::Cursor;
use crate::analysis::{Polynomial, Scev};
use crate::cost;

/// How many values behind an address are tried as its stride.
const MAX_CANDIDATES: usize = 16;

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
        let mut found: SmallVec<[Value; 16]> = smallvec::smallvec![address.into()];
        let mut next = 0;
        while let Some(&value) = found.get(next)
            && found.len() < MAX_CANDIDATES - 1
        {
            next += 1;
            let Some(
                op @ (Op::Gep { .. } | Op::Binary(..) | Op::Cast(CastOp::SExt | CastOp::ZExt, _)),
            ) = function.op_of(value)
            else {
                continue;
            };
            function.for_each_operand(op, |operand| {
                if !operand.is_const() && !found.contains(&operand) {
                    found.push(operand);
                }
            });
        }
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
        let index = cursor.resize(cursor.editor.resolve(self.index), ty, self.extension);
        match u32::try_from(self.scale) {
            Ok(scale) => cursor.gep(address, index, scale),
            Err(_) => {
                let bytes = cursor.binary_with(BinOp::Mul, index, self.scale.into());
                cursor.gep(address, bytes, 1)
            }
        }
    }

    pub(crate) fn cost(self, function: &Function, pointer: Type) -> u32 {
        cost::of_step(function, pointer, self.index, self.scale.unsigned_abs())
    }
}
