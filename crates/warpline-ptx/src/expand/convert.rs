//! Conversions to and from floats, each rounded once.

use warpline_ir::BinOp::*;
use warpline_ir::{Extension, Float, FloatPredicate, IntPredicate};

use super::float::{number, suffix};
use super::integer::sign_letter;
use super::{Builder, FloatOp, op};
use crate::Requirement;
use crate::machine::{FloatArg, Scalar};

/// Conversions between `bf16` and anything but `f32`.
const BF16_CONVERSIONS: Requirement = Requirement::new(90, 78);

impl Builder {
    pub(crate) fn convert(&mut self, from: Float, to: Float, x: Scalar) -> Scalar {
        use Float::*;
        let source = suffix(from);
        let result = suffix(to);
        match (from, to) {
            _ if from == to => x,
            _ if !self.can_compute(from) || !self.can_compute(to) => {
                Scalar::immediate(to.bits(), 0)
            }
            (BFloat, Single) => self.concatenate(&[x.constant_like(0), x]),
            (BFloat, _) => {
                let single = self.convert(from, Single, x);
                op!(self, 64, "cvt.f64.f32", FloatArg(single))
            }
            (Single, BFloat) if !self.try_use(Requirement::new(80, 70)) => self.round_to_bf16(x),
            (Double, BFloat) if !self.try_use(BF16_CONVERSIONS) => {
                let odd = self.rounded_to_odd(|builder, mode| {
                    op!(builder, 32, "cvt.{mode}.f32.f64", FloatArg(x))
                });
                self.convert(Single, to, odd)
            }
            _ => {
                let mode = if to.bits() < from.bits() { ".rn" } else { "" };
                let ftz = if from.bits() + to.bits() == 96 { self.ftz(Single) } else { "" };
                op!(self, to.bits(), "cvt{mode}{ftz}.{result}.{source}", self.float_arg(from, x))
            }
        }
    }

    /// Two `f32` rounded to a pair of 16-bit floats.
    pub(crate) fn convert_pair(&mut self, to: Float, low: Scalar, high: Scalar) -> Scalar {
        if self.try_use(Requirement::new(80, 70)) {
            let ty = suffix(to);
            return op!(self, 32, "cvt.rn.{ty}x2.f32", FloatArg(high), FloatArg(low));
        }
        let lanes = [low, high].map(|x| self.convert(Float::Single, to, x));
        self.concatenate(&lanes)
    }

    fn round_to_bf16(&mut self, x: Scalar) -> Scalar {
        let kept = self.binary_with(LShr, x, 16);
        let is_odd = self.binary_with(And, kept, 1);
        let bias = self.binary_with(Add, is_odd, 0x7fff);
        let rounded = self.binary(Add, x, bias);
        let is_nan = self.compare_floats(FloatPredicate::Uno, Float::Single, x, x);
        let rounded = self.select(is_nan, x.constant_like(0x7fff_0000), rounded);
        self.field(rounded, 16, 16)
    }

    /// An `f32` whose last bit is set if it is inexact. Rounding that to a narrower format gives
    /// the same as rounding the exact result would.
    pub(super) fn rounded_to_odd(
        &mut self,
        compute: impl Fn(&mut Builder, &str) -> Scalar,
    ) -> Scalar {
        let [inwards, down, up] = ["rz", "rm", "rp"].map(|mode| compute(self, mode));
        let is_inexact = op!(self, 1, "setp.ne.f32", down, up);
        let sticky = self.zero_extend(is_inexact, 32);
        self.binary(Or, inwards, sticky)
    }

    pub(crate) fn int_to_float(&mut self, extension: Extension, x: Scalar, to: Float) -> Scalar {
        if !self.can_compute(to) {
            return Scalar::immediate(to.bits(), 0);
        }
        if x.is_wide() {
            return self.wide_to_float(extension, x, to);
        }
        if x.bits == 1 && to == Float::Single {
            let one = if extension == Extension::Sign { -1f32 } else { 1f32 };
            let [one, zero] = [one.to_bits().into(), 0].map(|bits| Scalar::immediate(32, bits));
            return self.select(x, one, zero);
        }
        let x = self.extend_in_register(x, extension);
        let ty = suffix(to);
        let sign = sign_letter(extension);
        let width = x.bits;
        if to == Float::BFloat && !self.try_use(BF16_CONVERSIONS) {
            let odd = self.rounded_to_odd(|builder, mode| {
                op!(builder, 32, "cvt.{mode}.f32.{sign}{width}", x)
            });
            return self.convert(Float::Single, to, odd);
        }
        op!(self, to.bits(), "cvt.rn.{ty}.{sign}{width}", x)
    }

    /// Converts the top 64 significant bits, the last of them standing for all below, and scales.
    fn wide_to_float(&mut self, extension: Extension, x: Scalar, to: Float) -> Scalar {
        let is_negative = match extension {
            Extension::Zero => Scalar::immediate(1, 0),
            Extension::Sign => self.compare_with(IntPredicate::Slt, x, 0),
        };
        let magnitude = self.negate_if(is_negative, x);
        let zeros = self.leading_zeros(magnitude);
        let excess = self.binary(Sub, zeros.constant_like((x.bits - 64).into()), zeros);
        let excess = self.binary_with(SMax, excess, 0);
        let top = self.shift(LShr, magnitude, excess);
        let restored = self.shift(Shl, top, excess);
        let is_inexact = self.compare(IntPredicate::Ne, restored, magnitude);
        let top = self.any_resize(top, 64);
        let sticky = self.zero_extend(is_inexact, 64);
        let top = self.binary(Or, top, sticky);

        let (work, bias, fraction) = match to {
            Float::Double => (to, 1023, 52),
            _ => (Float::Single, 127, 23),
        };
        let unscaled = if to == work {
            self.int_to_float(Extension::Zero, top, to)
        } else {
            self.rounded_to_odd(|builder, mode| op!(builder, 32, "cvt.{mode}.f32.u64", top))
        };
        let exponent = self.binary_with(UMin, excess, bias);
        let exponent = self.binary_with(Add, exponent, bias);
        let exponent = self.zero_extend(exponent, work.bits());
        let scale = self.binary_with(Shl, exponent, fraction);
        let scaled = self.float(FloatOp::rounded("mul"), work, &[unscaled, scale]);
        let negated = self.float(FloatOp::Negate, work, &[scaled]);
        let signed = self.select(is_negative, negated, scaled);
        self.convert(work, to, signed)
    }

    /// Rounds towards zero. The result is arbitrary if that does not fit.
    pub(crate) fn float_to_int(
        &mut self,
        sign: Extension,
        from: Float,
        x: Scalar,
        bits: u16,
    ) -> Scalar {
        if !self.can_compute(from) {
            return Scalar::immediate(bits, 0);
        }
        if bits > 64 {
            let x = self.convert(from, Float::Double, x);
            return self.double_to_wide(x, bits);
        }
        if from == Float::BFloat && !self.try_use(BF16_CONVERSIONS) {
            let x = self.convert(from, Float::Single, x);
            return self.float_to_int(sign, Float::Single, x, bits);
        }
        let width = bits.next_power_of_two().max(16);
        let ty = suffix(from);
        let sign = sign_letter(sign);
        let ftz = self.ftz(from);
        let whole = op!(self, width, "cvt.rzi{ftz}.{sign}{width}.{ty}", self.float_arg(from, x));
        self.any_resize(whole, bits)
    }

    fn double_to_wide(&mut self, x: Scalar, bits: u16) -> Scalar {
        let exponent = self.field(x, 52, 11);
        let exponent = self.zero_extend(exponent, 32);
        let fraction = self.binary_with(And, x, (1 << 52) - 1);
        let digits = self.binary_with(Or, fraction, 1 << 52);
        // The exponent at which the last digit is worth one.
        let point = exponent.constant_like(1075);
        let [down, up] = [(point, exponent), (exponent, point)].map(|(a, b)| {
            let distance = self.binary(Sub, a, b);
            self.binary_with(SMax, distance, 0)
        });
        let digits = self.shift(LShr, digits, down);
        let digits = self.zero_extend(digits, bits);
        let magnitude = self.shift(Shl, digits, up);
        let is_negative = self.compare_with(IntPredicate::Slt, x, 0);
        self.negate_if(is_negative, magnitude)
    }

    /// As `float_to_int`, but gives the nearest integer that fits, and zero for NaN.
    pub(crate) fn float_to_int_saturating(
        &mut self,
        sign: Extension,
        from: Float,
        x: Scalar,
        bits: u16,
    ) -> Scalar {
        use FloatPredicate::*;
        let float = if from.bits() == 16 { Float::Single } else { from };
        let x = self.convert(from, float, x);
        let mut result = self.float_to_int(sign, float, x, bits);
        // `cvt` itself saturates, to the width of its register.
        if !matches!(bits, 16 | 32 | 64) {
            let is_signed = sign == Extension::Sign;
            let largest = if is_signed { self.signed_max(bits) } else { result.constant_like(-1) };
            let smallest = self.not(largest);
            let limit = 2f64.powi(i32::from(bits) - i32::from(is_signed));
            let floor = if is_signed { -limit } else { 0.0 };
            for (predicate, bound, value) in [(Oge, limit, largest), (Ole, floor, smallest)] {
                let is_beyond = self.compare_floats(predicate, float, x, number(float, bound));
                result = self.select(is_beyond, value, result);
            }
        }
        let is_nan = self.compare_floats(Uno, float, x, x);
        self.select(is_nan, result.constant_like(0), result)
    }
}
