//! Casts, with the truncations that take the high half of a value or of a product.

use warpline_ir::{BinOp, CastOp, Extension, Float, Inst, InstId, Op, Type, Value};

use super::Selector;
use super::arithmetic::Factor;
use super::values::sign;
use crate::expand::Scalars;
use crate::machine::Scalar;

impl Selector<'_> {
    pub(super) fn cast(&mut self, id: InstId, op: CastOp, x: Value) {
        let ty = self.function[id].ty;
        let bits = self.bits(ty);
        let extension = sign(matches!(op, CastOp::SExt | CastOp::FpToSi | CastOp::SiToFp));
        match op {
            // An extending load has made this already.
            CastOp::ZExt | CastOp::SExt if !self.parts_of[id].is_empty() => {}
            CastOp::Trunc
                if matches!(bits, 32 | 64)
                    && let Some((extension, factors)) = self.high_half(bits, x) =>
            {
                self.multiply_high(id, factors, extension);
            }
            CastOp::Trunc
                if ty == Type::I32
                    && let Some(word) = self.upper_word(x) =>
            {
                self.bind(id, &[word]);
            }
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt | CastOp::IntToPtr => {
                self.lanewise(id, [x], |builder, [x]| builder.resize(x, bits, extension));
            }
            CastOp::FpTrunc | CastOp::FpExt => self.convert_floats(id, x),
            CastOp::FpToUi | CastOp::FpToSi => {
                let from = self.float_of(x);
                self.lanewise(id, [x], |builder, [x]| {
                    builder.float_to_int(extension, from, x, bits)
                });
            }
            CastOp::UiToFp | CastOp::SiToFp => {
                let to = self.float_of(id.into());
                self.lanewise(id, [x], |builder, [x]| builder.int_to_float(extension, x, to));
            }
            CastOp::Bitcast => {
                let parts = self.parts(x);
                let parts = self.regroup(parts, self.part_layout(ty).part_bits);
                self.bind(id, &parts);
            }
            CastOp::AddrSpace => self.cast_space(id, x),
        }
    }

    fn convert_floats(&mut self, id: InstId, x: Value) {
        let from = self.float_of(x);
        let to = self.float_of(id.into());
        if from != Float::Single || !self.part_layout(self.function[id].ty).is_packed() {
            return self.lanewise(id, [x], |builder, [x]| builder.convert(from, to, x));
        }
        let lanes = self.lanes(x);
        let pair = |pair: &[Scalar]| self.builder.convert_pair(to, pair[0], pair[1]);
        let parts: Scalars = lanes.chunks(2).map(pair).collect();
        self.bind(id, &parts);
    }

    /// The upper word of a 64-bit `x`, if `shifted` is `x >> 32`.
    fn upper_word(&mut self, shifted: Value) -> Option<Scalar> {
        let &Inst { op, ty, .. } = self.function.definition(shifted)?;
        let Op::Binary(BinOp::LShr | BinOp::AShr, whole, amount) = op else { return None };
        if ty != Type::I64
            || self.function.small_int(amount)? != 32
            || !self.uses.is_single(shifted)
        {
            return None;
        }
        let whole = self.scalar(whole);
        Some(self.builder.split(whole, 32)[1])
    }

    /// The `bits`-wide factors, if `shifted` is the upper half of their product.
    fn high_half(&self, bits: u16, shifted: Value) -> Option<(Extension, [Factor; 2])> {
        let Op::Binary(BinOp::LShr | BinOp::AShr, whole, amount) = self.function.op_of(shifted)?
        else {
            return None;
        };
        let product = self.product(whole).filter(|product| product.bits == 2 * bits)?;
        let is_only_use = self.uses.is_single(whole) && self.uses.is_single(shifted);
        self.widening(product)
            .filter(|_| is_only_use && self.factor(amount) == Factor::Constant(bits.into()))
    }
}
