//! The operators on one lane, and the flags that make their results poison.

use smallvec::SmallVec;
use warpline_ir::Extension::{self, Sign, Zero};
use warpline_ir::{
    AddrSpace, BinOp, CastOp, Flags, Float, FloatPredicate, Inst, Int, IntPredicate, Type,
};

use super::{Domain, Scalar, ScalarOf, Semantics};
use crate::float::{Arithmetic, Operation, Rounding};

const WRAP_FLAGS: [(Flags, Extension); 2] = [(Flags::NUW, Zero), (Flags::NSW, Sign)];

impl<D: Domain> Semantics<'_, D> {
    pub(super) fn binary(
        &self,
        inst: &Inst,
        op: BinOp,
        a: ScalarOf<D>,
        b: ScalarOf<D>,
    ) -> ScalarOf<D> {
        let d = self.domain;
        let operation = match op {
            BinOp::FAdd => Operation::Add,
            BinOp::FSub => Operation::Sub,
            BinOp::FMul => Operation::Mul,
            BinOp::FDiv => Operation::Div,
            BinOp::FRem => Operation::Rem,
            _ => {
                if op.is_integer_division() {
                    self.check_division(op, a, b);
                }
                // A disjoint `or` is a sum wherever it is not poison, and sums are easier to prove.
                let as_sum = op == BinOp::Or && inst.flags.contains(Flags::DISJOINT);
                let bits = d.binary(if as_sum { BinOp::Add } else { op }, a.bits, b.bits);
                let broken = self.breaks_flags(op, inst.flags, a.bits, b.bits);
                return d.poison_if(broken, d.derived(bits, &[a, b]));
            }
        };
        self.float(inst, self.arithmetic(inst.ty), operation, &[a, b])
    }

    fn check_division(&self, op: BinOp, a: ScalarOf<D>, b: ScalarOf<D>) {
        let d = self.domain;
        d.undefined_if(b.poison, "the divisor is poison");
        d.undefined_if(d.is_zero(b.bits), "the divisor is zero");
        if matches!(op, BinOp::SDiv | BinOp::SRem) {
            let is_smallest = d.or(a.poison, d.equal(a.bits, self.sign_bit(a.bits)));
            let overflows = d.and(is_smallest, d.equal(b.bits, d.like(b.bits, -1)));
            d.undefined_if(overflows, "a signed division overflows");
        }
    }

    /// Whether an integer operator gives poison from operands that are not.
    pub(super) fn breaks_flags(&self, op: BinOp, flags: Flags, a: D::Bits, b: D::Bits) -> D::Bits {
        let d = self.domain;
        let mut broken = d.truth(false);
        let mut note = |condition| broken = d.or(broken, condition);
        if op.is_shift() {
            note(d.compare(IntPredicate::Ugt, b, d.like(b, (d.width(b) - 1).into())));
        }
        for (_, sign) in WRAP_FLAGS.into_iter().filter(|&(flag, _)| flags.contains(flag)) {
            note(match op {
                BinOp::Shl => self.shift_overflows(sign, a, b),
                _ => d.overflows(op, sign, a, b),
            });
        }
        if flags.contains(Flags::EXACT) {
            let inverse = if op.is_shift() { BinOp::Shl } else { BinOp::Mul };
            note(d.differ(d.binary(inverse, d.binary(op, a, b), b), a));
        }
        if flags.contains(Flags::DISJOINT) {
            note(d.not(d.is_zero(d.and(a, b))));
            // These follow, and spare the prover from finding that out.
            note(d.or(d.overflows(BinOp::Add, Sign, a, b), d.overflows(BinOp::Add, Zero, a, b)));
        }
        broken
    }

    pub(super) fn shift_overflows(&self, sign: Extension, a: D::Bits, b: D::Bits) -> D::Bits {
        let d = self.domain;
        let factor = d.binary(BinOp::Shl, d.like(a, 1), b);
        let product_overflows = d.overflows(BinOp::Mul, sign, a, factor);
        if sign == Zero {
            return product_overflows;
        }
        // The largest factor is no signed number. Only 0 and -1 survive that shift.
        let loses_bits = d.not(d.or(d.is_zero(a), d.is_zero(d.not(a))));
        d.select(d.is_negative(factor), loses_bits, product_overflows)
    }

    pub(super) fn compare(
        &self,
        inst: &Inst,
        predicate: IntPredicate,
        a: ScalarOf<D>,
        b: ScalarOf<D>,
    ) -> ScalarOf<D> {
        let d = self.domain;
        let result = d.derived(d.compare(predicate, a.bits, b.bits), &[a, b]);
        if !inst.flags.contains(Flags::SAMESIGN) {
            return result;
        }
        d.poison_if(d.differ(d.is_negative(a.bits), d.is_negative(b.bits)), result)
    }

    pub(super) fn cast(&self, inst: &Inst, op: CastOp, from: Type, a: ScalarOf<D>) -> ScalarOf<D> {
        let d = self.domain;
        let to = inst.ty.scalar();
        let width = self.lane_width(inst.ty);
        let sign = match op {
            CastOp::SExt | CastOp::FpToSi | CastOp::SiToFp => Sign,
            _ => Zero,
        };
        let a = if inst.flags.contains(Flags::NNEG) {
            d.poison_if(d.is_negative(a.bits), a)
        } else {
            a
        };
        match op {
            CastOp::Trunc => d.derived(d.slice(a.bits, 0, width), &[self.fitted(inst, a, width)]),
            CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt => {
                d.derived(d.resize(sign, a.bits, width), &[a])
            }
            CastOp::IntToPtr => {
                d.pointer(space_of(to), d.derived(d.resize(sign, a.bits, width), &[a]))
            }
            CastOp::FpTrunc | CastOp::FpExt => {
                let flushes = self.arithmetic(from).flushes || self.arithmetic(to).flushes;
                let how = Arithmetic { flushes, ..self.arithmetic(from) };
                let bits = d.float(how, Operation::Convert(format_of(to)), &[a.bits]);
                self.honour_fast_math(inst, to, &[], d.derived(bits, &[a]))
            }
            CastOp::FpToUi | CastOp::FpToSi => self.float_to_int(sign, from, width, a),
            CastOp::UiToFp | CastOp::SiToFp => {
                let operation = Operation::FromInt(sign, d.width(a.bits));
                d.derived(d.float(self.arithmetic(to), operation, &[a.bits]), &[a])
            }
            CastOp::AddrSpace => {
                let generic = d.generic_address(space_of(from), a.bits);
                Scalar { bits: d.address_in(space_of(to), generic, width), ..a }
            }
            CastOp::Bitcast => a,
        }
    }

    /// A float that does not fit gives poison, but in CUDA source it gives what PTX's `cvt` does.
    fn float_to_int(&self, sign: Extension, from: Type, width: u16, x: ScalarOf<D>) -> ScalarOf<D> {
        let d = self.domain;
        let how = self.rounding(from, Rounding::TowardZero);
        let clamped = d.float(how, Operation::ToInt(sign, width), &[x.bits]);
        if self.function.header.attributes.cuda_casts && matches!(width, 32 | 64) {
            let is_nan = d.float(how, Operation::Compare(FloatPredicate::Uno), &[x.bits, x.bits]);
            let of_nan = d.number(width, how.integer_for_nan(width));
            return d.derived(d.select(is_nan, of_nan, clamped), &[x]);
        }
        let fits = d.float(how, Operation::Fits(sign, width), &[x.bits]);
        d.poison_if(d.not(fits), d.derived(clamped, &[x]))
    }

    /// `x`, but poison if cutting it to `width` bits would break the instruction's wrap flags.
    fn fitted(&self, inst: &Inst, x: ScalarOf<D>, width: u16) -> ScalarOf<D> {
        let d = self.domain;
        let whole = self.domain.width(x.bits);
        let flags = WRAP_FLAGS.into_iter().filter(|&(flag, _)| inst.flags.contains(flag));
        flags.filter(|_| width < whole).fold(x, |x, (_, sign)| {
            d.poison_if(d.differ(d.extend(sign, d.slice(x.bits, 0, width), whole), x.bits), x)
        })
    }

    pub(super) fn offset(
        &self,
        inst: &Inst,
        base: ScalarOf<D>,
        index: ScalarOf<D>,
        scale: u32,
    ) -> ScalarOf<D> {
        let d = self.domain;
        let width = self.lane_width(inst.ty);
        let flags = inst.flags;
        let steps = d.resize(Sign, index.bits, width);
        let scale = d.number(width, scale.into());
        let offset = d.binary(BinOp::Mul, steps, scale);
        let bits = d.add(base.bits, offset);
        let mut broken = self.fitted(inst, index, width).poison;
        let mut note = |condition| broken = d.or(broken, condition);
        note(self.breaks_flags(BinOp::Mul, flags & Flags::NO_WRAP, steps, scale));
        if flags.contains(Flags::INBOUNDS) {
            let [from, to] = [base.bits, bits].map(|at| d.generic_address(space_of(inst.ty), at));
            note(d.and(d.not(d.is_zero(offset)), d.leaves_object(base.object, from, to)));
            // No object wraps around, so within one only a step back can break a wrap flag.
            note(d.and(d.truth(flags.contains(Flags::NUW)), d.is_negative(offset)));
        } else if flags.intersects(Flags::NO_WRAP) {
            let carries = d.overflows(BinOp::Add, Zero, base.bits, offset);
            note(d.and(d.truth(flags.contains(Flags::NUW)), carries));
            let wraps = d.differ(carries, d.is_negative(offset));
            note(d.and(d.truth(flags.contains(Flags::NSW)), wraps));
        }
        d.poison_if(broken, Scalar { bits, ..base })
    }

    pub(super) fn negate(&self, inst: &Inst, a: ScalarOf<D>) -> ScalarOf<D> {
        let bits = self.domain.binary(BinOp::Xor, a.bits, self.sign_bit(a.bits));
        self.honour_fast_math(inst, inst.ty, &[], Scalar { bits, ..a })
    }

    pub(super) fn compare_floats(
        &self,
        inst: &Inst,
        predicate: FloatPredicate,
        ty: Type,
        a: ScalarOf<D>,
        b: ScalarOf<D>,
    ) -> ScalarOf<D> {
        self.float(inst, self.arithmetic(ty), Operation::Compare(predicate), &[a, b])
    }

    pub(super) fn float(
        &self,
        inst: &Inst,
        how: Arithmetic,
        operation: Operation,
        args: &[ScalarOf<D>],
    ) -> ScalarOf<D> {
        let bits: SmallVec<[_; 3]> = args.iter().map(|arg| arg.bits).collect();
        let result = self.domain.derived(self.domain.float(how, operation, &bits), args);
        self.honour_fast_math(inst, Type::Float(how.format), args, result)
    }

    /// Applies `nnan` and `ninf` to a result and its `operands`, which are of type `ty`.
    pub(super) fn honour_fast_math(
        &self,
        inst: &Inst,
        ty: Type,
        operands: &[ScalarOf<D>],
        result: ScalarOf<D>,
    ) -> ScalarOf<D> {
        let Type::Float(format) = ty.scalar() else { return result };
        let d = self.domain;
        let predicate = match (inst.flags.contains(Flags::NNAN), inst.flags.contains(Flags::NINF)) {
            (false, false) => return result,
            (true, false) => IntPredicate::Ugt,
            (false, true) => IntPredicate::Eq,
            (true, true) => IntPredicate::Uge,
        };
        let infinity = d.number(format.bits(), Arithmetic::new(format).infinity());
        let floats = operands.iter().chain([&result]).filter(|x| d.width(x.bits) == format.bits());
        let excluded = floats.map(|x| d.compare(predicate, self.magnitude(x.bits), infinity));
        d.poison_if(d.any(excluded), result)
    }

    pub(super) fn arithmetic(&self, ty: Type) -> Arithmetic {
        self.rounding(ty, Rounding::NearestEven)
    }

    pub(super) fn rounding(&self, ty: Type, rounding: Rounding) -> Arithmetic {
        let flushes = self.function.header.attributes.flush_f32 && ty.scalar() == Type::F32;
        Arithmetic { format: format_of(ty), rounding, flushes }
    }

    pub(super) fn sign_bit(&self, like: D::Bits) -> D::Bits {
        self.domain.int(Int::smallest_signed(self.domain.width(like)))
    }

    pub(super) fn magnitude(&self, float: D::Bits) -> D::Bits {
        self.domain.and(float, self.domain.not(self.sign_bit(float)))
    }
}

fn format_of(ty: Type) -> Float {
    match ty.scalar() {
        Type::Float(format) => format,
        _ => unreachable!("the verifier gives float operations floats"),
    }
}

fn space_of(ty: Type) -> AddrSpace {
    ty.scalar().space().expect("the verifier gives pointer operations pointers")
}
