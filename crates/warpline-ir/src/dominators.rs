//! The dominator tree, by iteration over reverse post-order (Cooper, Harvey and Kennedy).

use crate::{BlockId, Cfg, Function, InstId, Table, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DomTree {
    /// The entry is its own parent.
    parents: Table<BlockId, BlockId>,
    /// The blocks that a block dominates are a run of `preorder`, which starts with itself.
    subtrees: Table<BlockId, Subtree>,
    preorder: Vec<BlockId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Subtree {
    start: u32,
    len: u32,
}

impl DomTree {
    pub fn new(cfg: &Cfg) -> DomTree {
        let parents = immediate_dominators(cfg);
        let mut subtrees = Table::filled(cfg.block_count(), Subtree { start: 0, len: 1 });
        for block in cfg.blocks().skip(1).rev() {
            subtrees[parents[block]].len += subtrees[block].len;
        }
        let mut next_free = Table::filled(cfg.block_count(), 1);
        let mut preorder = vec![Cfg::ENTRY; cfg.block_count()];
        for block in cfg.blocks().skip(1) {
            let start = next_free[parents[block]];
            next_free[parents[block]] += subtrees[block].len;
            next_free[block] = start + 1;
            subtrees[block].start = start;
            preorder[start as usize] = block;
        }
        DomTree { parents, subtrees, preorder }
    }

    /// The immediate dominator.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        (block != Cfg::ENTRY).then(|| self.parents[block])
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let subtree = self.subtrees[a];
        self.subtrees[b].start.wrapping_sub(subtree.start) < subtree.len
    }

    /// Whether `value` is computed before `at` on every path.
    #[inline]
    pub fn is_available(&self, function: &Function, value: Value, at: InstId) -> bool {
        value.as_inst().is_none_or(|definition| {
            definition < at && self.dominates(function.block_of(definition), function.block_of(at))
        })
    }

    /// The last block that dominates both.
    pub fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        let mut ancestor = a.min(b);
        while !self.dominates(ancestor, a.max(b)) {
            ancestor = self.parents[ancestor];
        }
        ancestor
    }

    /// Each block, followed at once by all those it dominates. Siblings keep their order, so this
    /// too meets the source of a forward edge before its target.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }
}

fn immediate_dominators(cfg: &Cfg) -> Table<BlockId, BlockId> {
    let mut parents = Table::filled(cfg.block_count(), Cfg::ENTRY);
    let mut first_round = true;
    loop {
        let mut changed = false;
        for block in cfg.blocks().skip(1) {
            // Latest first: along a chain of early exits each step is then a short one.
            let known = cfg.predecessors(block).iter().rev().copied();
            let known = known.filter(|&from| !first_round || from < block);
            let parent = known.reduce(|a, b| intersect(&parents, a, b)).unwrap_or(Cfg::ENTRY);
            changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
        if !changed && !first_round {
            return parents;
        }
        first_round = false;
    }
}

fn intersect(parents: &Table<BlockId, BlockId>, mut a: BlockId, mut b: BlockId) -> BlockId {
    while a != b {
        (a, b) = (a.min(b), parents[a.max(b)]);
    }
    a
}
