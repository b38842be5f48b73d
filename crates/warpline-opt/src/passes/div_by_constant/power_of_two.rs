//! Divides by a value that is always a power of two, as the stride of a tree or a butterfly is.
//!
//! The divisor may also be zero or poison, for then the division was undefined.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, FactsId, Function, Intrinsic, Op, Value};

use crate::utils::Cursor;

/// How many values are followed back from a divisor.
const MAX_VALUES: usize = 16;

/// Whether a divisor that is no constant has at most one bit set.
pub(super) fn is_varying_power(function: &Function, divisor: Value) -> bool {
    if divisor.is_const() || !matches!(function.type_of(divisor).int_bits(), Some(2..=64)) {
        return false;
    }
    let mut assumed = SmallVec::<[Value; MAX_VALUES]>::from_slice(&[divisor]);
    let mut next = 0;
    while let Some(&value) = assumed.get(next) {
        let sources: &[Value] = match function.op_of(value) {
            None if function.int(value).is_some_and(|n| n.unsigned().count_ones() <= 1) => &[],
            Some(Op::Phi(inputs)) => function.list(inputs),
            Some(Op::Binary(BinOp::Shl | BinOp::LShr, x, _))
            | Some(Op::Cast(CastOp::ZExt | CastOp::Trunc, x)) => &[x],
            Some(Op::Binary(BinOp::Mul | BinOp::UDiv, a, b) | Op::Select(_, a, b)) => &[a, b],
            Some(Op::Binary(op, a, b)) if op.picks_first_if().is_some() => &[a, b],
            _ => return false,
        };
        for &source in sources {
            if !assumed.contains(&source) {
                if assumed.len() == MAX_VALUES {
                    return false;
                }
                assumed.push(source);
            }
        }
        next += 1;
    }
    true
}

/// `may_be_negative` is of the dividend and of the divisor.
pub(super) fn divide(
    cursor: &mut Cursor,
    op: BinOp,
    [dividend, divisor]: [Value; 2],
    may_be_negative: [bool; 2],
) -> Value {
    let ty = cursor.editor.type_of(divisor);
    let top = i128::from(cursor.editor.types.bits_of(ty)) - 1;
    let mask = cursor.binary_with(BinOp::Add, divisor, -1);
    let logarithm = |cursor: &mut Cursor| {
        let args = cursor.editor.add_list(&[mask]);
        cursor.add(Op::Intrinsic { intrinsic: Intrinsic::Ctpop, facts: FactsId::NONE, args }, ty)
    };
    let is_quotient = matches!(op, BinOp::UDiv | BinOp::SDiv);
    if matches!(op, BinOp::UDiv | BinOp::URem) || !may_be_negative[0] {
        if !is_quotient {
            return cursor.binary(BinOp::And, dividend, mask);
        }
        let shift = logarithm(cursor);
        return cursor.binary(BinOp::LShr, dividend, shift);
    }

    // A negative dividend is biased, to round towards zero.
    let sign = cursor.binary_with(BinOp::AShr, dividend, top);
    let bias = cursor.binary(BinOp::And, sign, mask);
    let biased = cursor.binary(BinOp::Add, dividend, bias);
    if !is_quotient {
        let low = cursor.binary(BinOp::And, biased, mask);
        return cursor.binary(BinOp::Sub, low, bias);
    }
    let shift = logarithm(cursor);
    let quotient = cursor.binary(BinOp::AShr, biased, shift);
    if !may_be_negative[1] {
        return quotient;
    }
    // The highest power reads as a negative number.
    let flip = cursor.binary_with(BinOp::AShr, divisor, top);
    let flipped = cursor.binary(BinOp::Xor, quotient, flip);
    cursor.binary(BinOp::Sub, flipped, flip)
}
