//! What an instruction uses: four bytes that name another instruction or a constant.

use std::fmt;

use crate::{ConstId, Id, InstId};

/// The result of an instruction, or a constant.
///
/// Instructions sort in program order and before all constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    const CONSTANT: u32 = 1 << 31;
    /// Passes for a constant, but is in no pool.
    pub const PADDING: Value = Value(u32::MAX);

    #[inline]
    pub fn as_inst(self) -> Option<InstId> {
        (!self.is_const()).then(|| Id::new(self.0 as usize))
    }

    #[inline]
    pub fn as_const(self) -> Option<ConstId> {
        self.is_const().then(|| Id::new((self.0 & !Self::CONSTANT) as usize))
    }

    #[inline]
    pub fn is_const(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// Where a table of `count` instructions and one spare entry has this value's. Sending all
    /// constants to the spare one saves a branch that cannot be foreseen.
    #[inline(always)]
    pub fn index_or_spare(self, count: usize) -> usize {
        (self.0 as usize).min(count)
    }

    /// Whether it is an instruction with a higher number. Read as signed, constants are negative.
    #[inline(always)]
    pub fn is_after(self, id: InstId) -> bool {
        self.0 as i32 > id.index() as i32
    }

    /// Of two values the instruction, or the later instruction.
    #[inline(always)]
    pub(crate) fn or_later(self, other: Value) -> Value {
        Value((self.0 as i32).max(other.0 as i32) as u32)
    }

    /// A number that sorts as the value does.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn from_bits(bits: u32) -> Value {
        Value(bits)
    }
}

impl From<InstId> for Value {
    #[inline]
    fn from(id: InstId) -> Value {
        Value(id.index() as u32)
    }
}

impl From<ConstId> for Value {
    #[inline]
    fn from(id: ConstId) -> Value {
        Value(id.index() as u32 | Value::CONSTANT)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_const() { 'c' } else { 'v' }, self.0 & !Self::CONSTANT)
    }
}
