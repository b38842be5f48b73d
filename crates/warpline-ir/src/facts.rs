//! What is promised of an instruction, beyond what its flags can say.

use crate::{Align, Int, TbaaTag};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FactsId(pub(crate) u16);

impl FactsId {
    pub const NONE: FactsId = FactsId(0);
}

/// What metadata and attributes promise of one instruction. Forgetting any of it is sound.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// Outside it the result is poison.
    pub range: Option<Range>,
    /// Of a load: a null pointer is poison.
    pub nonnull: bool,
    /// Of a load: it is undefined behaviour if the result is `undef` or poison.
    pub noundef: bool,
    /// Of a load: so many bytes can be read at the pointer that it gives.
    pub dereferenceable: u64,
    /// The memory read holds the same value whenever it can be read at all.
    pub invariant: bool,
    /// The alignments of the destination and the source of `memcpy`, `memmove` or `memset`.
    pub aligns: [Align; 2],
    /// The scopes that the access belongs to, and those it does not overlap; both sorted. They
    /// relate accesses within one iteration of any loop, and only [some](AliasScope::spans_loops)
    /// across a back edge.
    pub scopes: Box<[AliasScope]>,
    pub disjoint_scopes: Box<[AliasScope]>,
    /// Of a load or a store.
    pub tbaa: Option<TbaaTag>,
    /// Of a terminator, about each loop that it is the latch of.
    pub loop_hints: LoopHints,
}

/// What `!llvm.loop` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopHints {
    pub unroll: Unroll,
    /// Unrolling must not add a loop for the iterations that remain.
    pub no_runtime_unroll: bool,
    /// It is undefined behaviour if the loop runs for ever and nothing outside can tell.
    pub must_progress: bool,
}

/// The forms of `#pragma unroll`. Where a loop has several, the greatest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unroll {
    #[default]
    Unspecified,
    /// Fully if the trip count is known, and otherwise in part.
    Enable,
    /// Fully or not at all.
    Full,
    /// By a factor of two or more.
    Count(u32),
    Disable,
}

/// Both parts are numbered within the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AliasScope {
    pub domain: u32,
    pub scope: u32,
    /// It holds across back edges too, for it stems from a call that is in no cycle.
    pub spans_loops: bool,
}

/// The integers from `start` up to but excluding `end`, wrapping around if need be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub start: Int,
    pub end: Int,
}

impl Range {
    /// `None` where the two ends are equal, or of different widths.
    pub fn new(start: Int, end: Int) -> Option<Range> {
        (start != end && start.width() == end.width()).then_some(Range { start, end })
    }

    pub fn contains(self, value: Int) -> bool {
        self.distance_to(value) < self.distance_to(self.end)
    }

    pub fn includes(self, other: Range) -> bool {
        let end = self.distance_to(other.end);
        self.distance_to(other.start) < end && end <= self.distance_to(self.end)
    }

    fn distance_to(self, value: Int) -> u128 {
        Int::new(value.width(), value.unsigned().wrapping_sub(self.start.unsigned())).unsigned()
    }
}
