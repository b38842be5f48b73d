//! The intrinsics that only compute.

use smallvec::smallvec;
use warpline_ir::Extension::{self, Sign, Zero};
use warpline_ir::{BinOp, Flags, Inst, IntPredicate, Intrinsic, Type};

use super::{Domain, Lanes, Scalar, ScalarOf, Semantics, Unsupported, lanewise};
use crate::float::{Operation, Rounding};

impl<D: Domain> Semantics<'_, D> {
    /// `first` is the type of a lane of the first argument.
    pub(super) fn intrinsic(
        &self,
        inst: &Inst,
        intrinsic: Intrinsic,
        first: Type,
        args: &[Lanes<D>],
    ) -> Result<Option<Lanes<D>>, Unsupported> {
        use Intrinsic::*;
        let d = self.domain;
        let sign = match intrinsic {
            SAddSat | SSubSat | SShlSat | SAddOverflow | SSubOverflow | SMulOverflow | SCmp
            | FpToSiSat => Sign,
            _ => Zero,
        };
        let op = match intrinsic {
            SAddSat | UAddSat | SAddOverflow | UAddOverflow => BinOp::Add,
            SSubSat | USubSat | SSubOverflow | USubOverflow => BinOp::Sub,
            SMulOverflow | UMulOverflow => BinOp::Mul,
            _ => BinOp::Shl,
        };
        let unary = |f: &dyn Fn(D::Bits) -> D::Bits| {
            lanewise::<D, _>(args, |[x]| d.derived(f(x.bits), &[x]))
        };
        let binary = |f: &dyn Fn(D::Bits, D::Bits) -> D::Bits| {
            lanewise::<D, _>(args, |[a, b]| d.derived(f(a.bits, b.bits), &[a, b]))
        };
        let float = |operation, rounding| -> Lanes<D> {
            let each = |at| {
                let operands: Lanes<D> = args.iter().map(|arg| arg[at]).collect();
                self.float(inst, self.rounding(first, rounding), operation, &operands)
            };
            (0..args[0].len()).map(each).collect()
        };
        let nearest = |operation| float(operation, Rounding::NearestEven);
        let reduce = |combine: &dyn Fn(ScalarOf<D>, ScalarOf<D>) -> ScalarOf<D>| -> Lanes<D> {
            args.iter().flatten().copied().reduce(combine).into_iter().collect()
        };
        let reduce_ints = |op| reduce(&|a, b| d.derived(d.binary(op, a.bits, b.bits), &[a, b]));
        let reduce_floats = |operation| {
            reduce(&|a, b| self.float(inst, self.arithmetic(first), operation, &[a, b]))
        };
        Ok(Some(match intrinsic {
            Abs => lanewise::<D, _>(args, |[x, forbids_smallest]| {
                let bits =
                    d.select(d.is_negative(x.bits), d.sub(d.like(x.bits, 0), x.bits), x.bits);
                let is_smallest = d.equal(x.bits, self.sign_bit(x.bits));
                d.poison_if(d.and(forbids_smallest.bits, is_smallest), d.derived(bits, &[x]))
            }),
            Ctlz | Cttz => lanewise::<D, _>(args, |[x, forbids_zero]| {
                let bits = if intrinsic == Cttz { self.reverse(x.bits, 1) } else { x.bits };
                let count = d.derived(self.leading_zeros(bits), &[x]);
                d.poison_if(d.and(forbids_zero.bits, d.is_zero(x.bits)), count)
            }),
            Ctpop => unary(&|x| {
                let bit = |at| d.resize(Zero, d.slice(x, at, 1), d.width(x));
                (0..d.width(x)).fold(d.like(x, 0), |count, at| d.add(count, bit(at)))
            }),
            Bswap => unary(&|x| self.reverse(x, 8)),
            Bitreverse => unary(&|x| self.reverse(x, 1)),
            Fshl | Fshr => lanewise::<D, _>(args, |all @ [_, _, _]| {
                d.derived(self.funnel(intrinsic == Fshl, all.map(|x| x.bits)), &all)
            }),
            SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => {
                lanewise::<D, _>(args, |[a, b]| self.saturating(op, sign, a, b))
            }
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
            | UMulOverflow => {
                let results = binary(&|a, b| d.binary(op, a, b));
                results.into_iter().chain(binary(&|a, b| d.overflows(op, sign, a, b))).collect()
            }
            SCmp | UCmp => binary(&|a, b| {
                let less = if sign == Sign { IntPredicate::Slt } else { IntPredicate::Ult };
                let bit = |a, b| d.resize(Zero, d.compare(less, a, b), self.lane_width(inst.ty));
                d.sub(bit(b, a), bit(a, b))
            }),
            Expect => args[0].clone(),
            PtrMask => lanewise::<D, _>(args, |[pointer, mask]| {
                let bits = d.and(pointer.bits, d.resize(Zero, mask.bits, d.width(pointer.bits)));
                d.poison_if(mask.poison, Scalar { bits, ..pointer })
            }),

            FAbs => lanewise::<D, _>(args, |[x]| {
                self.honour_fast_math(inst, first, &[], d.derived(self.magnitude(x.bits), &[x]))
            }),
            CopySign => lanewise::<D, _>(args, |[a, b]| {
                let bits = d.or(self.magnitude(a.bits), d.and(b.bits, self.sign_bit(b.bits)));
                self.honour_fast_math(inst, first, &[b], d.derived(bits, &[a, b]))
            }),
            Sqrt if self.lane_width(first) > 64 => {
                return Err(Unsupported("the square root of an `fp128`".into()));
            }
            Sqrt => nearest(Operation::Sqrt),
            Fma | FMulAdd => nearest(Operation::Fma),
            Floor => float(Operation::ToIntegral, Rounding::Down),
            Ceil => float(Operation::ToIntegral, Rounding::Up),
            Trunc => float(Operation::ToIntegral, Rounding::TowardZero),
            Round => float(Operation::ToIntegral, Rounding::NearestAway),
            Rint | NearbyInt | RoundEven => nearest(Operation::ToIntegral),
            Canonicalize => nearest(Operation::Convert(self.arithmetic(first).format)),
            MinNum | MinimumNum => nearest(Operation::Min),
            MaxNum | MaximumNum => nearest(Operation::Max),
            Minimum => nearest(Operation::Minimum),
            Maximum => nearest(Operation::Maximum),
            IsFpClass => binary(&|x, classes| self.is_in_classes(first, x, classes)),
            FpToSiSat | FpToUiSat => {
                float(Operation::ToInt(sign, self.lane_width(inst.ty)), Rounding::TowardZero)
            }

            ReduceAdd => reduce_ints(BinOp::Add),
            ReduceMul => reduce_ints(BinOp::Mul),
            ReduceAnd => reduce_ints(BinOp::And),
            ReduceOr => reduce_ints(BinOp::Or),
            ReduceXor => reduce_ints(BinOp::Xor),
            ReduceSMin => reduce_ints(BinOp::SMin),
            ReduceSMax => reduce_ints(BinOp::SMax),
            ReduceUMin => reduce_ints(BinOp::UMin),
            ReduceUMax => reduce_ints(BinOp::UMax),
            ReduceFAdd => reduce_floats(Operation::Add),
            ReduceFMul => reduce_floats(Operation::Mul),
            ReduceFMin => reduce_floats(Operation::Min),
            ReduceFMax => reduce_floats(Operation::Max),
            ReduceFMinimum => reduce_floats(Operation::Minimum),
            ReduceFMaximum => reduce_floats(Operation::Maximum),

            Assume => {
                let fails = d.or(args[0][0].poison, d.not(args[0][0].bits));
                d.undefined_if(fails, "an assumption does not hold");
                smallvec![]
            }
            Memcpy | Memmove | Memset | VaStart | VaEnd | VaCopy | LifetimeStart | LifetimeEnd
            | Trap => return Ok(None),
        }))
    }

    fn saturating(
        &self,
        op: BinOp,
        sign: Extension,
        a: ScalarOf<D>,
        b: ScalarOf<D>,
    ) -> ScalarOf<D> {
        let d = self.domain;
        let x = a.bits;
        let y = b.bits;
        let smallest = self.sign_bit(a.bits);
        let limit = match (sign, op) {
            (Sign, _) => d.select(d.is_negative(x), smallest, d.not(smallest)),
            (Zero, BinOp::Sub) => d.like(x, 0),
            (Zero, _) => d.like(x, -1),
        };
        let overflows = match op {
            BinOp::Shl => self.shift_overflows(sign, x, y),
            _ => d.overflows(op, sign, x, y),
        };
        let result = d.derived(d.select(overflows, limit, d.binary(op, x, y)), &[a, b]);
        d.poison_if(self.breaks_flags(op, Flags::empty(), x, y), result)
    }

    fn leading_zeros(&self, x: D::Bits) -> D::Bits {
        let d = self.domain;
        let width = self.domain.width(x);
        (0..width).fold(d.like(x, width.into()), |below, at| {
            d.select(d.slice(x, at, 1), d.like(x, (width - 1 - at).into()), below)
        })
    }

    /// Reverses the order of groups of `step` bits.
    fn reverse(&self, x: D::Bits, step: u16) -> D::Bits {
        let d = self.domain;
        let groups = (0..d.width(x) / step).map(|group| d.slice(x, group * step, step));
        groups.reduce(|high, low| d.concatenate(high, low)).unwrap_or(x)
    }

    fn funnel(&self, is_left: bool, [high, low, amount]: [D::Bits; 3]) -> D::Bits {
        let d = self.domain;
        let unshifted = if is_left { high } else { low };
        if d.width(amount) == 1 {
            return unshifted;
        }
        let width = d.like(amount, d.width(amount).into());
        let amount = d.binary(BinOp::URem, amount, width);
        let rest = d.sub(width, amount);
        let (up, down) = if is_left { (amount, rest) } else { (rest, amount) };
        let joined = d.or(d.binary(BinOp::Shl, high, up), d.binary(BinOp::LShr, low, down));
        d.select(d.is_zero(amount), unshifted, joined)
    }

    /// From the lowest bit, the classes are the two kinds of NaN, then -∞ up to +∞.
    fn is_in_classes(&self, ty: Type, x: D::Bits, classes: D::Bits) -> D::Bits {
        let d = self.domain;
        let how = self.arithmetic(ty);
        let magnitude = self.magnitude(x);
        let class = |bit| d.slice(classes, bit, 1);
        let signed =
            |positive: u16| d.select(d.is_negative(x), class(11 - positive), class(positive));
        let rising = [
            (1, signed(7)),
            (how.smallest_normal(), signed(8)),
            (how.infinity(), signed(9)),
            (how.infinity() + 1, class(0)),
            (how.infinity() + how.smallest_normal() / 2, class(1)),
        ];
        rising.into_iter().fold(signed(6), |smaller, (least, class)| {
            let reaches = d.compare(IntPredicate::Uge, magnitude, d.number(d.width(x), least));
            d.select(reaches, class, smaller)
        })
    }
}
