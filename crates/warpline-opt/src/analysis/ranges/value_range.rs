//! What is known of one integer, and what that says of comparisons.

use warpline_ir::{Extension, IntPredicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueRange {
    /// As signed numbers, both included.
    pub min: i64,
    pub max: i64,
    /// The bits that may be set, in the value sign-extended to 64 bits.
    pub possible_ones: u64,
}

impl ValueRange {
    #[inline]
    pub fn any(bits: u16) -> ValueRange {
        let unused = 64 - bits.min(64);
        ValueRange { min: i64::MIN >> unused, max: i64::MAX >> unused, possible_ones: u64::MAX }
    }

    #[inline]
    pub fn constant(number: i64) -> ValueRange {
        ValueRange { min: number, max: number, possible_ones: number as u64 }
    }

    #[inline]
    pub fn between(min: i64, max: i64) -> ValueRange {
        ValueRange { min, max, possible_ones: u64::MAX }.tightened()
    }

    /// Lets the range and the bits inform each other.
    #[inline]
    pub(super) fn tightened(mut self) -> ValueRange {
        if let Ok(largest) = i64::try_from(self.possible_ones) {
            (self.min, self.max) = (self.min.max(0), self.max.min(largest));
        }
        // Ranges that contradict each other belong to a value that is always poison.
        self.max = self.max.max(self.min);
        if self.min >= 0 {
            self.possible_ones &= u64::MAX.checked_shr(self.max.leading_zeros()).unwrap_or(0);
        }
        self
    }

    pub(super) fn with_zeros(self, trailing: u32) -> ValueRange {
        ValueRange {
            possible_ones: self.possible_ones & u64::MAX.checked_shl(trailing).unwrap_or(0),
            ..self
        }
        .tightened()
    }

    #[inline]
    pub fn union(self, other: ValueRange) -> ValueRange {
        ValueRange {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            possible_ones: self.possible_ones | other.possible_ones,
        }
    }

    #[inline]
    pub fn intersection(self, other: ValueRange) -> ValueRange {
        ValueRange {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            possible_ones: self.possible_ones & other.possible_ones,
        }
        .tightened()
    }

    #[inline]
    pub fn as_constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.min >= 0
    }

    /// Whether the two have no set bit in common.
    #[inline]
    pub fn is_disjoint_from(self, other: ValueRange) -> bool {
        self.possible_ones & other.possible_ones == 0
    }

    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.possible_ones.trailing_zeros()
    }

    pub fn fits_signed(self, bits: u16) -> bool {
        let any = ValueRange::any(bits);
        any.min <= self.min && self.max <= any.max
    }

    pub fn fits_unsigned(self, bits: u16) -> bool {
        self.min >= 0 && (bits >= 63 || self.max >> bits == 0)
    }

    /// Whether dividing by `divisor` gives the same in 32 bits.
    pub fn divides_in_32_bits(self, divisor: ValueRange, extension: Extension) -> bool {
        match extension {
            Extension::Zero => self.fits_unsigned(32) && divisor.fits_unsigned(32),
            // The smallest number over -1 overflows only in the narrow type.
            Extension::Sign => {
                self.fits_signed(32)
                    && divisor.fits_signed(32)
                    && (self.min > i32::MIN.into() || divisor.min >= 0)
            }
        }
    }

    /// The outcome of a comparison, if it is always the same.
    #[inline]
    pub fn decides(self, predicate: IntPredicate, other: ValueRange) -> Option<bool> {
        use IntPredicate::*;
        if predicate.is_equality() {
            let is_equal = match (self.as_constant(), other.as_constant()) {
                (Some(a), Some(b)) => a == b,
                (_, Some(b)) if b as u64 & !self.possible_ones != 0 => false,
                _ if self.max < other.min || self.min > other.max => false,
                _ => return None,
            };
            return Some(is_equal == (predicate == Eq));
        }
        let [a, b] = [self, other].map(|range| range.ends(predicate.is_signed()));
        let is_less =
            |a: [i64; 2], b: [i64; 2]| (a[1] < b[0] || a[0] >= b[1]).then_some(a[1] < b[0]);
        match predicate.unsigned() {
            Ult => is_less(a, b),
            Ugt => is_less(b, a),
            Uge => is_less(a, b).map(|holds| !holds),
            _ => is_less(b, a).map(|holds| !holds),
        }
    }

    /// The least and the greatest value, as numbers that sort in the signed or the unsigned order.
    fn ends(self, is_signed: bool) -> [i64; 2] {
        match [self.min, self.max] {
            ends if is_signed => ends,
            [min, max] if min < 0 && max >= 0 => [i64::MIN, i64::MAX],
            ends => ends.map(|end| end ^ i64::MIN),
        }
    }

    /// What is left of the range where `self predicate other` holds.
    pub fn satisfying(self, predicate: IntPredicate, other: ValueRange, bits: u16) -> ValueRange {
        use IntPredicate::*;
        let any = ValueRange::any(bits);
        let (min, max) = match predicate {
            Eq => return self.intersection(other),
            Ne if other.as_constant() == Some(self.min) => (self.min.saturating_add(1), any.max),
            Ne if other.as_constant() == Some(self.max) => (any.min, self.max.saturating_sub(1)),
            Slt => (any.min, other.max.saturating_sub(1)),
            Sle => (any.min, other.max),
            Sgt => (other.min.saturating_add(1), any.max),
            Sge => (other.min, any.max),
            Ult if other.min >= 0 => (0, other.max - 1),
            Ule if other.min >= 0 => (0, other.max),
            Ugt if self.min >= 0 => (other.min.saturating_add(1), any.max),
            Uge if self.min >= 0 => (other.min, any.max),
            _ => return self,
        };
        self.intersection(ValueRange::between(min.min(any.max), max))
    }
}
