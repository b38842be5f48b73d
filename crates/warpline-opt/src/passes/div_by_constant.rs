//! Turns a division by a constant into a multiplication (Granlund and Montgomery, 1994), for a GPU
//! has no divider. A divisor that varies, but is always a [`power_of_two`], needs only a shift.
//!
//! ```text
//! %q = udiv i32 %x, 5    =>    %h = the high half of %x * 0xCCCCCCCD
//!                              %q = lshr i32 %h, 2
//! ```
//!
//! No new instruction has a flag, so the result is poison only if the dividend is. Most sequences use
//! the dividend more than once, so it is frozen if it may be `undef`.

mod power_of_two;

use warpline_ir::{
    BinOp, CastOp, Editor, Extension, Flags, Function, Inst, InstId, Lane, Op, Type, Value,
};

use crate::analysis::ValueRange;
use crate::utils::{Cursor, Freezer};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    let mut freezer = Freezer::default();
    for (id, inst) in function.insts() {
        let Op::Binary(op, dividend, divisor) = inst.op else { continue };
        if !op.is_integer_division() {
            continue;
        }
        if let Some(division) = Division::of(function, cx, inst) {
            cx.remark(id, Remark::Rewrote("the division is now done more cheaply"));
            let dividend = freezer.freeze(&mut editor, dividend);
            division.expand(&mut editor, id, dividend);
        } else if power_of_two::is_varying_power(function, divisor) {
            cx.remark(id, Remark::Rewrote("the divisor is always a power of two"));
            let operands = [dividend, divisor];
            let signs = operands.map(|x| !cx.ranges().of(function, x).is_non_negative());
            let operands = operands.map(|x| freezer.freeze(&mut editor, x));
            let result =
                power_of_two::divide(&mut Cursor::before(&mut editor, id), op, operands, signs);
            editor.replace(id, result);
        }
    }
    editor.finish()
}

struct Division {
    divisor: i128,
    extension: Extension,
    is_remainder: bool,
    is_exact: bool,
    /// The type to compute in: 32 bits if the operands fit.
    working_type: Type,
    /// Of an unsigned dividend.
    largest: u64,
}

impl Division {
    fn of(function: &Function, cx: &dyn Context, inst: &Inst) -> Option<Division> {
        let Op::Binary(op, dividend, divisor) = inst.op else { return None };
        let bits = inst.ty.scalar().int_bits().filter(|&bits| bits <= 64)?;
        let constant = function.every_lane(divisor);
        let (extension, divisor) = match op {
            BinOp::UDiv | BinOp::URem => {
                (Extension::Zero, function.int(constant)?.unsigned() as i128)
            }
            _ => (Extension::Sign, function.int(constant)?.signed()),
        };
        if divisor.abs() <= 1 {
            return None;
        }
        let range = match inst.ty.lane_count() {
            Some(_) => ValueRange::any(bits),
            None => cx.ranges().of(function, dividend),
        };
        let is_narrow =
            bits <= 32 || range.divides_in_32_bits(cx.ranges().of(function, constant), extension);
        Some(Division {
            divisor,
            extension,
            is_remainder: matches!(op, BinOp::URem | BinOp::SRem),
            is_exact: inst.flags.contains(Flags::EXACT),
            working_type: inst.ty.with_lane(Lane::Int(if is_narrow { 32 } else { 64 })),
            largest: if range.is_non_negative() {
                range.max as u64
            } else {
                u64::MAX >> (64 - bits)
            },
        })
    }

    fn expand(&self, editor: &mut Editor, id: InstId, dividend: Value) {
        let ty = editor[id].ty;
        let mut cursor = Cursor::before(editor, id);
        let x = cursor.resize(dividend, self.working_type, self.extension);
        let mut result = self.quotient(&mut cursor, x);
        if self.is_remainder {
            let negated = cursor.binary_with(BinOp::Mul, result, -self.divisor);
            result = cursor.binary(BinOp::Add, negated, x);
        }
        let result = cursor.resize(result, ty, self.extension);
        editor.replace(id, result);
    }

    fn quotient(&self, cursor: &mut Cursor, x: Value) -> Value {
        let shift =
            (self.divisor > 0 && self.divisor.count_ones() == 1).then(|| self.divisor.ilog2());
        match (self.extension, shift) {
            (Extension::Zero, Some(shift)) => cursor.binary_with(BinOp::LShr, x, shift.into()),
            (Extension::Zero, None) => {
                unsigned_quotient(cursor, x, self.divisor as u128, self.largest)
            }
            (Extension::Sign, Some(shift)) if self.is_exact => {
                cursor.binary_with(BinOp::AShr, x, shift.into())
            }
            (Extension::Sign, _) => signed_quotient(cursor, x, self.divisor),
        }
    }
}

fn width(cursor: &Cursor, x: Value) -> u32 {
    cursor.editor.types.bits_of(cursor.editor.type_of(x).scalar())
}

fn multiply_high(cursor: &mut Cursor, x: Value, factor: i128, extension: Extension) -> Value {
    let ty = cursor.editor.type_of(x);
    let bits = width(cursor, x);
    let double = ty.with_lane(Lane::Int(2 * bits as u16));
    let x = cursor.resize(x, double, extension);
    let factor = cursor.editor.add_int(double, factor);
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
    let bits = width(cursor, x);
    let magnitude = divisor.unsigned_abs();
    let quotient = if magnitude.is_power_of_two() {
        // One copy of the sign is at the top already.
        let sign =
            if magnitude == 2 { x } else { cursor.binary_with(BinOp::AShr, x, (bits - 1).into()) };
        let bias = cursor.binary_with(BinOp::LShr, sign, (bits - magnitude.ilog2()).into());
        let biased = cursor.binary(BinOp::Add, x, bias);
        cursor.binary_with(BinOp::AShr, biased, magnitude.ilog2().into())
    } else {
        // The error may reach the bound for the one dividend beyond these, since that is negative.
        let (factor, shift) = reciprocal(magnitude, bits, (1 << (bits - 1)) - 1)
            .expect("the sign leaves a bit to spare");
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
            for largest in [100, 128, 255] {
                let Some((factor, shift)) = reciprocal(divisor, 8, largest) else { continue };
                assert!(factor < 256);
                assert!(
                    (0..=largest.into()).all(|x: u128| (x * factor) >> (8 + shift) == x / divisor)
                );
            }
        }
    }

    #[test]
    fn reciprocals_divide_every_signed_dividend() {
        for divisor in (3..128u32).filter(|n| !n.is_power_of_two()) {
            let (factor, shift) = reciprocal(divisor.into(), 8, 127).unwrap();
            for x in -128..128 {
                let floor = (x * factor as i32) >> (8 + shift);
                assert_eq!(floor + i32::from(x < 0), x / divisor as i32, "{x} / {divisor}");
            }
        }
    }
}
