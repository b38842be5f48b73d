//! Rewrites of floats that give the same number, or that a fast-math flag allows.
//!
//! Only the bits of a NaN may differ, which LLVM leaves open. Where the function flushes subnormal
//! numbers, even `x * 1.0` does something, and stays. The checker does not know float arithmetic,
//! so these are not in the table of rules; z3 proves them as `floats/identities.smt2` states them.

use warpline_ir::{
    BinOp, CastOp, ConstKind, FactsId, Flags, FloatPredicate, Inst, InstId, Intrinsic, List, Op,
    Type, Value,
};

use super::{Combiner, Rewrite};
use crate::utils::Cursor;

impl Combiner<'_> {
    #[inline]
    pub(super) fn float_arithmetic(
        &mut self,
        id: InstId,
        op: BinOp,
        a: Value,
        b: Value,
    ) -> Option<Rewrite> {
        use BinOp::*;
        let with_flags = |op| Some(Rewrite::Op(op, self.editor[id].flags));
        match op {
            FAdd if let Some(b) = self.negated(b) => with_flags(Op::Binary(FSub, a, b)),
            FAdd if let Some(a) = self.negated(a) => with_flags(Op::Binary(FSub, b, a)),
            FSub if let Some(b) = self.negated(b) => with_flags(Op::Binary(FAdd, a, b)),
            _ if a.is_const() || b.is_const() => self.with_float_constant(id, op, a, b),
            _ => None,
        }
    }

    fn with_float_constant(
        &mut self,
        id: InstId,
        op: BinOp,
        a: Value,
        b: Value,
    ) -> Option<Rewrite> {
        use BinOp::*;
        let Inst { ty, flags, .. } = self.editor[id];
        let is_zero = |number: Option<f64>, sign: f64| {
            number
                .is_some_and(|it| it == 0.0 && (it.signum() == sign || flags.contains(Flags::NSZ)))
        };
        let [first, second] = [a, b].map(|value| self.number(value));
        match (op, second) {
            (FMul, Some(0.0)) if flags.contains(Flags::NNAN | Flags::NSZ) => Some(b.into()),
            (FDiv, Some(divisor)) if divisor.abs() != 1.0 => {
                Some(Rewrite::Op(Op::Binary(FMul, a, self.reciprocal(divisor, ty, flags)?), flags))
            }
            _ if self.may_flush(ty) => None,
            (FMul | FDiv, Some(1.0)) => Some(a.into()),
            (FMul | FDiv, Some(-1.0)) => Some(Op::FNeg(a).into()),
            (FAdd, _) if is_zero(second, -1.0) => Some(a.into()),
            (FSub, _) if is_zero(second, 1.0) => Some(a.into()),
            (FSub, _) if is_zero(first, -1.0) => Some(Op::FNeg(b).into()),
            _ => None,
        }
    }

    /// What `value` is the negation of.
    #[inline]
    pub(super) fn negated(&self, value: Value) -> Option<Value> {
        if let Op::FNeg(x) = self.editor.op_of(value)? { Some(x) } else { None }
    }

    pub(super) fn negate_float_test(&self, not: InstId, test: Value) -> Option<Rewrite> {
        let (Op::Binary(_, _, mask), Op::FCmp(predicate, a, b)) =
            (self.editor[not].op, self.editor.op_of(test)?)
        else {
            return None;
        };
        let pays = self.editor.small_int(mask) == Some(-1) && self.has_one_use(test);
        pays.then(|| Op::FCmp(predicate.negated(), a, b).into())
    }

    /// `isnan`, `isinf`, `isfinite` and their negations, as the one comparison that each is.
    pub(super) fn test_class(&mut self, id: InstId, args: List) -> Option<Rewrite> {
        const NAN: i64 = 0b00_0000_0011;
        const INFINITE: i64 = 0b10_0000_0100;
        const FINITE: i64 = 0b01_1111_1000;
        let &[x, classes] = self.editor.list(args) else { return None };
        let ty = self.editor.type_of(x);
        let infinity = match ty {
            Type::F32 => f32::INFINITY.to_bits().into(),
            Type::F64 => f64::INFINITY.to_bits().into(),
            _ => return None,
        };
        // Against infinity, a magnitude is unordered, equal or less.
        let classes = self.editor.small_int(classes)?;
        let mut outcomes = 0;
        for (class, outcome) in [
            (NAN, FloatPredicate::Uno),
            (INFINITE, FloatPredicate::Oeq),
            (FINITE, FloatPredicate::Olt),
        ] {
            match classes & class {
                0 => {}
                all if all == class => outcomes |= outcome as usize,
                _ => return None,
            }
        }
        let infinity = self.editor.add_constant(ty, ConstKind::Bits(infinity));
        let args = self.editor.add_list(&[x]);
        let magnitude = Op::Intrinsic { intrinsic: Intrinsic::FAbs, facts: FactsId::NONE, args };
        let magnitude = Cursor::before(&mut self.editor, id).add(magnitude, ty);
        Some(Op::FCmp(FloatPredicate::ALL[outcomes], magnitude, infinity).into())
    }

    /// In C, `x < 0.5` compares as `double`, at which most GPUs are slow.
    pub(super) fn compare_singles(
        &mut self,
        predicate: FloatPredicate,
        a: Value,
        b: Value,
    ) -> Option<Rewrite> {
        let [a, b] = self.as_singles(a, b)?;
        Some(Op::FCmp(predicate, a, b).into())
    }

    /// A `double` has over twice the digits of a `float`, so to round first to one and then to the
    /// other is to round once.
    pub(super) fn compute_in_single(&mut self, id: InstId, wide: Value) -> Option<Rewrite> {
        let rounding = self.editor[id];
        let inner = *self.editor.definition(wide).filter(|_| !self.may_flush(rounding.ty))?;
        match inner.op {
            Op::Cast(CastOp::FpExt, x) if self.editor.type_of(x) == rounding.ty => Some(x.into()),
            Op::Binary(op, a, b) if op != BinOp::FRem && rounding.ty == Type::F32 => {
                let [a, b] = self.as_singles(a, b).filter(|_| self.has_one_use(wide))?;
                Some(Rewrite::Op(
                    Op::Binary(op, a, b),
                    (inner.flags & rounding.flags) - Flags::POISON,
                ))
            }
            _ => None,
        }
    }

    /// Converts an integer as it was before its extension to 64 bits.
    pub(super) fn convert_narrow(&self, op: CastOp, x: Value) -> Option<Rewrite> {
        let Op::Cast(extension, source) = self.editor.op_of(x)? else { return None };
        let op = match (extension, op) {
            (CastOp::ZExt, _) => CastOp::UiToFp,
            (CastOp::SExt, CastOp::SiToFp) => op,
            _ => return None,
        };
        (self.editor.type_of(source) == Type::I32).then(|| Op::Cast(op, source).into())
    }

    /// Two `double`s as the `float`s that they equal.
    fn as_singles(&mut self, a: Value, b: Value) -> Option<[Value; 2]> {
        let source = |value| match self.editor.op_of(value) {
            Some(Op::Cast(CastOp::FpExt, x)) if self.editor.type_of(x) == Type::F32 => Some(x),
            _ => None,
        };
        let sources = [source(a), source(b)];
        if sources == [None; 2] || self.editor.type_of(a) != Type::F64 || self.may_flush(Type::F32)
        {
            return None;
        }
        let mut constant = |value| {
            let single = self.number(value).filter(|&it| f64::from(it as f32) == it)? as f32;
            Some(self.editor.add_constant(Type::F32, ConstKind::Bits(single.to_bits().into())))
        };
        Some([sources[0].or_else(|| constant(a))?, sources[1].or_else(|| constant(b))?])
    }

    /// What to multiply by in place of dividing, if that is exact or allowed to round.
    fn reciprocal(&mut self, divisor: f64, ty: Type, flags: Flags) -> Option<Value> {
        let is_power_of_two = divisor.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        if !is_power_of_two && !flags.contains(Flags::ARCP) {
            return None;
        }
        let bits = if ty == Type::F32 {
            let pair = [divisor as f32, 1.0 / divisor as f32];
            pair.iter().all(|it| it.is_normal()).then_some(pair[1].to_bits().into())
        } else {
            let pair = [divisor, 1.0 / divisor];
            pair.iter().all(|it| it.is_normal()).then_some(pair[1].to_bits().into())
        };
        Some(self.editor.add_constant(ty, ConstKind::Bits(bits?)))
    }

    /// The value of a `float` or `double` constant.
    fn number(&self, value: Value) -> Option<f64> {
        match (self.editor.type_of(value), self.editor.constant(value)?) {
            (Type::F32, &ConstKind::Bits(bits)) => Some(f32::from_bits(bits as u32).into()),
            (Type::F64, &ConstKind::Bits(bits)) => Some(f64::from_bits(bits as u64)),
            _ => None,
        }
    }

    fn may_flush(&self, ty: Type) -> bool {
        self.editor.header.attributes.flush_f32 && ty.scalar() != Type::F64
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    #[ignore = "needs z3"]
    fn z3_proves_the_identities() {
        let path =
            concat!(env!("CARGO_MANIFEST_DIR"), "/src/passes/instcombine/floats/identities.smt2");
        let count = std::fs::read_to_string(path).unwrap().matches("(check-sat").count();
        let output = Command::new("z3").arg(path).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "unsat\n".repeat(count));
    }
}
