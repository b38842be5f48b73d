//! The intrinsics that the IR knows by meaning.

use warpline_ir::{
    Access, Align, BinOp, Extension, Flags, InstId, IntPredicate, Intrinsic, Type, Value,
};

use super::Selector;
use super::values::sign;
use crate::expand::{Builder, FloatOp, Scalars, inst};
use crate::machine::Scalar;

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, id: InstId, intrinsic: Intrinsic, args: &[Value]) {
        use Intrinsic::*;
        let ty = self.function[id].ty;
        let extension = sign(matches!(
            intrinsic,
            SAddSat
                | SSubSat
                | SShlSat
                | SAddOverflow
                | SSubOverflow
                | SMulOverflow
                | SCmp
                | FpToSiSat
        ));
        let op = match intrinsic {
            SAddSat | UAddSat | SAddOverflow | UAddOverflow => BinOp::Add,
            SSubSat | USubSat | SSubOverflow | USubOverflow => BinOp::Sub,
            SMulOverflow | UMulOverflow => BinOp::Mul,
            Fshr => BinOp::LShr,
            _ => BinOp::Shl,
        };
        match intrinsic {
            Abs => self.lanewise(id, [args[0]], |builder, [x]| builder.absolute(x)),
            Ctlz => self.count(id, args[0], Builder::leading_zeros),
            Cttz => self.count(id, args[0], Builder::trailing_zeros),
            Ctpop => self.count(id, args[0], Builder::count_ones),
            Bswap => self.lanewise(id, [args[0]], |builder, [x]| builder.reverse_bytes(x)),
            Bitreverse => self.lanewise(id, [args[0]], |builder, [x]| builder.reverse_bits(x)),
            Fshl | Fshr => self.lanewise(id, [args[0], args[1], args[2]], |builder, args| {
                builder.funnel(op, args)
            }),
            SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => {
                self.lanewise(id, [args[0], args[1]], |builder, [a, b]| {
                    builder.saturating(op, extension, a, b)
                });
            }
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
            | UMulOverflow => {
                self.with_overflow(id, op, extension, args);
            }
            SCmp | UCmp => {
                self.three_way_compare(id, extension, args);
            }
            Expect => self.alias(id, args[0]),
            PtrMask => self.lanewise(id, [args[0], args[1]], |builder, [pointer, mask]| {
                let mask = builder.resize(mask, pointer.bits, Extension::Sign);
                builder.binary(BinOp::And, pointer, mask)
            }),
            FAbs => self.change_sign(id, FloatOp::Absolute, args[0]),
            Sqrt => {
                self.float(id, FloatOp::Sqrt { is_approximate: self.allows(id, Flags::AFN) }, args)
            }
            Fma | FMulAdd => self.float(id, FloatOp::Fma, args),
            Floor => self.float(id, FloatOp::Round("rmi"), args),
            Ceil => self.float(id, FloatOp::Round("rpi"), args),
            Trunc => self.float(id, FloatOp::Round("rzi"), args),
            Rint | NearbyInt | RoundEven => self.float(id, FloatOp::Round("rni"), args),
            Round => self.float(id, FloatOp::RoundHalfAway, args),
            // The larger of two equal operands is quiet and flushed, which is all that is asked.
            Canonicalize => self.float(id, FloatOp::MinMax("max"), &[args[0], args[0]]),
            MinNum | MinimumNum => self.float(id, FloatOp::MinMax("min"), args),
            MaxNum | MaximumNum => self.float(id, FloatOp::MinMax("max"), args),
            Minimum => self.float(id, FloatOp::MinMaxOrNan("min"), args),
            Maximum => self.float(id, FloatOp::MinMaxOrNan("max"), args),
            CopySign => {
                let float = self.float_of(args[0]);
                self.lanewise(id, [args[0], args[1]], |builder, [x, sign]| {
                    builder.copy_sign(float, x, sign)
                });
            }
            IsFpClass => {
                let Some(classes) = self.function.int(args[1]) else {
                    return self.builder.refuse("`llvm.is.fpclass` needs a constant mask");
                };
                let float = self.float_of(args[0]);
                let classes = classes.unsigned() as u32;
                self.lanewise(id, [args[0]], |builder, [x]| builder.is_in_class(float, x, classes));
            }
            FpToSiSat | FpToUiSat => {
                let float = self.float_of(args[0]);
                let bits = self.bits(ty);
                self.lanewise(id, [args[0]], |builder, [x]| {
                    builder.float_to_int_saturating(extension, float, x, bits)
                });
            }
            ReduceAdd => self.reduce_integers(id, BinOp::Add, args),
            ReduceMul => self.reduce_integers(id, BinOp::Mul, args),
            ReduceAnd => self.reduce_integers(id, BinOp::And, args),
            ReduceOr => self.reduce_integers(id, BinOp::Or, args),
            ReduceXor => self.reduce_integers(id, BinOp::Xor, args),
            ReduceSMin => self.reduce_integers(id, BinOp::SMin, args),
            ReduceSMax => self.reduce_integers(id, BinOp::SMax, args),
            ReduceUMin => self.reduce_integers(id, BinOp::UMin, args),
            ReduceUMax => self.reduce_integers(id, BinOp::UMax, args),
            ReduceFAdd => self.reduce_floats(id, FloatOp::rounded("add"), args),
            ReduceFMul => self.reduce_floats(id, FloatOp::rounded("mul"), args),
            ReduceFMin => self.reduce_floats(id, FloatOp::MinMax("min"), args),
            ReduceFMax => self.reduce_floats(id, FloatOp::MinMax("max"), args),
            ReduceFMinimum => self.reduce_floats(id, FloatOp::MinMaxOrNan("min"), args),
            ReduceFMaximum => self.reduce_floats(id, FloatOp::MinMaxOrNan("max"), args),
            Memcpy | Memmove | Memset => self.bulk_memory(id, intrinsic, args),
            VaStart => self.start_variadic(args[0]),
            VaCopy => {
                let to = self.variadic_list(args[0]);
                let from = self.variadic_list(args[1]);
                let position = self.read(from, Type::PTR);
                self.write(to, Type::PTR, &position);
            }
            VaEnd | Assume | LifetimeStart | LifetimeEnd => {}
            Trap => inst!(self.builder, Effect, "trap"),
        }
    }

    /// An `llvm.*.with.overflow`, whose result is the wrapped lanes and then their flags.
    fn with_overflow(&mut self, id: InstId, op: BinOp, extension: Extension, args: &[Value]) {
        let pairs = self.lanes(args[0]).into_iter().zip(self.lanes(args[1]));
        let (results, flags): (Scalars, Scalars) =
            pairs.map(|(a, b)| self.builder.overflowing(op, extension, a, b).into()).unzip();
        let mut parts = self.pack(self.function.type_of(args[0]), results);
        parts.extend(flags);
        self.bind(id, &parts);
    }

    fn three_way_compare(&mut self, id: InstId, extension: Extension, args: &[Value]) {
        let less = if extension == Extension::Sign { IntPredicate::Slt } else { IntPredicate::Ult };
        let bits = self.bits(self.function[id].ty);
        self.lanewise(id, [args[0], args[1]], |builder, [a, b]| {
            let is_less = builder.compare(less, a, b);
            let is_greater = builder.compare(less, b, a);
            let rest = builder.zero_extend(is_greater, bits);
            builder.select(is_less, rest.constant_like(-1), rest)
        });
    }

    fn count(&mut self, id: InstId, x: Value, count: fn(&mut Builder, Scalar) -> Scalar) {
        self.lanewise(id, [x], |builder, [x]| {
            let count = count(builder, x);
            builder.zero_extend(count, x.bits)
        });
    }

    /// Combines all lanes of all arguments, from the first to the last.
    fn reduce(
        &mut self,
        id: InstId,
        args: &[Value],
        combine: impl Fn(&mut Builder, Scalar, Scalar) -> Scalar,
    ) {
        let lanes: Scalars = args.iter().flat_map(|&arg| self.lanes(arg)).collect();
        let result = lanes.into_iter().reduce(|a, b| combine(&mut self.builder, a, b));
        self.bind(id, result.as_slice());
    }

    fn reduce_integers(&mut self, id: InstId, op: BinOp, args: &[Value]) {
        self.reduce(id, args, |builder, a, b| builder.binary(op, a, b));
    }

    fn reduce_floats(&mut self, id: InstId, op: FloatOp, args: &[Value]) {
        let float = self.float_of(id.into());
        self.reduce(id, args, |builder, a, b| builder.float(op, float, &[a, b]));
    }

    fn bulk_memory(&mut self, id: InstId, intrinsic: Intrinsic, args: &[Value]) {
        let aligns: [Align; 2] = self.function.facts(self.function[id].op.facts()).aligns;
        let volatile = self.function.small_int(args[3]) != Some(0);
        let place = |selector: &mut Self, index: usize| {
            let access = Access { volatile, ..Access::plain(aligns[index]) };
            let place = selector.place(args[index], access.align);
            selector.builder.ordered(place, access, index == 0, |_, place| place)
        };
        let to = place(self, 0);
        let length = self.scalar(args[2]);
        let length = self.builder.zero_extend(length, 64);
        if intrinsic == Intrinsic::Memset {
            let byte = self.scalar(args[1]);
            return self.builder.fill(to, byte, length);
        }
        let from = place(self, 1);
        self.builder.copy(to, from, length, intrinsic == Intrinsic::Memmove);
    }
}
