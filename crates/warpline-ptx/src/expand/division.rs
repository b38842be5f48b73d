//! Unsigned division of integers wider than 64 bits.
//!
//! Nearly every such divisor fits in 64 bits, as the modulus of a modular product does. Then each
//! limb of the quotient takes two multiplications by a reciprocal (Möller and Granlund, "Improved
//! division by invariant integers", 2011). Other divisors take a step for each bit.

use warpline_ir::BinOp::{self, Add, And, LShr, Mul, Shl, Sub};
use warpline_ir::{Extension, IntPredicate};

use super::Builder;
use super::wide::ZERO;
use crate::machine::Scalar;

/// A 64-bit divisor, shifted left until its top bit is set.
#[derive(Clone, Copy)]
struct Divisor {
    normalized: Scalar,
    shift: Scalar,
    /// `(2¹²⁸ - 1) / normalized - 2⁶⁴`.
    reciprocal: Scalar,
}

impl Builder {
    /// The quotient and the remainder.
    pub(super) fn wide_division(&mut self, dividend: Scalar, divisor: Scalar) -> [Scalar; 2] {
        let whole = self.extend_in_register(divisor, Extension::Zero);
        let limbs = self.limbs(whole);
        let high = limbs[1..].iter().fold(ZERO, |all, &limb| self.binary(BinOp::Or, all, limb));
        let is_short = self.compare_with(IntPredicate::Eq, high, 0);
        self.if_else(
            is_short,
            |builder| builder.divide_limb_by_limb(dividend, limbs[0]),
            |builder| builder.divide_bit_by_bit(dividend, divisor),
        )
    }

    fn divide_limb_by_limb(&mut self, dividend: Scalar, divisor: Scalar) -> [Scalar; 2] {
        let divisor = self.normalize(divisor);
        let padded = self.zero_extend(dividend, dividend.bits.next_multiple_of(64) + 64);
        let mut limbs = self.limbs(padded);
        limbs.reverse();
        self.shift_within_limbs(&mut limbs, ZERO, divisor.shift, [Shl, LShr]);
        let mut remainder = limbs.remove(0);
        for limb in &mut limbs {
            [*limb, remainder] = self.divide_two_limbs([remainder, *limb], divisor);
        }
        limbs.reverse();
        let remainder = self.shift(LShr, remainder, divisor.shift);
        [self.join(dividend.bits, &limbs), self.zero_extend(remainder, dividend.bits)]
    }

    fn normalize(&mut self, divisor: Scalar) -> Divisor {
        if let Some(constant) = divisor.constant().filter(|&it| it != 0) {
            let shift = constant.leading_zeros();
            let normalized = constant << shift;
            let reciprocal = u128::MAX / u128::from(normalized.cast_unsigned());
            return Divisor {
                normalized: Scalar::immediate(64, normalized),
                shift: Scalar::immediate(32, shift.into()),
                reciprocal: Scalar::immediate(64, reciprocal as i64),
            };
        }
        let shift = self.leading_zeros(divisor);
        let normalized = self.shift(Shl, divisor, shift);
        Divisor { normalized, shift, reciprocal: self.reciprocal_of_limb(normalized) }
    }

    /// An 11-bit estimate, three steps of Newton's method, and a last correction.
    fn reciprocal_of_limb(&mut self, divisor: Scalar) -> Scalar {
        let top_9 = self.field(divisor, 55, 32);
        let estimate = self.binary(BinOp::UDiv, top_9.constant_like((1 << 19) - (3 << 8)), top_9);
        let bits_11 = self.zero_extend(estimate, 64);

        let top_40 = self.binary_with(LShr, divisor, 24);
        let top_40 = self.binary_with(Add, top_40, 1);
        let square = self.binary(Mul, bits_11, bits_11);
        let excess = self.binary(Mul, square, top_40);
        let excess = self.binary_with(LShr, excess, 40);
        let doubled = self.binary_with(Shl, bits_11, 11);
        let bits_21 = self.binary(Sub, doubled, excess);
        let bits_21 = self.binary_with(Add, bits_21, -1);

        let product = self.binary(Mul, bits_21, top_40);
        let error = self.binary(Sub, product.constant_like(1 << 60), product);
        let gain = self.binary(Mul, bits_21, error);
        let gain = self.binary_with(LShr, gain, 47);
        let scaled = self.binary_with(Shl, bits_21, 13);
        let bits_34 = self.binary(Add, scaled, gain);

        let half_down = self.binary_with(LShr, divisor, 1);
        let half_up = self.binary(Sub, divisor, half_down);
        let if_odd = self.binary(Sub, half_down, half_up);
        let rounding = self.binary_with(LShr, bits_34, 1);
        let rounding = self.binary(And, rounding, if_odd);
        let product = self.binary(Mul, bits_34, half_up);
        let error = self.binary(Sub, rounding, product);
        let gain = self.multiply_high(Extension::Zero, bits_34, error);
        let gain = self.binary_with(LShr, gain, 1);
        let scaled = self.binary_with(Shl, bits_34, 31);
        let bits_64 = self.binary(Add, scaled, gain);

        let [check, _] = self.multiply_add_limbs(bits_64, divisor, [divisor, divisor]);
        self.binary(Sub, bits_64, check)
    }

    /// The quotient and the remainder of a dividend whose high limb is less than the divisor.
    fn divide_two_limbs(&mut self, [high, low]: [Scalar; 2], divisor: Divisor) -> [Scalar; 2] {
        let Divisor { normalized, reciprocal, .. } = divisor;
        let [estimate, fraction] = self.multiply_add_limbs(high, reciprocal, [high, low]);
        let above = self.binary_with(Add, estimate, 1);
        let multiple = self.binary(Mul, above, normalized);
        let remainder = self.binary(Sub, low, multiple);

        let is_too_large = self.compare(IntPredicate::Ugt, remainder, fraction);
        let restored = self.binary(Add, remainder, normalized);
        let quotient = self.select(is_too_large, estimate, above);
        let remainder = self.select(is_too_large, restored, remainder);

        let is_too_small = self.compare(IntPredicate::Uge, remainder, normalized);
        let raised = self.binary_with(Add, quotient, 1);
        let reduced = self.binary(Sub, remainder, normalized);
        [self.select(is_too_small, raised, quotient), self.select(is_too_small, reduced, remainder)]
    }

    /// `a * b + addend` modulo 2¹²⁸, with the high limbs first.
    fn multiply_add_limbs(&mut self, a: Scalar, b: Scalar, addend: [Scalar; 2]) -> [Scalar; 2] {
        let [a, b] = [a, b].map(|x| self.zero_extend(x, 128));
        let product = self.binary(Mul, a, b);
        let addend = self.join(128, &[addend[1], addend[0]]);
        let sum = self.binary(Add, product, addend);
        let limbs = self.limbs(sum);
        [limbs[1], limbs[0]]
    }

    /// The dividend leaves its register at the top as the quotient enters at the bottom.
    fn divide_bit_by_bit(&mut self, dividend: Scalar, divisor: Scalar) -> [Scalar; 2] {
        let bits = dividend.bits;
        // The quotient has no more bits than the dividend has beyond the divisor, and one.
        let [above_divisor, above_dividend] = [divisor, dividend].map(|x| {
            let zeros = self.leading_zeros(x);
            self.any_resize(zeros, 32)
        });
        let excess = self.binary(BinOp::Sub, above_divisor, above_dividend);
        let excess = self.binary_with(BinOp::SMax, excess, 0);
        let skipped = self.binary(BinOp::Sub, excess.constant_like((bits - 1).into()), excess);
        let unread = self.shift(BinOp::Shl, dividend, skipped);
        let read = self.shift(BinOp::LShr, dividend, excess);
        let start = [
            unread,
            self.binary_with(BinOp::LShr, read, 1),
            self.binary_with(BinOp::Add, excess, 1),
        ];
        let [quotient, remainder, _] = self.do_while(start, |builder, [shared, partial, left]| {
            let next_bit = builder.binary_with(BinOp::LShr, shared, (bits - 1).into());
            let partial = builder.binary_with(BinOp::Shl, partial, 1);
            let partial = builder.binary(BinOp::Or, partial, next_bit);
            let fits = builder.compare(IntPredicate::Uge, partial, divisor);
            let reduced = builder.binary(BinOp::Sub, partial, divisor);
            let partial = builder.select(fits, reduced, partial);
            let shared = builder.binary_with(BinOp::Shl, shared, 1);
            let digit = builder.zero_extend(fits, bits);
            let shared = builder.binary(BinOp::Or, shared, digit);
            let left = builder.binary_with(BinOp::Add, left, -1);
            ([shared, partial, left], builder.compare_with(IntPredicate::Ne, left, 0))
        });
        [quotient, remainder]
    }
}
