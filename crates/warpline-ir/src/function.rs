//! A function with its body. It is immutable: changes go through an [`Editor`](crate::Editor).

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index};
use std::sync::Arc;

use crate::{BlockId, Cfg, DataFlowGraph, Id, IdRange, Inst, InstId, Intrinsic, Op, Table, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub(crate) dfg: DataFlowGraph,
    pub(crate) parents: Table<InstId, BlockId>,
    pub(crate) blocks: Table<BlockId, Block>,
    pub(crate) cfg: Arc<Cfg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub(crate) start: InstId,
    pub(crate) end: InstId,
    /// The block of the source that this one stems from, counted within the function.
    pub label: u32,
}

impl Function {
    pub fn cfg(&self) -> &Arc<Cfg> {
        &self.cfg
    }

    pub fn blocks(&self) -> IdRange<BlockId> {
        self.cfg.blocks()
    }

    /// All instructions, block by block.
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = (InstId, &Inst)> {
        self.insts.iter()
    }

    #[inline]
    pub fn insts_in(&self, block: BlockId) -> IdRange<InstId> {
        IdRange::new(self.blocks[block].start.index()..self.blocks[block].end.index())
    }

    /// The block's phis, each with a value for each predecessor.
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = (InstId, &[Value])> {
        self.insts_in(block).map_while(|id| match self[id].op {
            Op::Phi(values) => Some((id, self.list(values))),
            _ => None,
        })
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        Id::new(self.blocks[block].end.index() - 1)
    }

    #[inline]
    pub fn block_of(&self, id: InstId) -> BlockId {
        self.parents[id]
    }

    /// The `alloca` of each marker that starts a lifetime. Those are dead until one runs.
    pub fn started_slots(&self) -> impl Iterator<Item = InstId> {
        self.insts().filter_map(|(_, inst)| match self.lifetime_marker(inst.op)? {
            (Intrinsic::LifetimeStart, slot) => Some(slot),
            _ => None,
        })
    }

    /// For a digest that treats the [symbols](DataFlowGraph::symbols) in its own way.
    pub fn hash_without_symbols(&self, state: &mut impl Hasher) {
        let Function { dfg, parents: _, blocks, cfg } = self;
        let DataFlowGraph { header, types, constants, symbols: _, callees, facts, insts, lists } =
            dfg;
        (header, types, constants, callees, facts, insts, lists, blocks, cfg).hash(state);
    }

    pub fn block_table<V: Clone>(&self, value: V) -> Table<BlockId, V> {
        Table::filled(self.blocks.len(), value)
    }
}

impl Deref for Function {
    type Target = DataFlowGraph;

    #[inline]
    fn deref(&self) -> &DataFlowGraph {
        &self.dfg
    }
}

impl Index<InstId> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id]
    }
}
