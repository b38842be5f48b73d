//! Where a function's parts stand in its text, and what they are called there. This is kept
//! beside the function, so that moving or renaming things leaves the function equal.

use crate::{Id, Name, Origin, Table};

/// A range of bytes in the text that was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    #[inline]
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
    /// As far as the last instruction that has a debug location.
    pub(crate) lines: Vec<Option<SourceLine>>,
}

/// A place in the front end's source, as a debug location gives it. Line 0 is no line in particular.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: Name,
    pub line: u32,
    pub column: u32,
}

impl SourceMap {
    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    pub fn line(&self, origin: Origin) -> Option<&SourceLine> {
        self.lines.get(origin.index())?.as_ref()
    }

    /// For an origin that is no earlier than any before.
    pub(crate) fn set_line(&mut self, origin: Origin, line: SourceLine) {
        self.lines.resize(origin.index(), None);
        self.lines.push(Some(line));
    }
}

/// What the source calls values and blocks; `None` where it only numbers them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LocalNames {
    pub values: Table<Origin, Option<Name>>,
    pub labels: Vec<Option<Name>>,
}
