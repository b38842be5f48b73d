//! Integer constants, and what the operators make of them.

use crate::{BinOp, IntPredicate};

/// An integer of 1 to 128 bits, with no sign of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Int {
    bits: u128,
    width: u16,
}

impl Int {
    pub const MAX_WIDTH: u16 = 128;

    /// The low `width` bits of `bits`.
    #[inline]
    pub fn new(width: u16, bits: u128) -> Int {
        Int { bits: bits & (u128::MAX >> (Self::MAX_WIDTH - width)), width }
    }

    #[inline]
    pub fn from_signed(width: u16, value: i128) -> Int {
        Int::new(width, value as u128)
    }

    pub fn smallest_signed(width: u16) -> Int {
        Int::new(width, 1 << (width - 1))
    }

    pub fn width(self) -> u16 {
        self.width
    }

    pub fn unsigned(self) -> u128 {
        self.bits
    }

    #[inline]
    pub fn signed(self) -> i128 {
        let unused = Self::MAX_WIDTH - self.width;
        (self.bits << unused) as i128 >> unused
    }
}

impl BinOp {
    /// The wrapped result; `None` where it is undefined, or poison whatever the flags.
    pub fn fold(self, a: Int, b: Int) -> Option<Int> {
        let x = a.bits;
        let y = b.bits;
        let overflows = a == Int::smallest_signed(a.width) && b.signed() == -1;
        let bits = match self {
            BinOp::Add => x.wrapping_add(y),
            BinOp::Sub => x.wrapping_sub(y),
            BinOp::Mul => x.wrapping_mul(y),
            BinOp::UDiv => x.checked_div(y)?,
            BinOp::URem => x.checked_rem(y)?,
            BinOp::SDiv | BinOp::SRem if overflows => return None,
            BinOp::SDiv => a.signed().checked_div(b.signed())? as u128,
            BinOp::SRem => a.signed().checked_rem(b.signed())? as u128,
            _ if self.is_shift() && y >= a.width.into() => return None,
            BinOp::Shl => x << y,
            BinOp::LShr => x >> y,
            BinOp::AShr => (a.signed() >> y) as u128,
            BinOp::And => x & y,
            BinOp::Or => x | y,
            BinOp::Xor => x ^ y,
            _ if self.picks_first_if()?.holds(a, b) => x,
            _ => y,
        };
        Some(Int::new(a.width, bits))
    }

    /// For a minimum or a maximum, the comparison under which it is its first operand.
    pub fn picks_first_if(self) -> Option<IntPredicate> {
        match self {
            BinOp::SMin => Some(IntPredicate::Slt),
            BinOp::SMax => Some(IntPredicate::Sgt),
            BinOp::UMin => Some(IntPredicate::Ult),
            BinOp::UMax => Some(IntPredicate::Ugt),
            _ => None,
        }
    }
}

impl IntPredicate {
    pub fn holds(self, a: Int, b: Int) -> bool {
        let order =
            if self.is_signed() { a.signed().cmp(&b.signed()) } else { a.bits.cmp(&b.bits) };
        match self.unsigned() {
            IntPredicate::Eq => order.is_eq(),
            IntPredicate::Ne => order.is_ne(),
            IntPredicate::Ult => order.is_lt(),
            IntPredicate::Ule => order.is_le(),
            IntPredicate::Ugt => order.is_gt(),
            _ => order.is_ge(),
        }
    }
}
