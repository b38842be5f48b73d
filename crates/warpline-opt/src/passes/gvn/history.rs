//! Finds the earlier accesses that cover the bytes of a later one.

use rustc_hash::FxHashMap;
use warpline_ir::{DataFlowGraph, DomTree, Function, InstId};

use crate::analysis::{Anchor, MemoryLocation};

/// Accesses are filed by the granules that they touch, of 16 bytes each.
const GRANULE_LOG2: u32 = 4;
/// Of a large fill, only so many are.
const MAX_GRANULES: usize = 32;
/// How many accesses to one granule are looked at.
const MAX_STEPS: usize = 24;

/// For accesses that are added in the dominator tree's preorder.
pub(super) struct History<'a> {
    function: &'a Function,
    dominators: &'a DomTree,
    newest: FxHashMap<(Anchor, i64), Option<u32>>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    id: InstId,
    previous: Option<u32>,
    start: i64,
    size: u64,
}

#[derive(Default)]
pub(super) struct Earlier {
    /// The nearest, and where the later access starts in it.
    pub(super) dominating: Option<(InstId, u64)>,
    /// A nearer one does not dominate.
    pub(super) is_on_some_path: bool,
}

impl<'a> History<'a> {
    pub(super) fn new(function: &'a Function, dominators: &'a DomTree) -> History<'a> {
        let capacity = function.inst_count() / 4;
        let newest = FxHashMap::with_capacity_and_hasher(capacity, Default::default());
        History { function, dominators, newest, entries: Vec::with_capacity(capacity) }
    }

    /// Adds an access, and gives those before it.
    #[inline]
    pub(super) fn add(&mut self, dfg: &DataFlowGraph, id: InstId, at: &MemoryLocation) -> Earlier {
        let (anchor, start) = at.start(dfg);
        let entry = Entry { id, previous: None, start, size: at.size };
        if at.size == MemoryLocation::UNBOUNDED {
            return Earlier::default();
        }
        let first = start >> GRANULE_LOG2;
        let last = start.saturating_add_unsigned(at.size.saturating_sub(1)) >> GRANULE_LOG2;
        for granule in (first + 1..last + 1).take(MAX_GRANULES) {
            self.file((anchor, granule), entry);
        }
        self.file((anchor, first), entry)
    }

    #[inline]
    fn file(&mut self, key: (Anchor, i64), new: Entry) -> Earlier {
        let block = self.function.block_of(new.id);
        let newest = self.newest.entry(key).or_default();
        let mut earlier = Earlier::default();
        // What fails to dominate this block dominates no later one, and is dropped.
        while let Some(old) = newest.map(|index| &self.entries[index as usize])
            && !self.dominators.dominates(self.function.block_of(old.id), block)
        {
            earlier.is_on_some_path |= old.offset_of(&new) == Some(0);
            *newest = old.previous;
        }
        let entry = |index: Option<u32>| Some(&self.entries[index? as usize]);
        let chain = std::iter::successors(entry(*newest), |old| entry(old.previous));
        earlier.dominating =
            chain.take(MAX_STEPS).find_map(|old| Some((old.id, old.offset_of(&new)?)));
        let previous = newest.replace(self.entries.len() as u32);
        self.entries.push(Entry { previous, ..new });
        earlier
    }
}

impl Entry {
    /// `None` unless this covers all of `later`.
    fn offset_of(&self, later: &Entry) -> Option<u64> {
        let offset = later.start.wrapping_sub(self.start) as u64;
        (offset <= self.size && later.size <= self.size - offset).then_some(offset)
    }
}
