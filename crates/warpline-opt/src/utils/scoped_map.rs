//! Finds earlier instructions that dominate the one at hand.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use warpline_ir::{BlockId, DomTree};

const NONE: u32 = u32::MAX;

/// For blocks that are visited in the dominator tree's preorder. An entry that fails to dominate
/// one block can then dominate no later one, so it is dropped when it is met.
pub(crate) struct ScopedMap<'a, K, V> {
    dominators: &'a DomTree,
    newest: FxHashMap<K, u32>,
    /// Each with its block, and the entry that it hides.
    entries: Vec<(V, BlockId, u32)>,
}

impl<'a, K: Hash + Eq, V: Copy> ScopedMap<'a, K, V> {
    pub(crate) fn new(dominators: &'a DomTree, capacity: usize) -> Self {
        let newest = FxHashMap::with_capacity_and_hasher(capacity, Default::default());
        ScopedMap { dominators, newest, entries: Vec::with_capacity(capacity) }
    }

    fn trim(dominators: &DomTree, entries: &[(V, BlockId, u32)], newest: &mut u32, block: BlockId) {
        while let Some(&(_, home, hidden)) = entries.get(*newest as usize)
            && !dominators.dominates(home, block)
        {
            *newest = hidden;
        }
    }

    /// The entries that dominate `block`, nearest first.
    pub(crate) fn all(
        &mut self,
        key: &K,
        block: BlockId,
    ) -> impl Iterator<Item = V> + use<'_, K, V> {
        let newest = self.newest.get_mut(key).map_or(NONE, |newest| {
            Self::trim(self.dominators, &self.entries, newest, block);
            *newest
        });
        let entries = &self.entries;
        std::iter::successors(entries.get(newest as usize), |entry| entries.get(entry.2 as usize))
            .map(|entry| entry.0)
    }

    pub(crate) fn nearest(&mut self, key: &K, block: BlockId) -> Option<V> {
        self.all(key, block).next()
    }

    /// Adds an entry, and gives the nearest before it.
    pub(crate) fn insert(&mut self, key: K, block: BlockId, value: V) -> Option<V> {
        self.enter(key, block, value, true)
    }

    /// Gives the nearest entry, or else adds one.
    pub(crate) fn nearest_or_insert(&mut self, key: K, block: BlockId, value: V) -> Option<V> {
        self.enter(key, block, value, false)
    }

    fn enter(&mut self, key: K, block: BlockId, value: V, may_hide: bool) -> Option<V> {
        let newest = self.newest.entry(key).or_insert(NONE);
        Self::trim(self.dominators, &self.entries, newest, block);
        let nearest = self.entries.get(*newest as usize).map(|entry| entry.0);
        if may_hide || nearest.is_none() {
            self.entries.push((value, block, *newest));
            *newest = self.entries.len() as u32 - 1;
        }
        nearest
    }
}
