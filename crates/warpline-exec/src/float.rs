//! IEEE arithmetic on bit patterns, in every format and rounding mode, whatever the host's are.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float as Ieee, FloatConvert, Round, Status};
use warpline_ir::{Extension, Float, FloatPredicate, Int};

/// How an [`Operation`] is carried out. Every NaN that it produces is the GPU's canonical one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Arithmetic {
    pub(crate) format: Float,
    pub(crate) rounding: Rounding,
    /// Subnormal operands and results count as zeros.
    pub(crate) flushes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Fma,
    Sqrt,
    /// These two prefer a number to NaN.
    Min,
    Max,
    /// These two prefer NaN.
    Minimum,
    Maximum,
    ToIntegral,
    Compare(FloatPredicate),
    Convert(Float),
    FromInt(Extension, u16),
    /// Saturates, and takes NaN to zero.
    ToInt(Extension, u16),
    /// Whether `ToInt` has no need to saturate.
    Fits(Extension, u16),
}

/// Evaluates `$body` with `$F` standing for the type of a format.
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        in_format!($format, $F => $body; Half BFloat Single Double Quad)
    };
    ($format:expr, $F:ident => $body:expr; $($name:ident)*) => {
        match $format {
            $(Float::$name => {
                type $F = $name;
                $body
            })*
        }
    };
}

impl Operation {
    /// In its first two operands.
    pub(crate) fn is_commutative(self) -> bool {
        use Operation::*;
        matches!(self, Add | Mul | Fma | Min | Max | Minimum | Maximum)
    }
}

impl Arithmetic {
    pub(crate) fn new(format: Float) -> Arithmetic {
        Arithmetic { format, rounding: Rounding::NearestEven, flushes: false }
    }

    /// `None` where the result is no float.
    pub(crate) fn result_format(self, operation: Operation) -> Option<Float> {
        match operation {
            Operation::Compare(_) | Operation::Fits(..) | Operation::ToInt(..) => None,
            Operation::Convert(to) => Some(to),
            _ => Some(self.format),
        }
    }

    pub(crate) fn result_width(self, operation: Operation) -> u16 {
        match operation {
            Operation::Compare(_) | Operation::Fits(..) => 1,
            Operation::Convert(to) => to.bits(),
            Operation::ToInt(_, width) => width,
            _ => self.format.bits(),
        }
    }

    /// What PTX's `cvt` makes of a NaN, as an integer of this width.
    pub(crate) fn integer_for_nan(self, width: u16) -> u128 {
        if self.format == Float::Double || width == 64 { 1 << (width - 1) } else { 0 }
    }

    pub(crate) fn apply(self, operation: Operation, args: &[u128]) -> u128 {
        if let Some(result) = self.apply_natively(operation, args) {
            return result;
        }
        match operation {
            Operation::Convert(to) => {
                let result = Arithmetic { format: to, ..self };
                in_format!(self.format, F => in_format!(to, T => {
                    let converted = self.read::<F>(args[0]).convert_r(self.round(), &mut false);
                    result.write::<T>(converted.value)
                }))
            }
            Operation::Sqrt => self.square_root(self.decode(args[0])),
            _ => in_format!(self.format, F => self.apply_in::<F>(operation, args)),
        }
    }

    /// Nearly all that kernels compute, the host does alike and much faster.
    fn apply_natively(self, operation: Operation, args: &[u128]) -> Option<u128> {
        macro_rules! natively {
            ($float:ty) => {{
                let arg = |index: usize| <$float>::from_bits(args[index] as _);
                let result = match operation {
                    Operation::Add => arg(0) + arg(1),
                    Operation::Sub => arg(0) - arg(1),
                    Operation::Mul => arg(0) * arg(1),
                    Operation::Div => arg(0) / arg(1),
                    Operation::Fma => arg(0).mul_add(arg(1), arg(2)),
                    _ => return None,
                };
                (!result.is_nan()).then(|| result.to_bits().into())
            }};
        }
        match (self.format, self.rounding, self.flushes) {
            (Float::Single, Rounding::NearestEven, false) => natively!(f32),
            (Float::Double, Rounding::NearestEven, _) => natively!(f64),
            _ => None,
        }
    }

    /// Exact, except from `fp128`.
    pub(crate) fn decode(self, bits: u128) -> f64 {
        f64::from_bits(self.apply(Operation::Convert(Float::Double), &[bits]) as u64)
    }

    pub(crate) fn encode(self, value: f64) -> u128 {
        let double = Arithmetic { format: Float::Double, ..self };
        double.apply(Operation::Convert(self.format), &[value.to_bits().into()])
    }

    pub(crate) fn infinity(self) -> u128 {
        in_format!(self.format, F => F::INFINITY.to_bits())
    }

    pub(crate) fn smallest_normal(self) -> u128 {
        1 << self.infinity().trailing_zeros()
    }

    fn apply_in<F: Ieee>(self, operation: Operation, args: &[u128]) -> u128 {
        let round = self.round();
        let arg = |index: usize| self.read::<F>(args[index]);
        let to_int = |extension, width: u16| match extension {
            Extension::Zero => arg(0).to_u128_r(width.into(), round, &mut false),
            Extension::Sign => arg(0).to_i128_r(width.into(), round, &mut false).map(|n| n as u128),
        };
        self.write(match operation {
            Operation::Add => arg(0).add_r(arg(1), round).value,
            Operation::Sub => arg(0).sub_r(arg(1), round).value,
            Operation::Mul => arg(0).mul_r(arg(1), round).value,
            Operation::Div => arg(0).div_r(arg(1), round).value,
            Operation::Rem => arg(0).c_fmod(arg(1)).value,
            Operation::Fma => arg(0).mul_add_r(arg(1), arg(2), round).value,
            Operation::Min | Operation::Max if arg(0).is_nan() => arg(1),
            Operation::Min | Operation::Max if arg(1).is_nan() => arg(0),
            Operation::Min | Operation::Minimum => arg(0).minimum(arg(1)),
            Operation::Max | Operation::Maximum => arg(0).maximum(arg(1)),
            Operation::ToIntegral => arg(0).round_to_integral(round).value,
            Operation::FromInt(Extension::Zero, width) => {
                F::from_u128_r(Int::new(width, args[0]).unsigned(), round).value
            }
            Operation::FromInt(Extension::Sign, width) => {
                F::from_i128_r(Int::new(width, args[0]).signed(), round).value
            }
            Operation::Compare(predicate) => {
                let outcome = match arg(0).partial_cmp(&arg(1)) {
                    Some(Ordering::Equal) => FloatPredicate::Oeq,
                    Some(Ordering::Greater) => FloatPredicate::Ogt,
                    Some(Ordering::Less) => FloatPredicate::Olt,
                    None => FloatPredicate::Uno,
                };
                return (predicate as u8 & outcome as u8 != 0).into();
            }
            Operation::ToInt(extension, width) => {
                return Int::new(width, to_int(extension, width).value).unsigned();
            }
            Operation::Fits(extension, width) => {
                return (!to_int(extension, width).status.contains(Status::INVALID_OP)).into();
            }
            Operation::Convert(_) | Operation::Sqrt => unreachable!("`apply` does these"),
        })
    }

    /// `f64` has over twice the digits of the narrower formats, so rounding twice does no harm.
    fn square_root(self, x: f64) -> u128 {
        let nearest = x.sqrt();
        // Scaled, so that the residue of a tiny root does not underflow.
        let scale = if x < 1.0 { 2f64.powi(200) } else { 1.0 };
        let excess = (nearest * scale).mul_add(nearest * scale, -(x * scale * scale));
        self.encode(match self.rounding {
            Rounding::Down | Rounding::TowardZero if excess > 0.0 => nearest.next_down(),
            Rounding::Up if excess < 0.0 => nearest.next_up(),
            _ => nearest,
        })
    }

    fn read<F: Ieee>(self, bits: u128) -> F {
        self.flushed(F::from_bits(Int::new(F::BITS as u16, bits).unsigned()))
    }

    fn write<F: Ieee>(self, value: F) -> u128 {
        if value.is_nan() { u128::MAX >> (129 - F::BITS) } else { self.flushed(value).to_bits() }
    }

    fn flushed<F: Ieee>(self, value: F) -> F {
        let applies = self.flushes && self.format != Float::Double;
        if applies && value.is_denormal() { F::ZERO.copy_sign(value) } else { value }
    }

    fn round(self) -> Round {
        match self.rounding {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::NearestAway => Round::NearestTiesToAway,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
        }
    }
}
