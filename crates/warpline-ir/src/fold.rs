//! The constant folder.
//!
//! A folded value is what the GPU would compute, or refines it: flags are ignored, so a result that
//! would be poison by them is the wrapped one. What would be undefined behaviour is not folded.

mod float;

use smallvec::SmallVec;

use crate::{BinOp, CastOp, ConstKind, Editor, Flags, Int, Intrinsic, Op, Type, Value};

/// Each lane of a folded vector takes an entry in the pool.
const MAX_FOLDED_LANES: u16 = 64;

impl Editor<'_> {
    /// The result of `op`, of type `ty`, if its constant operands decide it.
    #[inline]
    pub fn fold(&mut self, op: Op, ty: Type) -> Option<Value> {
        match op {
            Op::Binary(_, a, b) | Op::ICmp(_, a, b) | Op::FCmp(_, a, b) => {
                (a.is_const() && b.is_const()).then(|| self.fold_lanes(op, ty))?
            }
            Op::FNeg(x) | Op::Cast(_, x) if x.is_const() => self.fold_lanes(op, ty),
            Op::Select(test, a, b) => Some(if self.small_int(test)? == 0 { b } else { a }),
            Op::Freeze(x) => self.fold_freeze(x, ty),
            Op::Gep { base, index, scale } if base.is_const() => {
                let (symbol, offset) = self.address(base).filter(|_| self.type_of(base) == ty)?;
                let offset = offset.checked_add(self.constant_offset(index, scale)?.into())?;
                Some(self.add_constant(ty, ConstKind::Address { symbol, offset }))
            }
            Op::ExtractElement(vector, index) if vector.is_const() => {
                let index = u64::try_from(self.int(index)?.unsigned()).ok()?;
                self.member(vector, index, ty)
            }
            Op::InsertElement(vector, lane, index) if vector.is_const() && lane.is_const() => {
                let count = ty.lane_count().filter(|&count| count <= MAX_FOLDED_LANES)?;
                let index = usize::try_from(self.int(index)?.unsigned()).ok()?;
                let lanes = (0..count.into()).map(|at| self.member(vector, at, ty.scalar()));
                let mut lanes: Box<[_]> = lanes.collect::<Option<_>>()?;
                *lanes.get_mut(index)? = lane;
                Some(self.add_constant(ty, ConstKind::Elements(lanes)))
            }
            Op::ExtractValue { aggregate, leaf } if aggregate.is_const() => {
                let path = self.types.path_to(self.type_of(aggregate), leaf.into(), ty)?;
                path.into_iter().try_fold(aggregate, |whole, index| {
                    let member = self.types.member(self.type_of(whole), index)?;
                    self.member(whole, index, member.ty)
                })
            }
            Op::Intrinsic { intrinsic, args, .. } => {
                let bits = self.fold_intrinsic(intrinsic, self.list(args), ty)?;
                Some(self.add_constant(ty, ConstKind::Bits(bits)))
            }
            _ => None,
        }
    }

    fn fold_lanes(&mut self, op: Op, ty: Type) -> Option<Value> {
        let Some(count) = ty.lane_count() else {
            let bits = self.fold_scalar(op, ty)?;
            return Some(self.add_constant(ty, ConstKind::Bits(bits)));
        };
        let is_regrouped = |operand| self.type_of(operand).lane_count() != Some(count);
        if count > MAX_FOLDED_LANES || self.any_operand(op, is_regrouped) {
            return None;
        }
        let mut lanes = Vec::with_capacity(count.into());
        for index in 0..count.into() {
            let mut lane_op = op;
            // An operand that has no such lane stays a vector, which `fold_scalar` refuses.
            lane_op.visit_inline(|operand| {
                let lane = self.member(*operand, index, self.type_of(*operand).scalar());
                *operand = lane.unwrap_or(*operand);
            });
            lanes.push(self.fold_lanes(lane_op, ty.scalar())?);
        }
        Some(self.add_constant(ty, ConstKind::Elements(lanes.into())))
    }

    fn fold_scalar(&self, op: Op, ty: Type) -> Option<u128> {
        match op {
            Op::Binary(op, a, b) if op.is_float() => {
                self.format(ty)?.binary(op, self.bits(a)?, self.bits(b)?)
            }
            Op::Binary(op, a, b) => Some(op.fold(self.int(a)?, self.int(b)?)?.unsigned()),
            Op::ICmp(predicate, a, b) => Some(predicate.holds(self.int(a)?, self.int(b)?).into()),
            Op::FCmp(predicate, a, b) => {
                let format = self.format(self.type_of(a))?;
                format.compare(predicate, self.bits(a)?, self.bits(b)?).map(u128::from)
            }
            Op::FNeg(x) => Some(self.bits(x)? ^ self.format(ty)?.sign_bit()),
            Op::Cast(op, x) => self.fold_cast(op, x, ty),
            _ => None,
        }
    }

    fn fold_cast(&self, op: CastOp, x: Value, ty: Type) -> Option<u128> {
        let bits = self.bits(x)?;
        let from = self.type_of(x);
        let width = ty.int_bits().filter(|&width| width <= Int::MAX_WIDTH);
        match op {
            CastOp::Trunc | CastOp::ZExt => Some(Int::new(width?, bits).unsigned()),
            CastOp::SExt => Some(Int::from_signed(width?, self.int(x)?.signed()).unsigned()),
            CastOp::Bitcast => Some(bits),
            CastOp::FpTrunc | CastOp::FpExt => self.format(from)?.convert(bits, self.format(ty)?),
            CastOp::SiToFp => self.format(ty)?.round_int(self.int(x)?, true),
            CastOp::UiToFp => self.format(ty)?.round_int(self.int(x)?, false),
            CastOp::FpToSi => self.format(from)?.truncate_to_int(bits, width?, true),
            CastOp::FpToUi => self.format(from)?.truncate_to_int(bits, width?, false),
            // An address is known only at run time, and so is where a space's window lies.
            CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpace => None,
        }
    }

    fn fold_intrinsic(&self, intrinsic: Intrinsic, args: &[Value], ty: Type) -> Option<u128> {
        let first = self.bits(*args.first()?)?;
        let int = || self.int(args[0]);
        match intrinsic {
            Intrinsic::Abs => {
                Some(Int::new(int()?.width(), int()?.signed().unsigned_abs()).unsigned())
            }
            Intrinsic::Ctpop => Some(first.count_ones().into()),
            Intrinsic::Ctlz => Some(
                u128::from(first.leading_zeros()) - u128::from(Int::MAX_WIDTH - int()?.width()),
            ),
            Intrinsic::Cttz => Some(first.trailing_zeros().min(int()?.width().into()).into()),
            Intrinsic::Bswap => Some(first.swap_bytes() >> (Int::MAX_WIDTH - int()?.width())),
            Intrinsic::Bitreverse => {
                Some(first.reverse_bits() >> (Int::MAX_WIDTH - int()?.width()))
            }
            Intrinsic::Fshl | Intrinsic::Fshr => {
                let width = Some(int()?.width()).filter(|&width| width <= 64)?;
                let both = first << width | self.bits(args[1])?;
                let amount = self.bits(args[2])? % u128::from(width);
                let is_left = intrinsic == Intrinsic::Fshl;
                let shift = if is_left { u128::from(width) - amount } else { amount };
                Some(Int::new(width, both >> shift).unsigned())
            }
            Intrinsic::FAbs => Some(first & !self.format(ty)?.sign_bit()),
            Intrinsic::Fma => {
                let args: Option<SmallVec<[_; 3]>> =
                    args.iter().map(|&arg| self.bits(arg)).collect();
                self.format(ty)?.fused_multiply_add(args?.into_inner().ok()?)
            }
            _ => None,
        }
    }

    fn fold_freeze(&mut self, x: Value, ty: Type) -> Option<Value> {
        match self.constant(x)? {
            ConstKind::Undef | ConstKind::Poison => Some(self.add_zero(ty)),
            ConstKind::Bits(_) | ConstKind::Wide(_) | ConstKind::Zero => Some(x),
            _ => None,
        }
    }

    /// A lane or a member of a constant.
    fn member(&mut self, whole: Value, index: u64, ty: Type) -> Option<Value> {
        match self.constant(whole)? {
            ConstKind::Elements(members) => members.get(usize::try_from(index).ok()?).copied(),
            ConstKind::Zero => Some(self.add_zero(ty)),
            kind @ (ConstKind::Undef | ConstKind::Poison) => {
                Some(self.add_constant(ty, kind.clone()))
            }
            _ => None,
        }
    }

    fn bits(&self, value: Value) -> Option<u128> {
        match *self.constant(value)? {
            ConstKind::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    fn format(&self, ty: Type) -> Option<float::Format> {
        float::Format::new(ty, self.header.attributes.flush_f32)
    }
}

impl BinOp {
    /// The flags with which the operation on these integers would be no poison.
    pub fn holding_flags(self, a: Int, b: Int) -> Flags {
        let Some(result) = self.fold(a, b) else { return Flags::empty() };
        let gives = |op: BinOp, x, expected| op.fold(x, b) == Some(expected);
        let no_wrap = |signed: fn(i128, i128) -> Option<i128>,
                       unsigned: fn(u128, u128) -> Option<u128>| {
            let mut flags = Flags::empty();
            flags.set(Flags::NSW, signed(a.signed(), b.signed()) == Some(result.signed()));
            flags.set(Flags::NUW, unsigned(a.unsigned(), b.unsigned()) == Some(result.unsigned()));
            flags
        };
        let only_if = |holds, flag| if holds { flag } else { Flags::empty() };
        match self {
            BinOp::Add => no_wrap(i128::checked_add, u128::checked_add),
            BinOp::Sub => no_wrap(i128::checked_sub, u128::checked_sub),
            BinOp::Mul => no_wrap(i128::checked_mul, u128::checked_mul),
            BinOp::Shl => {
                only_if(gives(BinOp::AShr, result, a), Flags::NSW)
                    | only_if(gives(BinOp::LShr, result, a), Flags::NUW)
            }
            BinOp::LShr | BinOp::AShr => only_if(gives(BinOp::Shl, result, a), Flags::EXACT),
            BinOp::UDiv | BinOp::SDiv => only_if(gives(BinOp::Mul, result, a), Flags::EXACT),
            BinOp::Or => only_if(a.unsigned() & b.unsigned() == 0, Flags::DISJOINT),
            _ => Flags::empty(),
        }
    }
}
