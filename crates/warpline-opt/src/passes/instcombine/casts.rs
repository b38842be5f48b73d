//! Rules for casts, and for work that can be done before an extension instead of after it.

use warpline_ir::{BinOp, CastOp, Extension, Flags, Inst, InstId, IntPredicate, Op, Type, Value};

use super::{Combiner, Rewrite};

impl Combiner<'_> {
    pub(super) fn cast(&mut self, id: InstId, op: CastOp, x: Value) -> Option<Rewrite> {
        use CastOp::*;
        let ty = self.editor[id].ty;
        let from = self.editor.type_of(x);
        let Some(&Inst { op: Op::Cast(first, source), flags, .. }) = self.editor.definition(x)
        else {
            return (ty == from).then_some(x.into());
        };
        let original = self.editor.type_of(source);
        let survives = |combiner: &Self| {
            let range = combiner.range(source)?;
            let bits = from.int_bits()?;
            Some(if op == SExt { range.fits_signed(bits) } else { range.fits_unsigned(bits) })
        };
        match (first, op) {
            (ZExt | SExt, Trunc) | (Bitcast, Bitcast)
                if original == ty && from.lane_count() >= ty.lane_count() =>
            {
                Some(source.into())
            }
            (AddrSpace, AddrSpace) if original == ty && from == Type::PTR => Some(source.into()),
            (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) => {
                Some(Rewrite::Op(Op::Cast(first, source), flags & Flags::NNEG))
            }
            (ZExt | SExt, Trunc) => Some(
                Op::Cast(if original.int_bits()? < ty.int_bits()? { first } else { Trunc }, source)
                    .into(),
            ),
            (Trunc, ZExt | SExt) if original == ty && survives(self)? => Some(source.into()),
            _ => None,
        }
    }

    /// Does 64-bit arithmetic on extended values before the extension, if its result fits too.
    pub(super) fn compute_narrower(
        &mut self,
        id: InstId,
        op: BinOp,
        a: Value,
        b: Value,
    ) -> Option<Rewrite> {
        let is_cheap = |x| {
            matches!(self.editor.op_of(x), Some(Op::Cast(CastOp::SExt | CastOp::ZExt, source)) if self.editor.type_of(source) == Type::I32)
                || self.editor.int(x).is_some()
        };
        if self.editor[id].ty != Type::I64 || !is_cheap(a) || !is_cheap(b) {
            return None;
        }
        let [of_a, of_b, result] = [self.range(a)?, self.range(b)?, self.range(id.into())?];
        let flags = match op {
            BinOp::Add | BinOp::Sub | BinOp::Mul => Flags::NSW,
            BinOp::Shl if of_b.fits_unsigned(4) => Flags::NSW,
            BinOp::LShr if of_a.is_non_negative() && of_b.fits_unsigned(5) => Flags::empty(),
            BinOp::And | BinOp::Or | BinOp::Xor => self.editor[id].flags,
            _ => return None,
        };
        if ![of_a, of_b, result].iter().all(|range| range.fits_signed(32)) {
            return None;
        }
        let mut cursor = self.before(id);
        let [a, b] = [a, b].map(|x| cursor.resize(x, Type::I32, Extension::Sign));
        Some(Op::Cast(CastOp::SExt, cursor.add_with(Op::Binary(op, a, b), Type::I32, flags)).into())
    }

    /// Compares truth values as such, and 64-bit values in 32 bits where they fit.
    pub(super) fn compare_narrower(
        &mut self,
        id: InstId,
        predicate: IntPredicate,
        a: Value,
        b: Value,
    ) -> Option<Rewrite> {
        if let (Some(Op::Cast(CastOp::ZExt, test)), Some(truth @ (0 | 1))) =
            (self.editor.op_of(a), self.editor.small_int(b))
            && self.editor.type_of(test) == Type::I1
            && predicate.is_equality()
        {
            return Some(
                Op::ICmp(predicate, test, self.editor.add_int(Type::I1, truth.into())).into(),
            );
        }
        let ranges = [self.range(a)?, self.range(b)?];
        let predicate = match self.editor.type_of(a) {
            Type::I64 if ranges.iter().all(|range| range.fits_signed(32)) => predicate,
            Type::I64 if ranges.iter().all(|range| range.fits_unsigned(32)) => predicate.unsigned(),
            _ => return None,
        };
        let [a, b] = [a, b].map(|x| self.before(id).resize(x, Type::I32, Extension::Zero));
        Some(Op::ICmp(predicate, a, b).into())
    }
}
