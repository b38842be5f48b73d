//! Float arithmetic. A 16-bit format uses its own instructions where the target has them, two
//! lanes at once if it is given a pair, and otherwise goes through `f32`.

use warpline_ir::{BinOp, Float, FloatPredicate, IntPredicate};

use super::{Builder, Scalars, op, spell};
use crate::Requirement;
use crate::machine::{Def, FloatArg, Kind, Scalar};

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
    Extreme(&'static str),
    ExtremeOrNan(&'static str),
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
            (FloatOp::Extreme(_) | FloatOp::ExtremeOrNan(_), _) => (80, 70),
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
            Float::Half | Float::BFloat => op.native(float).is_some_and(|needs| self.has(needs)),
            Float::Quad => false,
        };
        match op {
            _ if has_instruction => self.float_instruction(op, float, args),
            FloatOp::Negate | FloatOp::Absolute => self.change_sign(op, float, x),
            _ if x.bits > float.bits() => {
                let lanes: Vec<_> = args.iter().map(|&pair| self.cut(pair, 16)).collect();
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
        let (x, ty, mut ftz) = (args[0], suffix(float), self.ftz(float));
        let precision = |is_approximate| match is_approximate && float == Float::Single {
            true => ".approx",
            false => ".rn",
        };
        let mut last = "";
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
            FloatOp::Extreme(name) => (name, ""),
            FloatOp::ExtremeOrNan(name) => {
                if float == Float::Double || !self.has(Requirement::new(80, 70)) {
                    let extreme = self.float(FloatOp::Extreme(name), float, args);
                    let has_nan = self.compare_floats(FloatPredicate::Uno, float, x, args[1]);
                    return self.select(has_nan, number(float, f64::NAN), extreme);
                }
                last = ".NaN";
                (name, "")
            }
            FloatOp::Approximate(name) => {
                ftz = if name == "tanh" { "" } else { ftz };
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
        let result = Def(self.fresh(x.bits));
        let mut operands = [FloatArg(x); 3];
        args.iter().enumerate().for_each(|(at, &arg)| operands[at] = self.float_arg(float, arg));
        self.machine.line(Kind::Pure, |line| {
            spell!(line, name, mode, ftz, last, ".", ty, lanes, " ", result);
            operands[..args.len()].iter().for_each(|&operand| spell!(line, ", ", operand));
            line.push(";");
        });
        result.0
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
        let [rest] = self.when(divides, [rest], |builder| {
            let [_, top] = builder.repeat([divisor; 2], |builder, [multiple, _]| {
                let doubled = scaled(builder, multiple, 2.0);
                ([doubled, multiple], builder.compare_floats(Ole, float, doubled, rest))
            });
            let [rest, _] = builder.repeat([rest, top], |builder, [rest, multiple]| {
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
        let mask = self.largest_signed(sign.bits);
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
        let (float, [a, b]) = match float {
            Float::Half if self.has(Requirement::new(53, 42)) => (float, [a, b]),
            Float::BFloat if self.has(Requirement::new(90, 78)) => (float, [a, b]),
            Float::Half | Float::BFloat => {
                let [a, b] = [a, b].map(|x| FloatArg(self.convert(float, Float::Single, x)));
                return op!(self, 1, "setp.{name}{or_nan}.f32", a, b);
            }
            _ => (float, [a, b]),
        };
        let (ty, ftz, [a, b]) =
            (suffix(float), self.ftz(float), [a, b].map(|x| self.float_arg(float, x)));
        op!(self, 1, "setp.{name}{or_nan}{ftz}.{ty}", a, b)
    }

    /// `classes` is the mask of `llvm.is.fpclass`. Each class is a range of bit patterns.
    pub(crate) fn is_in_class(&mut self, float: Float, x: Scalar, classes: u32) -> Scalar {
        let fraction = match float {
            Float::Half => 10,
            Float::BFloat => 7,
            Float::Single => 23,
            Float::Double => 52,
            Float::Quad => 112,
        };
        let sign = 1u128 << (x.bits - 1);
        let (normal, infinity) = (1 << fraction, sign - (1 << fraction));
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
        // From zero to the quiet NaNs: the bits of the mask for each sign.
        let bits = [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])];
        let mut ranges: Vec<(u128, u128)> = Vec::new();
        for (sign, bits) in bits {
            for index in (0..6).filter(|&index| classes >> bits[index] & 1 != 0) {
                let (first, last) = (sign + starts[index], sign + (starts[index + 1] - 1));
                match ranges.last_mut() {
                    Some(range) if range.1 + 1 == first => range.1 = last,
                    _ => ranges.push((first, last)),
                }
            }
        }
        ranges.into_iter().fold(Scalar::immediate(1, 0), |so_far, (first, last)| {
            let [first, span] = [first, last - first].map(|value| self.literal(x.bits, value));
            let distance = self.binary(BinOp::Sub, x, first);
            let is_within = self.compare(IntPredicate::Ule, distance, span);
            self.binary(BinOp::Or, so_far, is_within)
        })
    }

    /// A constant of at most 128 bits.
    pub(crate) fn literal(&mut self, bits: u16, value: u128) -> Scalar {
        match bits {
            ..=64 => Scalar::immediate(bits, value as i64),
            _ => self
                .join(bits, &[value, value >> 64].map(|limb| Scalar::immediate(64, limb as i64))),
        }
    }
}
