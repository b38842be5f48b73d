//! The target-independent intrinsics that the IR knows only by name.

use warpline_ir::{AddrSpace, BinOp, Extension, Flags, Float, InstId, IntPredicate, Type, Value};

use super::Selector;
use crate::Requirement;
use crate::expand::{FloatOp, inst};
use crate::machine::{Def, Scalar};

impl Selector<'_> {
    pub(super) fn named_intrinsic(&mut self, id: InstId, name: &str, args: &[Value]) {
        let known = match name.strip_prefix("llvm.nvvm.") {
            Some(rest) => self.nvvm(id, rest, args),
            None => self.generic_intrinsic(id, name, args),
        };
        if known.is_none() {
            self.builder.refuse(format!(
                "the intrinsic `@{name}` is not supported for NVPTX, or not with these types"
            ));
        }
    }

    fn generic_intrinsic(&mut self, id: InstId, name: &str, args: &[Value]) -> Option<()> {
        let function = self.function;
        let ty = self.function[id].ty;
        let mut words = name.split('.').skip(1);
        let first = args.first().map(|&arg| function.type_of(arg));
        let is_float = |ty: Type| matches!(ty.scalar(), Type::Float(_));
        let is_int = |ty: Type| ty.scalar().int_bits().is_some();
        let is_like = |arg: Value| function.type_of(arg).lane_count() == ty.lane_count();
        let keeps_float = first == Some(ty) && is_float(ty);
        match (words.next()?, words.next().unwrap_or_default(), args) {
            ("donothing" | "sideeffect" | "prefetch" | "pseudoprobe", ..)
            | ("var" | "codeview", "annotation", _)
            | ("fake", "use", _)
            | ("invariant", "start" | "end", _) => {
                let parts: Vec<_> =
                    self.widths(ty).into_iter().map(|bits| Scalar::immediate(bits, 0)).collect();
                self.bind(id, &parts);
            }
            (
                "arithmetic" | "launder" | "strip" | "annotation" | "ptr" | "ssa" | "expect",
                _,
                &[x, ..],
            ) if first == Some(ty) => self.alias(id, x),
            ("is", "constant", &[x]) if ty == Type::I1 => {
                let is_plain = x.is_const() && function.address(x).is_none();
                self.bind(id, &[Scalar::immediate(1, is_plain.into())]);
            }
            ("objectsize", _, &[_, wants_least, ..]) => {
                let unknown = if function.small_int(wants_least)? == 0 { -1 } else { 0 };
                self.bind(id, &[Scalar::immediate(ty.int_bits()?, unknown)]);
            }
            ("allow", "runtime" | "ubsan", _) if ty == Type::I1 => {
                self.bind(id, &[Scalar::immediate(1, 1)])
            }
            ("ubsantrap", ..) if ty == Type::Void => inst!(self.builder, Effect, "trap"),
            ("debugtrap", _, []) if ty == Type::Void => inst!(self.builder, Effect, "brkpt"),
            ("readcyclecounter", ..) => self.nvvm(id, "read.ptx.sreg.clock64", args)?,
            ("readsteadycounter", ..) => self.nvvm(id, "read.ptx.sreg.globaltimer", args)?,
            (stem @ ("stacksave" | "stackrestore"), ..) => self.stack_pointer(id, stem, args)?,
            ("convert", "to", &[x]) if ty == Type::I16 && is_float(first?) && is_like(x) => {
                let from = self.float_of(x);
                self.lanewise(id, [x], |builder, [x]| builder.convert(from, Float::Half, x));
            }
            ("convert", "from", &[x]) if first == Some(Type::I16) && is_float(ty) && is_like(x) => {
                let to = self.float_of(id.into());
                self.lanewise(id, [x], |builder, [x]| builder.convert(Float::Half, to, x));
            }
            (stem @ ("lround" | "llround" | "lrint" | "llrint"), _, &[x])
                if is_float(first?) && is_int(ty) && is_like(x) =>
            {
                let op = if stem.ends_with("round") {
                    FloatOp::RoundHalfAway
                } else {
                    FloatOp::Round("rni")
                };
                let float = self.float_of(x);
                let bits = self.bits(ty);
                self.lanewise(id, [x], |builder, [x]| {
                    let whole = builder.float(op, float, &[x]);
                    builder.float_to_int(Extension::Sign, float, whole, bits)
                });
            }
            ("powi", _, &[x, power])
                if keeps_float && function.type_of(power).int_bits().is_some() =>
            {
                self.integer_power(id, x, power)
            }
            (stem @ ("sin" | "cos" | "tanh" | "exp2" | "log2"), _, [_]) if keeps_float => {
                self.approximation(id, stem, args)
            }
            (
                stem @ ("tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "sincos"
                | "exp" | "exp10" | "log" | "log10" | "pow" | "ldexp" | "frexp" | "modf"),
                ..,
            ) => {
                self.refuse_math(stem);
            }
            _ => return None,
        }
        Some(())
    }

    fn refuse_math(&mut self, name: &str) {
        self.builder.refuse(format!(
            "`llvm.{name}` needs NVIDIA's libdevice, which serves floats of up to 64 bits; set CUDA_HOME to find it"
        ));
    }

    /// `ex2` is within two units in the last place. The others are rough, and need `afn`.
    fn approximation(&mut self, id: InstId, name: &str, args: &[Value]) {
        let instruction = match name {
            _ if self.float_of(args[0]).bits() > 32 => return self.refuse_math(name),
            "exp2" => "ex2",
            _ if !self.allows(id, Flags::AFN) => return self.refuse_math(name),
            "sin" => "sin",
            "cos" => "cos",
            "log2" => "lg2",
            _ => {
                self.builder.require(Requirement::new(75, 70), "`llvm.tanh`");
                "tanh"
            }
        };
        self.float(id, FloatOp::Approximate(instruction), args);
    }

    /// Squares and multiplies; the order of the multiplications is ours to choose.
    fn integer_power(&mut self, id: InstId, x: Value, power: Value) {
        let float = self.float_of(x);
        let multiply = FloatOp::rounded("mul");
        self.lanewise(id, [x, power], |builder, [x, power]| {
            let one = builder.int_to_float(Extension::Zero, Scalar::immediate(32, 1), float);
            let magnitude = builder.absolute(power);
            let [product, ..] =
                builder.do_while([one, x, magnitude], |builder, [product, square, left]| {
                    let is_odd = builder.any_resize(left, 1);
                    let grown = builder.float(multiply, float, &[product, square]);
                    let next = [
                        builder.select(is_odd, grown, product),
                        builder.float(multiply, float, &[square, square]),
                        builder.binary_with(BinOp::LShr, left, 1),
                    ];
                    (next, builder.compare_with(IntPredicate::Ne, next[2], 0))
                });
            let inverse =
                builder.float(FloatOp::Reciprocal { is_approximate: false }, float, &[product]);
            let is_negative = builder.compare_with(IntPredicate::Slt, power, 0);
            builder.select(is_negative, inverse, product)
        });
    }

    fn stack_pointer(&mut self, id: InstId, name: &str, args: &[Value]) -> Option<()> {
        self.builder.require(Requirement::new(52, 73), format_args!("`llvm.{name}`"));
        let ty = self.function[id].ty;
        let bits = self.function.types.layout().pointer_bits(AddrSpace::LOCAL);
        match (name, args) {
            ("stacksave", []) => {
                let top = self.builder.fresh(bits);
                inst!(self.builder, Effect, "stacksave.u{bits}", Def(top));
                let top =
                    self.builder.cast_space(top, AddrSpace::LOCAL, ty.space()?, self.bits(ty));
                self.bind(id, &[top]);
            }
            ("stackrestore", &[top]) if ty == Type::Void => {
                let space = self.function.type_of(top).space()?;
                let top = self.scalar(top);
                let top = self.builder.cast_space(top, space, AddrSpace::LOCAL, bits);
                inst!(self.builder, Effect, "stackrestore.u{bits}", top);
            }
            _ => return None,
        }
        Some(())
    }
}
