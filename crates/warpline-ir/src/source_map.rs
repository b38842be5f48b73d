//! Where a function's parts stand in its text, and what they are called there. This is kept
//! beside the function, so that moving or renaming things leaves the function equal.

use crate::{Name, Origin, Table};

/// A range of bytes in the text that was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceMap {
    /// The function's name in its `define`.
    pub name: Span,
    /// A parameter's name, or a whole instruction from its result's name on.
    pub insts: Table<Origin, Span>,
    /// By [`Block::label`](crate::Block::label); empty for a block without one.
    pub labels: Vec<Span>,
}

/// What the source calls values and blocks; `None` where it only numbers them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LocalNames {
    pub values: Table<Origin, Option<Name>>,
    pub labels: Vec<Option<Name>>,
}
