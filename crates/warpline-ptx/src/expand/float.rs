//! Float arithmetic. A 16-bit format uses its own instructions where the target has them, two
//! lanes at once if it is given a pair, and otherwise goes through `f32`.

use warpline_ir::{BinOp, Float, FloatPredicate, IntPredicate};

use super::{Builder, Scalars, op};
use crate::Requirement;
use crate::machine::{Arg, Def, FloatArg, InstKind, Joined, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatOp {
    /// `add`, `sub` or `mul`. Unless it may contract, `.rn` keeps ptxas from fusing it.
    Basic {
        name: &'static str,
        may_contract: bool,
    },
    Fma,
    Divide {
        is_approximate: bool,
    },
    Reciprocal {
        is_approximate: bool,
    },
    Sqrt {
        is_approximate: bool,
    },
    Remainder,
    /// These two may give any NaN for a NaN; [`Builder::change_sign`] is exact.
    Negate,
    Absolute,
    /// `min` or `max`, which prefers a number to NaN.
    MinMax(&'static str),
    MinMaxOrNan(&'static str),
    /// To an integer, by `rzi`, `rmi`, `rpi` or `rni`.
    Round(&'static str),
    RoundHalfAway,
    /// One of the hardware's approximations, which have no `f64` form.
    Approximate(&'static str),
}

impl FloatOp {
    pub(crate) const fn rounded(name: &'static str) -> FloatOp {
        FloatOp::Basic { name, may_contract: false }
    }

    /// What it takes to do this directly in a 16-bit format.
    fn native(self, float: Float) -> Option<Requirement> {
        let (sm, ptx) = match (self, float) {
            (FloatOp::Basic { .. } | FloatOp::Fma, Float::Half) => (53, 42),
            (FloatOp::Basic { .. }, _) => (90, 78),
            (FloatOp::Negate, Float::Half) => (53, 60),
            (FloatOp::Absolute, Float::Half) => (53, 65),
            (FloatOp::Fma | FloatOp::Negate | FloatOp::Absolute, _) => (80, 70),
            (FloatOp::MinMax(_) | FloatOp::MinMaxOrNan(_), _) => (80, 70),
            _ => return None,
        };
        Some(Requirement::new(sm, ptx))
    }
}

pub(super) fn suffix(float: Float) -> &'static str {
    match float {
        Float::Half => "f16",
        Float::BFloat => "bf16",
        Float::Single => "f32",
        Float::Double | Float::Quad => "f64",
    }
}

/// A constant of `f32` or `f64`.
pub(super) fn number(float: Float, value: f64) -> Scalar {
    match float {
        Float::Double => Scalar::immediate(64, value.to_bits() as i64),
        _ => Scalar::immediate(32, (value as f32).to_bits().into()),
    }
}

impl Builder {
    pub(super) fn ftz(&self, float: Float) -> &'static str {
        if self.flushes_f32 && float == Float::Single { ".ftz" } else { "" }
    }

    /// Refuses `fp128`, of which values can be moved but not computed with.
    pub(super) fn can_compute(&mut self, float: Float) -> bool {
        if float == Float::Quad {
            self.refuse("PTX has no arithmetic on `fp128`");
        }
        float != Float::Quad
    }

    /// 16-bit floats have no literals.
    pub(crate) fn float_arg(&mut self, float: Float, x: Scalar) -> FloatArg {
        FloatArg(if float.bits() == 16 { self.in_register(x) } else { x })
    }

    pub(crate) fn float(&mut self, op: FloatOp, float: Float, args: &[Scalar]) -> Scalar {
        let x = args[0];
        let has_instruction = match float {
            Float::Single | Float::Double => true,
            Float::Half | Float::BFloat => {
                op.native(float).is_some_and(|needs| self.try_use(needs))
            }
            Float::Quad => false,
        };
        match op {
            _ if has_instruction => self.float_instruction(op, float, args),
            FloatOp::Negate | FloatOp::Absolute => self.change_sign(op, float, x),
            _ if x.bits > float.bits() => {
                let lanes: Vec<_> = args.iter().map(|&pair| self.split(pair, 16)).collect();
                let results = [0, 1].map(|lane| {
                    self.float(op, float, &lanes.iter().map(|arg| arg[lane]).collect::<Scalars>())
                });
                self.concatenate(&results)
            }
            _ if !self.can_compute(float) => x,
            _ => self.in_single_precision(op, float, args),
        }
    }

    /// `f32` has more than twice the digits, so rounding twice is harmless except in an fma.
    fn in_single_precision(&mut self, op: FloatOp, float: Float, args: &[Scalar]) -> Scalar {
        let args: Scalars = args.iter().map(|&x| self.convert(float, Float::Single, x)).collect();
        let flushes = std::mem::take(&mut self.flushes_f32);
        let result = match op {
            FloatOp::Fma => self.rounded_to_odd(|builder, mode| {
                let [a, b, c] = [0, 1, 2].map(|index| FloatArg(args[index]));
                op!(builder, 32, "fma.{mode}.f32", a, b, c)
            }),
            _ => self.float(op, Float::Single, &args),
        };
        self.flushes_f32 = flushes;
        self.convert(Float::Single, float, result)
    }

    fn float_instruction(&mut self, op: FloatOp, float: Float, args: &[Scalar]) -> Scalar {
        let x = args[0];
        let ty = suffix(float);
        let mut ftz = self.ftz(float);
        let precision = |is_approximate| {
            if is_approximate && float == Float::Single { ".approx" } else { ".rn" }
        };
        let mut nan = "";
        let (name, mode) = match op {
            FloatOp::Basic { name, may_contract } => (name, if may_contract { "" } else { ".rn" }),
            FloatOp::Fma => ("fma", ".rn"),
            FloatOp::Divide { is_approximate } => ("div", precision(is_approximate)),
            FloatOp::Reciprocal { is_approximate } => ("rcp", precision(is_approximate)),
            FloatOp::Sqrt { is_approximate } => ("sqrt", precision(is_approximate)),
            FloatOp::Negate | FloatOp::Absolute => {
                ftz = "";
                (if op == FloatOp::Negate { "neg" } else { "abs" }, "")
            }
            FloatOp::MinMax(name) => (name, ""),
            FloatOp::MinMaxOrNan(name) => {
                if float == Float::Double || !self.try_use(Requirement::new(80, 70)) {
                    let extreme = self.float(FloatOp::MinMax(name), float, args);
                    let has_nan = self.compare_floats(FloatPredicate::Uno, float, x, args[1]);
                    return self.select(has_nan, number(float, f64::NAN), extreme);
                }
                nan = ".NaN";
                (name, "")
            }
            FloatOp::Approximate(name) => {
                if name == "tanh" {
                    ftz = "";
                }
                (name, ".approx")
            }
            FloatOp::Round(mode) => {
                return op!(self, x.bits, "cvt.{mode}{ftz}.{ty}.{ty}", FloatArg(x));
            }
            FloatOp::RoundHalfAway => {
                // Rounding the sum towards zero keeps the number just below a half from reaching 1.
                let half = self.copy_sign(float, number(float, 0.5), x);
                let sum = op!(self, x.bits, "add.rz{ftz}.{ty}", FloatArg(x), FloatArg(half));
                return self.float(FloatOp::Round("rzi"), float, &[sum]);
            }
            FloatOp::Remainder => return self.remainder(float, x, args[1]),
        };
        let lanes = if x.bits > float.bits() { "x2" } else { "" };
        let opcode = Joined(&[name, mode, ftz, nan, ".", ty, lanes]);
        let result = self.fresh(x.bits);
        let mut arg = |index: usize| self.float_arg(float, args[index]);
        let operands: &[&dyn Arg] = match args.len() {
            1 => &[&Def(result), &arg(0)],
            2 => &[&Def(result), &arg(0), &arg(1)],
            _ => &[&Def(result), &arg(0), &arg(1), &arg(2)],
        };
        self.machine.add(InstKind::Pure, opcode, operands);
        result
    }

    /// `fmod` by long division in base two, in which every step is exact. The familiar
    /// `x - trunc(x / y) * y` is wrong once the quotient has more digits than the format.
    fn remainder(&mut self, float: Float, x: Scalar, y: Scalar) -> Scalar {
        use FloatPredicate::*;
        let [rest, divisor] = [x, y].map(|x| self.float(FloatOp::Absolute, float, &[x]));
        let is_finite = self.compare_floats(Olt, float, rest, number(float, f64::INFINITY));
        let is_nonzero = self.compare_floats(Ogt, float, divisor, number(float, 0.0));
        let is_defined = self.binary(BinOp::And, is_finite, is_nonzero);
        let scaled = |builder: &mut Builder, x, factor| {
            builder.float(FloatOp::rounded("mul"), float, &[x, number(float, factor)])
        };
        let divides = self.compare_floats(Oge, float, rest, divisor);
        let divides = self.binary(BinOp::And, divides, is_defined);
        let [rest] = self.if_then(divides, [rest], |builder| {
            let [_, top] = builder.do_while([divisor; 2], |builder, [multiple, _]| {
                let doubled = scaled(builder, multiple, 2.0);
                ([doubled, multiple], builder.compare_floats(Ole, float, doubled, rest))
            });
            let [rest, _] = builder.do_while([rest, top], |builder, [rest, multiple]| {
                let fits = builder.compare_floats(Oge, float, rest, multiple);
                let reduced = builder.float(FloatOp::rounded("sub"), float, &[rest, multiple]);
                let next = [builder.select(fits, reduced, rest), scaled(builder, multiple, 0.5)];
                (next, builder.compare_floats(Ogt, float, multiple, divisor))
            });
            [rest]
        });
        let signed = self.copy_sign(float, rest, x);
        self.select(is_defined, signed, number(float, f64::NAN))
    }

    /// `Negate` or `Absolute` of a float or a pair, touching no bit but the signs.
    pub(crate) fn change_sign(&mut self, op: FloatOp, float: Float, x: Scalar) -> Scalar {
        let signs = (1..=x.bits / float.bits()).map(|lane| 1u128 << (lane * float.bits() - 1));
        let signs: u128 = signs.sum();
        let (op, mask) =
            if op == FloatOp::Negate { (BinOp::Xor, signs) } else { (BinOp::And, !signs) };
        let mask = self.literal(x.bits, mask);
        self.binary(op, x, mask)
    }

    pub(crate) fn copy_sign(&mut self, float: Float, magnitude: Scalar, sign: Scalar) -> Scalar {
        if let Float::Single | Float::Double = float {
            let ty = suffix(float);
            return op!(self, sign.bits, "copysign.{ty}", FloatArg(sign), FloatArg(magnitude));
        }
        let mask = self.signed_max(sign.bits);
        let difference = self.binary(BinOp::Xor, magnitude, sign);
        let difference = self.binary(BinOp::And, difference, mask);
        self.binary(BinOp::Xor, sign, difference)
    }

    pub(crate) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        float: Float,
        a: Scalar,
        b: Scalar,
    ) -> Scalar {
        use FloatPredicate::*;
        let name = match predicate {
            False | True => return Scalar::immediate(1, (predicate == True).into()),
            _ if !self.can_compute(float) => return Scalar::immediate(1, 0),
            Ord => "num",
            Uno => "nan",
            _ => &predicate.keyword()[1..],
        };
        let or_nan = if matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une) { "u" } else { "" };
        let has_instruction = match float {
            Float::Half => self.try_use(Requirement::new(53, 42)),
            Float::BFloat => self.try_use(Requirement::new(90, 78)),
            _ => true,
        };
        if !has_instruction {
            let [a, b] = [a, b].map(|x| FloatArg(self.convert(float, Float::Single, x)));
            return op!(self, 1, "setp.{name}{or_nan}.f32", a, b);
        }
        let ty = suffix(float);
        let ftz = self.ftz(float);
        let [a, b] = [a, b].map(|x| self.float_arg(float, x));
        op!(self, 1, "setp.{name}{or_nan}{ftz}.{ty}", a, b)
    }

    /// `classes` is the mask of `llvm.is.fpclass`.
    pub(crate) fn is_in_class(&mut self, float: Float, x: Scalar, classes: u32) -> Scalar {
        let mut result = Scalar::immediate(1, 0);
        for (first, last) in class_ranges(float, classes) {
            let start = self.literal(x.bits, first);
            let span = self.literal(x.bits, last - first);
            let distance = self.binary(BinOp::Sub, x, start);
            let is_within = self.compare(IntPredicate::Ule, distance, span);
            result = self.binary(BinOp::Or, result, is_within);
        }
        result
    }

    /// A constant of at most 128 bits.
    pub(crate) fn literal(&mut self, bits: u16, value: u128) -> Scalar {
        if bits <= 64 {
            return Scalar::immediate(bits, value as i64);
        }
        let limbs = [value, value >> 64].map(|limb| Scalar::immediate(64, limb as i64));
        self.join(bits, &limbs)
    }
}

/// The bit patterns of the floats in `classes`, as inclusive ranges.
fn class_ranges(float: Float, classes: u32) -> Vec<(u128, u128)> {
    let fraction_bits = match float {
        Float::Half => 10,
        Float::BFloat => 7,
        Float::Single => 23,
        Float::Double => 52,
        Float::Quad => 112,
    };
    let sign = 1u128 << (float.bits() - 1);
    let normal = 1 << fraction_bits;
    let infinity = sign - normal;
    // Where zero, subnormals, normals, infinity, signalling NaNs and quiet NaNs start, and the end.
    let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
    // For each sign, the bits of the mask that stand for those classes.
    let mask_bits = [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])];

    let mut ranges: Vec<(u128, u128)> = Vec::new();
    for (sign, bits) in mask_bits {
        for index in (0..6).filter(|&index| classes >> bits[index] & 1 != 0) {
            let first = sign + starts[index];
            let last = sign + (starts[index + 1] - 1);
            match ranges.last_mut() {
                Some((_, end)) if *end + 1 == first => *end = last,
                _ => ranges.push((first, last)),
            }
        }
    }
    ranges
}
