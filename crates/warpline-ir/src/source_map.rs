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
    /// Where it starts in the front end's source.
    pub definition: Option<SourceLine>,
    /// As far as the last instruction that has a debug location.
    pub(crate) locations: Vec<Option<DebugLocation>>,
    /// The calls that the front end has inlined.
    pub(crate) call_sites: Table<usize, DebugLocation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DebugLocation {
    pub(crate) line: SourceLine,
    /// A position in [`SourceMap::call_sites`].
    pub(crate) inlined_at: Option<u32>,
}

/// A place in the front end's source, as a debug location gives it. Line 0 is no line in particular.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: Name,
    pub line: u32,
    pub column: u32,
    /// The symbol of the function that holds it, or else its plain name.
    pub function: Option<Name>,
}

impl SourceMap {
    pub fn has_lines(&self) -> bool {
        !self.locations.is_empty()
    }

    /// If the front end inlined the instruction, this is in the callee.
    pub fn line(&self, origin: Origin) -> Option<&SourceLine> {
        Some(&self.location(origin)?.line)
    }

    /// The calls through which the front end inlined an instruction, from the innermost out.
    pub fn inlined_at(&self, origin: Origin) -> impl Iterator<Item = &SourceLine> {
        let caller =
            |location: &&DebugLocation| Some(&self.call_sites[location.inlined_at? as usize]);
        std::iter::successors(self.location(origin), caller).skip(1).map(|call| &call.line)
    }

    fn location(&self, origin: Origin) -> Option<&DebugLocation> {
        self.locations.get(origin.index())?.as_ref()
    }

    /// For an origin that is no earlier than any before.
    pub(crate) fn set_location(&mut self, origin: Origin, location: DebugLocation) {
        self.locations.resize(origin.index(), None);
        self.locations.push(Some(location));
    }
}

/// What the source calls values and blocks; `None` where it only numbers them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LocalNames {
    pub values: Table<Origin, Option<Name>>,
    pub labels: Vec<Option<Name>>,
}
