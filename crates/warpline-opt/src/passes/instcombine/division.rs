//! A GPU has no divider. Division is made unsigned and narrow where ranges allow, and by a
//! constant it becomes a multiplication (Granlund and Montgomery, 1994).

use warpline_ir::{BinOp, CastOp, ConstKind, Extension, Flags, InstId, Lane, Op, Type, Value};

use super::{Combiner, Simpler};
use crate::rewrite::Cursor;

const MOST_LANES: u16 = 32;

impl Combiner<'_> {
    pub(super) fn division(
        &mut self,
        id: InstId,
        op: BinOp,
        a: Value,
        b: Value,
    ) -> Option<Simpler> {
        if let Type::Vector(lane @ Lane::Int(32 | 64), count @ ..=MOST_LANES) = self.editor[id].ty {
            return b.is_const().then(|| self.lane_by_lane(id, op, [a, b], lane, count).into());
        }
        let (ty, of_a, of_b) = (self.editor[id].ty, self.bound(a)?, self.bound(b)?);
        let (bits, is_remainder) = (ty.int_bits()?, matches!(op, BinOp::URem | BinOp::SRem));
        let unsigned = if is_remainder { BinOp::URem } else { BinOp::UDiv };
        if op != unsigned && of_a.is_non_negative() && of_b.is_non_negative() {
            return Some(Simpler::Op(Op::Binary(unsigned, a, b), self.editor[id].flags));
        }
        let divisor = self
            .editor
            .int(b)
            .map(|int| if op == unsigned { int.unsigned() as i128 } else { int.signed() });
        if let Some(power) = divisor.filter(|&n| op == unsigned && n.count_ones() == 1) {
            let (op, operand) = if is_remainder {
                (BinOp::And, power - 1)
            } else {
                (BinOp::LShr, power.ilog2().into())
            };
            return Some(Op::Binary(op, a, self.editor.add_int(ty, operand)).into());
        }
        let extension = if op == unsigned { Extension::Zero } else { Extension::Sign };
        let fits = match extension {
            Extension::Zero => of_a.fits_unsigned(32) && of_b.fits_unsigned(32),
            // The smallest number over -1 overflows only in the narrow type.
            Extension::Sign => {
                of_a.fits_signed(32)
                    && of_b.fits_signed(32)
                    && (of_a.min > i32::MIN.into() || of_b.min >= 0)
            }
        };
        let narrow = if bits <= 32 || fits { Type::I32 } else { Type::I64 };
        let divisor = divisor.filter(|n| n.abs() > 1);
        if divisor.is_none() && !(bits > 32 && fits) {
            return None;
        }
        let is_exact = self.editor[id].flags.contains(Flags::EXACT);
        let mut cursor = self.before(id);
        let [a, b] = [a, b].map(|x| cursor.resize(x, narrow, extension));
        let result = match divisor {
            None => cursor.binary(op, a, b),
            Some(divisor) => {
                let largest =
                    if of_a.is_non_negative() { of_a.max as u64 } else { u64::MAX >> (64 - bits) };
                let quotient = match extension {
                    Extension::Zero => unsigned_quotient(&mut cursor, a, divisor as u128, largest),
                    Extension::Sign if is_exact && divisor.count_ones() == 1 => {
                        cursor.binary_with(BinOp::AShr, a, divisor.ilog2().into())
                    }
                    Extension::Sign => signed_quotient(&mut cursor, a, divisor),
                };
                match is_remainder {
                    true => {
                        let negated = cursor.binary_with(BinOp::Mul, quotient, -divisor);
                        cursor.binary(BinOp::Add, negated, a)
                    }
                    false => quotient,
                }
            }
        };
        Some(cursor.resize(result, ty, extension).into())
    }

    /// Lanes this wide have a register each, so taking them apart is free.
    fn lane_by_lane(
        &mut self,
        id: InstId,
        op: BinOp,
        operands: [Value; 2],
        lane: Lane,
        count: u16,
    ) -> Value {
        let ty = self.editor[id].ty;
        let mut vector = self.editor.add_constant(ty, ConstKind::Poison);
        for index in 0..count {
            let index = self.editor.add_int(Type::I32, index.into());
            let [a, b] = operands.map(|whole| {
                self.add_simplified(id, Op::ExtractElement(whole, index), lane.into())
            });
            let result = self.add_simplified(id, Op::Binary(op, a, b), lane.into());
            vector = self.before(id).add(Op::InsertElement(vector, result, index), ty);
        }
        vector
    }
}

fn width(cursor: &Cursor, x: Value) -> u32 {
    cursor.editor.types.bits_of(cursor.editor.type_of(x))
}

fn multiply_high(cursor: &mut Cursor, x: Value, factor: i128, extension: Extension) -> Value {
    let (ty, bits) = (cursor.editor.type_of(x), width(cursor, x));
    let double = Type::Int(2 * bits as u16);
    let (x, factor) = (cursor.resize(x, double, extension), cursor.editor.add_int(double, factor));
    let product = cursor.binary(BinOp::Mul, x, factor);
    let high = cursor.binary_with(BinOp::LShr, product, bits.into());
    cursor.cast(CastOp::Trunc, high, ty)
}

/// The least `shift` and its `factor` for which `x * factor >> (bits + shift)` is `x / divisor` for
/// all `x` up to `largest`, if that factor fits in `bits` bits.
fn reciprocal(divisor: u128, bits: u32, largest: u64) -> Option<(u128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let power = 1u128 << (bits + shift);
        let factor = power.div_ceil(divisor);
        ((factor * divisor - power) * u128::from(largest) < power).then_some((factor, shift))
    })
}

/// The divisor is no power of two.
fn unsigned_quotient(cursor: &mut Cursor, x: Value, divisor: u128, largest: u64) -> Value {
    let bits = width(cursor, x);
    for twos in [0, divisor.trailing_zeros()] {
        if let Some((factor, shift)) = reciprocal(divisor >> twos, bits, largest >> twos) {
            let x = cursor.binary_with(BinOp::LShr, x, twos.into());
            let high = multiply_high(cursor, x, factor as i128, Extension::Zero);
            return cursor.binary_with(BinOp::LShr, high, shift.into());
        }
    }
    // The factor has one bit too many, whose share is `x` itself; the sum is halved as it is made.
    let shift = divisor.ilog2();
    let factor = (((2 << shift) - divisor) << bits) / divisor + 1;
    let high = multiply_high(cursor, x, factor as i128, Extension::Zero);
    let excess = cursor.binary(BinOp::Sub, x, high);
    let half = cursor.binary_with(BinOp::LShr, excess, 1);
    let mean = cursor.binary(BinOp::Add, half, high);
    cursor.binary_with(BinOp::LShr, mean, shift.into())
}

fn signed_quotient(cursor: &mut Cursor, x: Value, divisor: i128) -> Value {
    let (bits, magnitude) = (width(cursor, x), divisor.unsigned_abs());
    let quotient = if magnitude.is_power_of_two() {
        let sign = cursor.binary_with(BinOp::AShr, x, (bits - 1).into());
        let bias = cursor.binary_with(BinOp::LShr, sign, (bits - magnitude.ilog2()).into());
        let biased = cursor.binary(BinOp::Add, x, bias);
        cursor.binary_with(BinOp::AShr, biased, magnitude.ilog2().into())
    } else {
        let (factor, shift) =
            reciprocal(magnitude, bits, 1 << (bits - 1)).expect("the sign leaves a bit to spare");
        // A factor with its top bit set reads as 2^bits less than it is.
        let wraps = factor >> (bits - 1) == 1;
        let mut high =
            multiply_high(cursor, x, factor as i128 - (i128::from(wraps) << bits), Extension::Sign);
        if wraps {
            high = cursor.binary(BinOp::Add, high, x);
        }
        let floor = cursor.binary_with(BinOp::AShr, high, shift.into());
        let is_negative = cursor.binary_with(BinOp::LShr, high, (bits - 1).into());
        cursor.binary(BinOp::Add, floor, is_negative)
    };
    let zero = cursor.editor.add_int(cursor.editor.type_of(x), 0);
    if divisor < 0 { cursor.binary(BinOp::Sub, zero, quotient) } else { quotient }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_divide_every_dividend() {
        for divisor in (3..256u128).filter(|n| !n.is_power_of_two()) {
            assert!(reciprocal(divisor, 8, 128).is_some(), "{divisor} has a signed reciprocal");
            for largest in [100, 128, 255] {
                let Some((factor, shift)) = reciprocal(divisor, 8, largest) else { continue };
                assert!(factor < 256);
                assert!(
                    (0..=largest.into()).all(|x: u128| (x * factor) >> (8 + shift) == x / divisor)
                );
            }
        }
    }
}
