//! Changes to the control-flow graph.
//!
//! Predecessors follow from successors, and a phi always has one operand for each predecessor, in
//! their order. It loses one with its edge, and for a new edge it gets poison until it is
//! [set](Editor::set_incoming).

use smallvec::SmallVec;

use super::{Editor, Place};
use crate::{
    BlockId, Cfg, ConstKind, Id, IdRange, Inst, InstId, List, Op, Origin, Table, Type, Value,
};

type Blocks = SmallVec<[BlockId; 4]>;

#[derive(Clone, Default)]
pub(super) struct Edges {
    pub(super) successors: Blocks,
    /// Each once.
    pub(super) predecessors: Blocks,
    /// Blocks are laid out by this, as far as their edges allow.
    pub(super) rank: u32,
}

impl Editor<'_> {
    /// All blocks that there have been, reachable or not.
    pub fn blocks(&self) -> IdRange<BlockId> {
        self.edges.as_ref().map_or_else(|| self.original.blocks(), Table::ids)
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        match &self.edges {
            Some(edges) => &edges[block].successors,
            None => self.original.cfg().successors(block),
        }
    }

    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        match &self.edges {
            Some(edges) => &edges[block].predecessors,
            None => self.original.cfg().predecessors(block),
        }
    }

    /// `None` for a block that is unfinished or removed.
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        match self.layout.get() {
            Some(layout) => layout.last(block).filter(|&last| self[last].op.is_terminator()),
            None => Some(self.original.terminator(block)),
        }
    }

    pub fn phis(&self, block: BlockId) -> SmallVec<[InstId; 8]> {
        self.insts_in(block).take_while(|&id| matches!(self[id].op, Op::Phi(_))).collect()
    }

    /// What a phi takes from one of its block's predecessors.
    pub fn incoming(&self, phi: InstId, from: BlockId) -> Value {
        self.list(self.phi_list(phi))[self.phi_index(from, self.block_of(phi))]
    }

    pub fn set_incoming(&mut self, phi: InstId, from: BlockId, value: Value) {
        self.set_operand(phi, self.phi_index(from, self.block_of(phi)), value);
    }

    /// A phi that takes `value` from every predecessor.
    pub fn add_phi(&mut self, block: BlockId, value: Value, origin: Origin) -> InstId {
        let inputs = self.add_list(&vec![value; self.predecessors(block).len()]);
        self.insert(Place::Start(block), Inst::new(Op::Phi(inputs), self.type_of(value), origin))
    }

    /// An empty block that stems from the same source as `near`, and is laid out after it.
    pub fn add_block(&mut self, near: BlockId) -> BlockId {
        let label = self.layout().label(near);
        let rank = self.edges_mut()[near].rank;
        self.edges_mut().push(Edges { rank, ..Edges::default() });
        self.layout_mut().add_block(label)
    }

    /// Ends a block with `terminator`, in place of the one it had.
    pub fn terminate(&mut self, block: BlockId, terminator: Inst, successors: &[BlockId]) {
        match self.terminator(block) {
            Some(old) => self.set(old, terminator),
            None => _ = self.insert(Place::End(block), terminator),
        }
        self.set_successors(block, successors);
    }

    /// Leads all edges from `from` to `old` to `new` instead.
    pub fn redirect(&mut self, from: BlockId, old: BlockId, new: BlockId) {
        let mut successors = Blocks::from_slice(self.successors(from));
        substitute(&mut successors, old, new);
        self.set_successors(from, &successors);
    }

    /// Puts a new block on the edges from `from` to `to`.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let origin = self[self.terminator(from).expect("an edge leaves the block")].origin;
        let middle = self.add_block(from);
        self.insert(Place::End(middle), Inst::new(Op::JUMP, Type::Void, origin));
        let edges = self.edges_mut();
        edges[middle].predecessors.push(from);
        edges[middle].successors.push(to);
        substitute(&mut edges[from].successors, to, middle);
        substitute(&mut edges[to].predecessors, from, middle);
        middle
    }

    /// Undoes [`split_edge`](Self::split_edge). The block must only jump, from its one predecessor
    /// to a block that has no other edge from there.
    pub fn remove_empty_block(&mut self, block: BlockId) {
        let (&[from], &[to]) = (self.predecessors(block), self.successors(block)) else {
            panic!("the block does not lie on one edge");
        };
        self.remove_insts(block);
        let edges = self.edges_mut();
        edges[block].predecessors.clear();
        edges[block].successors.clear();
        substitute(&mut edges[from].successors, block, to);
        substitute(&mut edges[to].predecessors, block, from);
    }

    /// Moves `first` and all after it, and the edges that leave their block, to a new block.
    /// The old block is left without a terminator.
    pub fn split_block(&mut self, first: InstId) -> BlockId {
        let tail = self.add_block(self.block_of(first));
        self.move_rest(first, tail);
        tail
    }

    /// Appends `tail` to `head`, which leads only there and is its only predecessor.
    pub fn merge_blocks(&mut self, head: BlockId, tail: BlockId) {
        for phi in self.phis(tail) {
            self.replace(phi, self.incoming(phi, head));
        }
        self.remove(self.terminator(head).expect("an edge leaves the block"));
        self.set_successors(head, &[]);
        let first = self.insts_in(tail).next().expect("the block has a terminator");
        self.move_rest(first, head);
    }

    /// Empties the blocks that no path from the entry leads to.
    pub fn remove_unreachable_blocks(&mut self) {
        if self.edges.is_none() {
            return;
        }
        let mut is_reached = Table::filled(self.blocks().len(), false);
        let mut worklist = vec![Cfg::ENTRY];
        while let Some(block) = worklist.pop() {
            if !std::mem::replace(&mut is_reached[block], true) {
                worklist.extend(self.successors(block));
            }
        }
        for block in self.blocks().filter(|&block| !is_reached[block]) {
            self.remove_block(block);
        }
    }

    /// Empties a block that is not reached.
    pub fn remove_block(&mut self, block: BlockId) {
        self.remove_insts(block);
        self.set_successors(block, &[]);
    }

    pub(super) fn set_successors(&mut self, block: BlockId, successors: &[BlockId]) {
        let old = std::mem::replace(&mut self.edges_mut()[block].successors, successors.into());
        let old = distinct(old);
        let new = distinct(successors.into());
        for &lost in old.iter().filter(|it| new.binary_search(it).is_err()) {
            self.remove_predecessor(lost, block);
        }
        for &gained in new.iter().filter(|it| old.binary_search(it).is_err()) {
            self.add_predecessor(gained, block);
        }
    }

    fn add_predecessor(&mut self, block: BlockId, from: BlockId) {
        for phi in self.phis(block) {
            let mut inputs = self.list(self.phi_list(phi)).to_vec();
            inputs.push(self.add_constant(self[phi].ty, ConstKind::Poison));
            let inputs = self.add_list(&inputs);
            self.set_op(phi, Op::Phi(inputs));
        }
        self.edges_mut()[block].predecessors.push(from);
    }

    /// The last predecessor takes its place, so that a wide phi is not copied.
    fn remove_predecessor(&mut self, block: BlockId, from: BlockId) {
        let index = self.phi_index(from, block);
        for phi in self.phis(block) {
            let inputs = self.phi_list(phi);
            let last = inputs.len as usize - 1;
            self.set_operand(phi, index, self.list(inputs)[last]);
            // A constant is in no use list.
            let poison = self.add_constant(self[phi].ty, ConstKind::Poison);
            self.set_operand(phi, last, poison);
            self.dfg_mut().insts[phi].op = Op::Phi(List { len: last as u32, ..inputs });
        }
        self.edges_mut()[block].predecessors.swap_remove(index);
    }

    fn remove_insts(&mut self, block: BlockId) {
        while let Some(last) = self.layout().last(block) {
            self.remove(last);
        }
    }

    fn move_rest(&mut self, first: InstId, to: BlockId) {
        let from = self.block_of(first);
        let mut next = Some(first);
        while let Some(id) = next {
            next = self.layout().next(id);
            self.relink(id, Place::End(to));
        }
        let edges = self.edges_mut();
        let successors = std::mem::take(&mut edges[from].successors);
        for &successor in &successors {
            substitute(&mut edges[successor].predecessors, from, to);
        }
        edges[to].successors = successors;
    }

    fn phi_list(&self, phi: InstId) -> List {
        let Op::Phi(inputs) = self[phi].op else { panic!("the instruction is no phi") };
        inputs
    }

    fn phi_index(&self, from: BlockId, to: BlockId) -> usize {
        self.predecessors(to).iter().position(|&it| it == from).expect("the edge exists")
    }

    fn edges_mut(&mut self) -> &mut Table<BlockId, Edges> {
        self.is_dirty = true;
        let cfg = self.original.cfg();
        self.edges.get_or_insert_with(|| {
            let edges = cfg.blocks().map(|block| Edges {
                successors: cfg.successors(block).into(),
                predecessors: cfg.predecessors(block).into(),
                rank: block.index() as u32,
            });
            edges.collect()
        })
    }
}

/// A reader meets a block's uses before the block, and a phi before the edges that it names. It
/// states each side as it comes, and checks at the end that they agree.
impl Editor<'_> {
    pub(crate) fn declare_block(&mut self) -> BlockId {
        self.edges_mut().push(Edges::default());
        self.layout_mut().add_block(0)
    }

    /// Gives a block its label, which is also its rank.
    pub(crate) fn set_label(&mut self, block: BlockId, label: u32) {
        self.layout_mut().set_label(block, label);
        self.edges_mut()[block].rank = label;
    }

    pub(crate) fn declare_successors(&mut self, block: BlockId, successors: &[BlockId]) {
        self.edges_mut()[block].successors = Blocks::from_slice(successors);
    }

    pub(crate) fn declare_predecessors(&mut self, block: BlockId, predecessors: &[BlockId]) {
        self.edges_mut()[block].predecessors = Blocks::from_slice(predecessors);
    }
}

fn distinct(mut blocks: Blocks) -> Blocks {
    blocks.sort_unstable();
    blocks.dedup();
    blocks
}

fn substitute(blocks: &mut [BlockId], old: BlockId, new: BlockId) {
    for block in blocks.iter_mut().filter(|block| **block == old) {
        *block = new;
    }
}
