//! IEEE arithmetic on constants, rounded to nearest, whatever the host does.
//!
//! Nothing is folded that takes or gives a NaN, whose bits are the GPU's to choose, or a subnormal
//! number that the GPU may flush.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float as Ieee, FloatConvert, Status};

use crate::{BinOp, Float, FloatPredicate, Int, Type};

#[derive(Clone, Copy)]
pub(super) struct Format {
    float: Float,
    may_flush: bool,
}

/// Evaluates `$body` with `$F` standing for the type of a [`Format`].
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        in_format!($format, $F => $body; Half BFloat Single Double)
    };
    ($format:expr, $F:ident => $body:expr; $($name:ident)*) => {
        match $format.float {
            $(Float::$name => {
                type $F = $name;
                $body
            })*
            // No GPU computes in it.
            Float::Quad => None,
        }
    };
}

impl Format {
    pub(super) fn new(ty: Type, flushes_f32: bool) -> Option<Format> {
        let Type::Float(float) = ty else { return None };
        Some(Format { float, may_flush: flushes_f32 && float.bits() <= 32 })
    }

    pub(super) fn sign_bit(self) -> u128 {
        1 << (self.float.bits() - 1)
    }

    pub(super) fn binary(self, op: BinOp, a: u128, b: u128) -> Option<u128> {
        in_format!(self, F => {
            let a = self.read::<F>(a)?;
            let b = self.read::<F>(b)?;
            let result = match op {
                BinOp::FAdd => a + b,
                BinOp::FSub => a - b,
                BinOp::FMul => a * b,
                BinOp::FDiv => a / b,
                _ => a.c_fmod(b),
            };
            self.write(result.value)
        })
    }

    pub(super) fn fused_multiply_add(self, [a, b, c]: [u128; 3]) -> Option<u128> {
        in_format!(self, F => {
            self.write(self.read::<F>(a)?.mul_add(self.read(b)?, self.read(c)?).value)
        })
    }

    pub(super) fn compare(self, predicate: FloatPredicate, a: u128, b: u128) -> Option<bool> {
        let order = in_format!(self, F => self.read::<F>(a)?.partial_cmp(&self.read(b)?))?;
        let outcome = match order {
            Ordering::Equal => FloatPredicate::Oeq,
            Ordering::Greater => FloatPredicate::Ogt,
            Ordering::Less => FloatPredicate::Olt,
        };
        Some(predicate as u8 & outcome as u8 != 0)
    }

    pub(super) fn convert(self, bits: u128, to: Format) -> Option<u128> {
        in_format!(self, F => in_format!(to, T => {
            to.write::<T>(self.read::<F>(bits)?.convert(&mut false).value)
        }))
    }

    pub(super) fn round_int(self, int: Int, is_signed: bool) -> Option<u128> {
        in_format!(self, F => {
            let result = if is_signed { F::from_i128(int.signed()) } else { F::from_u128(int.unsigned()) };
            self.write(result.value)
        })
    }

    /// `None` if the integer cannot hold it.
    pub(super) fn truncate_to_int(self, bits: u128, width: u16, is_signed: bool) -> Option<u128> {
        in_format!(self, F => {
            let number = self.read::<F>(bits)?;
            let result = if is_signed {
                number.to_i128(width.into()).map(|signed| signed as u128)
            } else {
                number.to_u128(width.into())
            };
            let fits = !result.status.contains(Status::INVALID_OP);
            fits.then(|| Int::new(width, result.value).unsigned())
        })
    }

    fn read<F: Ieee>(self, bits: u128) -> Option<F> {
        Some(F::from_bits(bits)).filter(|&number| self.is_predictable(number))
    }

    fn write<F: Ieee>(self, number: F) -> Option<u128> {
        self.is_predictable(number).then(|| number.to_bits())
    }

    /// A tiny result may be flushed before it would round up to the smallest normal number.
    fn is_predictable<F: Ieee>(self, number: F) -> bool {
        let is_tiny = !number.is_zero() && number.abs() <= F::smallest_normalized();
        !(number.is_nan() || self.may_flush && is_tiny)
    }
}
