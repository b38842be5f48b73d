//! Changes to the control-flow graph.
//!
//! Each block has *phi sources*: the blocks that the operands of its phis belong to. They start as
//! its predecessors. Whoever makes a new edge to a block with phis supplies a source for it;
//! sources whose edge has gone, and blocks that are no longer reached, are dropped at the end.

use smallvec::SmallVec;

use super::{Editor, Ends, NONE, Place};
use crate::{Block, BlockId, Id, Inst, InstId, Op, Table, Type, Value};

#[derive(Clone, Default)]
pub(super) struct Edges {
    pub(super) successors: SmallVec<[BlockId; 4]>,
    pub(super) phi_sources: SmallVec<[BlockId; 4]>,
    /// Blocks are laid out by this, as far as their edges allow.
    pub(super) rank: u32,
}

impl Editor {
    /// An empty block, to be laid out after `near` or else last.
    pub fn add_block(&mut self, label: u32, near: Option<BlockId>) -> BlockId {
        let edges = self.edges_mut();
        let rank = near.map_or(edges.len() as u32, |near| edges[near].rank);
        edges.push(Edges { rank, ..Edges::default() });
        self.ends.push(Ends::EMPTY);
        self.function.blocks.alloc(Block { start: NONE, end: NONE, label })
    }

    /// Gives a block its label and its place in the layout, for readers that meet a block's uses
    /// before the block.
    pub(crate) fn set_label(&mut self, block: BlockId, label: u32) {
        self.function.blocks[block].label = label;
        self.edges_mut()[block].rank = label;
    }

    pub fn block_count(&self) -> usize {
        self.ends.len()
    }

    pub fn current_successors(&self, block: BlockId) -> &[BlockId] {
        match &self.edges {
            Some(edges) => &edges[block].successors,
            None => self.cfg().successors(block),
        }
    }

    pub fn phi_sources(&self, block: BlockId) -> &[BlockId] {
        match &self.edges {
            Some(edges) => &edges[block].phi_sources,
            None => self.cfg().predecessors(block),
        }
    }

    pub fn current_phis(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.current_insts(block).take_while(|&id| matches!(self[id].op, Op::Phi(_)))
    }

    /// Ends a block with `terminator`, in place of the one it had.
    pub fn terminate(&mut self, block: BlockId, terminator: Inst, successors: &[BlockId]) {
        match self.current_terminator(block) {
            Some(old) => self.set(old, terminator),
            None => drop(self.insert(Place::End(block), terminator)),
        }
        self.set_successors(block, successors);
    }

    pub(crate) fn set_successors(&mut self, block: BlockId, successors: &[BlockId]) {
        self.edges_mut()[block].successors = SmallVec::from_slice(successors);
    }

    /// Leads all edges from `from` to `old` to `new` instead.
    pub fn redirect(&mut self, from: BlockId, old: BlockId, new: BlockId) {
        substitute(&mut self.edges_mut()[from].successors, old, new);
    }

    /// For a block whose phis are yet to be made, or are all rewritten by the caller.
    pub fn set_phi_sources(&mut self, block: BlockId, sources: &[BlockId]) {
        self.edges_mut()[block].phi_sources = SmallVec::from_slice(sources);
    }

    /// Has the phis of `block` take from `new` what they took from `old`.
    pub fn rename_phi_source(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        substitute(&mut self.edges_mut()[block].phi_sources, old, new);
    }

    /// Adds `source` to the phis of `block`, with the value that `incoming` gives for each.
    pub fn add_phi_source(
        &mut self,
        block: BlockId,
        source: BlockId,
        mut incoming: impl FnMut(&mut Editor, InstId) -> Value,
    ) {
        for phi in self.current_phis(block).collect::<SmallVec<[InstId; 8]>>() {
            let value = incoming(self, phi);
            let Op::Phi(old) = self[phi].op else { continue };
            let operands = &mut self.function.operands;
            let start = operands.len() as u32;
            operands.extend_from_within(old.range());
            operands.push(value);
            self.set_op(phi, Op::Phi(crate::List { start, len: old.len + 1 }));
        }
        self.edges_mut()[block].phi_sources.push(source);
    }

    /// Takes `source` out of the phis of `block` at once, for a pass that goes on to ask for them.
    pub fn drop_phi_source(&mut self, block: BlockId, source: BlockId) {
        let Some(index) = self.phi_sources(block).iter().position(|&from| from == source) else {
            return;
        };
        for phi in self.current_phis(block).collect::<SmallVec<[InstId; 8]>>() {
            let Op::Phi(list) = self[phi].op else { continue };
            self.list_mut(list).swap(index, list.len as usize - 1);
            self.set_op(phi, Op::Phi(crate::List { len: list.len - 1, ..list }));
        }
        self.edges_mut()[block].phi_sources.swap_remove(index);
    }

    /// Puts a new block on the edges from `from` to `to`.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let middle = self.add_block(self[from].label, Some(from));
        let terminator = self.current_terminator(from).expect("an edge leaves the block");
        self.terminate(middle, Inst::new(Op::Jump, Type::Void, self[terminator].origin), &[to]);
        self.set_phi_sources(middle, &[from]);
        self.redirect(from, to, middle);
        self.rename_phi_source(to, from, middle);
        middle
    }

    /// Moves `first` and all after it, and the edges that leave their block, to a new block.
    /// The old block is left without a terminator.
    pub fn split_block(&mut self, first: InstId) -> BlockId {
        let head = self.block_of(first);
        let tail = self.add_block(self[head].label, Some(head));
        self.move_rest(first, tail);
        tail
    }

    /// Appends `tail`, which has no phis and is reached from `head` alone, to `head`.
    pub fn merge_blocks(&mut self, head: BlockId, tail: BlockId) {
        if let Some(terminator) = self.current_terminator(head) {
            self.remove(terminator);
        }
        self.move_rest(self.ends[tail].first, head);
    }

    fn move_rest(&mut self, first: InstId, to: BlockId) {
        let from = self.block_of(first);
        let mut next = first;
        while next != NONE {
            let id = next;
            next = self.slots[id].next;
            self.move_to(id, Place::End(to));
        }
        let successors = std::mem::take(&mut self.edges_mut()[from].successors);
        for &successor in &successors {
            self.rename_phi_source(successor, from, to);
        }
        self.edges_mut()[to].successors = successors;
    }

    fn edges_mut(&mut self) -> &mut Table<BlockId, Edges> {
        self.changed = true;
        let cfg = &self.function.cfg;
        self.edges.get_or_insert_with(|| {
            let edges = cfg.blocks().map(|block| Edges {
                successors: cfg.successors(block).into(),
                phi_sources: cfg.predecessors(block).into(),
                rank: block.index() as u32,
            });
            edges.collect()
        })
    }
}

fn substitute(blocks: &mut [BlockId], old: BlockId, new: BlockId) {
    for block in blocks.iter_mut().filter(|block| **block == old) {
        *block = new;
    }
}
