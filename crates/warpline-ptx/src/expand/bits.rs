//! Counting and permuting bits, and arithmetic that notices overflow.

use warpline_ir::BinOp::{self, *};
use warpline_ir::{Extension, IntPredicate};

use super::integer::sign_letter;
use super::{Builder, Scalars, op};
use crate::Requirement;
use crate::machine::Scalar;

impl Builder {
    /// `x` in 32-bit or 64-bit words, lowest first, with zeros above it.
    fn words(&mut self, x: Scalar) -> Scalars {
        let padded =
            self.zero_extend(x, if x.bits <= 32 { 32 } else { x.bits.next_multiple_of(64) });
        if padded.is_wide() { self.limbs(padded) } else { [padded].into_iter().collect() }
    }

    /// The counts are 32 bits wide.
    pub(crate) fn count_ones(&mut self, x: Scalar) -> Scalar {
        self.words(x).into_iter().fold(Scalar::immediate(32, 0), |total, word| {
            let width = word.bits;
            let count = op!(self, 32, "popc.b{width}", word);
            self.binary(Add, total, count)
        })
    }

    pub(crate) fn leading_zeros(&mut self, x: Scalar) -> Scalar {
        let words = self.words(x);
        let width = words[0].bits;
        let count =
            words[1..].iter().fold(op!(self, 32, "clz.b{width}", words[0]), |below, &word| {
                let own = op!(self, 32, "clz.b64", word);
                let is_empty = self.compare_with(IntPredicate::Eq, word, 0);
                let deeper = self.binary_with(Add, below, 64);
                self.select(is_empty, deeper, own)
            });
        self.binary_with(Add, count, i64::from(x.bits) - i64::from(width) * words.len() as i64)
    }

    pub(crate) fn trailing_zeros(&mut self, x: Scalar) -> Scalar {
        if x.bits == 32 {
            let reversed = self.reverse_bits(x);
            return self.leading_zeros(reversed);
        }
        let less = self.binary_with(Add, x, -1);
        let flipped = self.not(x);
        let below_lowest = self.binary(And, less, flipped);
        self.count_ones(below_lowest)
    }

    pub(crate) fn reverse_bits(&mut self, x: Scalar) -> Scalar {
        self.reverse(x, |builder, word| {
            let width = word.bits;
            op!(builder, width, "brev.b{width}", word)
        })
    }

    pub(crate) fn reverse_bytes(&mut self, x: Scalar) -> Scalar {
        self.reverse(x, |builder, word| {
            let halves = builder.split(word, 32).into_iter().rev();
            let halves: Scalars =
                halves.map(|half| op!(builder, 32, "prmt.b32", half, "0", "0x0123")).collect();
            builder.concatenate(&halves)
        })
    }

    fn reverse(&mut self, x: Scalar, word: impl Fn(&mut Builder, Scalar) -> Scalar) -> Scalar {
        let words: Scalars = self.words(x).into_iter().rev().map(|x| word(self, x)).collect();
        let whole = self.concatenate(&words);
        self.field(whole, whole.bits - x.bits, x.bits)
    }

    /// Shifts `high:low` by `amount` modulo their width, and keeps the half that it moves towards.
    pub(crate) fn funnel(&mut self, op: BinOp, [high, low, amount]: [Scalar; 3]) -> Scalar {
        let bits = i64::from(high.bits);
        if bits == 32 && self.try_use(Requirement::new(32, 32)) {
            let direction = if op == Shl { "l" } else { "r" };
            return op!(self, 32, "shf.{direction}.wrap.b32", low, high, amount);
        }
        let (kept, entering, back) = if op == Shl { (high, low, LShr) } else { (low, high, Shl) };
        let amount = if high.bits.is_power_of_two() {
            let amount = self.any_resize(amount, 32);
            self.binary_with(And, amount, bits - 1)
        } else {
            self.binary_with(URem, amount, bits)
        };
        let amount = self.zero_extend(amount, 32);
        let rest = self.binary(Sub, amount.constant_like(bits), amount);
        let moved = self.shift(op, kept, amount);
        let entering = self.shift(back, entering, rest);
        let both = self.binary(Or, moved, entering);
        // PTX defines a shift by a whole register to give zero.
        if matches!(bits, 16 | 32 | 64) {
            return both;
        }
        let stays = self.compare_with(IntPredicate::Eq, amount, 0);
        self.select(stays, kept, both)
    }

    pub(crate) fn absolute(&mut self, x: Scalar) -> Scalar {
        if x.is_wide() || x.bits == 1 {
            let is_negative = self.compare_with(IntPredicate::Slt, x, 0);
            return self.negate_if(is_negative, x);
        }
        let width = x.width();
        op!(self, x.bits, "abs.s{width}", self.extend_in_register(x, Extension::Sign))
    }

    /// The high half of the full product.
    pub(crate) fn multiply_high(&mut self, extension: Extension, a: Scalar, b: Scalar) -> Scalar {
        let bits = a.bits;
        let sign = sign_letter(extension);
        if matches!(bits, 16 | 32 | 64) {
            return op!(self, bits, "mul.hi.{sign}{bits}", a, b);
        }
        let [a, b] = [a, b].map(|x| self.resize(x, 2 * bits, extension));
        let product = self.binary(Mul, a, b);
        self.field(product, bits, bits)
    }

    /// The wrapped result of an add, sub, mul or shl, and whether it differs from the true one.
    pub(crate) fn overflowing(
        &mut self,
        op: BinOp,
        extension: Extension,
        a: Scalar,
        b: Scalar,
    ) -> [Scalar; 2] {
        use IntPredicate::*;
        let result = self.binary(op, a, b);
        let overflows = match (op, extension) {
            (Add, Extension::Zero) => self.compare(Ult, result, a),
            (Sub, Extension::Zero) => self.compare(Ult, a, b),
            (Add | Sub, Extension::Sign) => {
                let fell = self.compare(Slt, result, a);
                let should_fall = self.compare_with(if op == Add { Slt } else { Sgt }, b, 0);
                self.binary(Xor, fell, should_fall)
            }
            (Mul, _) => {
                let high = self.multiply_high(extension, a, b);
                let expected = match extension {
                    Extension::Zero => a.constant_like(0),
                    Extension::Sign => self.sign_fill(result),
                };
                self.compare(Ne, high, expected)
            }
            _ => {
                let back = if extension == Extension::Sign { AShr } else { LShr };
                let restored = self.binary(back, result, b);
                self.compare(Ne, restored, a)
            }
        };
        [result, overflows]
    }

    pub(crate) fn saturating(
        &mut self,
        op: BinOp,
        sign: Extension,
        a: Scalar,
        b: Scalar,
    ) -> Scalar {
        if matches!(op, Add | Sub) && (2..=16).contains(&a.bits) {
            return self.clamped(op, sign, a, b);
        }
        let [result, overflows] = self.overflowing(op, sign, a, b);
        let limit = match sign {
            Extension::Zero => a.constant_like(if op == Sub { 0 } else { -1 }),
            // A signed result that overflows lies beyond the limit on the side of `a`.
            Extension::Sign => {
                let largest = self.signed_max(a.bits);
                let side = self.sign_fill(a);
                self.binary(Xor, largest, side)
            }
        };
        self.select(overflows, limit, result)
    }

    /// A narrow sum or difference is exact in a word.
    fn clamped(&mut self, op: BinOp, sign: Extension, a: Scalar, b: Scalar) -> Scalar {
        let bits = a.bits;
        let [a, b] = [a, b].map(|x| self.resize(x, 32, sign));
        let exact = self.binary(op, a, b);
        let within = match (sign, op) {
            (Extension::Zero, Add) => self.binary_with(BinOp::SMin, exact, (1 << bits) - 1),
            (Extension::Zero, _) => self.binary_with(BinOp::SMax, exact, 0),
            (Extension::Sign, _) => {
                let capped = self.binary_with(BinOp::SMin, exact, (1 << (bits - 1)) - 1);
                self.binary_with(BinOp::SMax, capped, -1 << (bits - 1))
            }
        };
        self.any_resize(within, bits)
    }

    pub(super) fn signed_max(&mut self, bits: u16) -> Scalar {
        let ones = Scalar::immediate(bits, -1);
        if bits == 1 { ones.constant_like(0) } else { self.binary_with(LShr, ones, 1) }
    }

    fn sign_fill(&mut self, x: Scalar) -> Scalar {
        self.binary_with(AShr, x, (x.bits - 1).into())
    }
}
