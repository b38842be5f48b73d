//! The order of the instructions in each block, as doubly linked lists.

use crate::{BlockId, Cfg, Function, Id, InstId, Table};

pub(super) struct Layout {
    nodes: Table<InstId, Node>,
    lists: Table<BlockId, BlockList>,
    /// How many instructions are in blocks.
    len: usize,
}

#[derive(Clone, Copy)]
struct Node {
    previous: Link,
    next: Link,
    block: BlockId,
    is_linked: bool,
}

#[derive(Clone, Copy)]
struct BlockList {
    first: Link,
    last: Link,
    /// The last parameter or phi.
    last_input: Link,
    label: u32,
}

/// An optional instruction in four bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Link(u32);

impl Link {
    const NONE: Link = Link(u32::MAX);

    #[inline]
    fn to(id: Option<InstId>) -> Link {
        id.map_or(Link::NONE, |id| Link(id.0))
    }

    #[inline]
    fn get(self) -> Option<InstId> {
        (self != Link::NONE).then_some(InstId(self.0))
    }
}

impl Layout {
    pub(super) fn new(function: &Function, capacity: usize) -> Layout {
        let mut nodes = Table::with_capacity(capacity);
        let mut lists = Table::with_capacity(function.blocks.len());
        for block in function.blocks() {
            nodes.extend(function.insts_in(block).map(|InstId(index)| Node {
                previous: Link(index.wrapping_sub(1)),
                next: Link(index + 1),
                block,
                is_linked: true,
            }));
            let first = function[block].start;
            let last = function.terminator(block);
            nodes[first].previous = Link::NONE;
            nodes[last].next = Link::NONE;
            let inputs =
                function.insts_in(block).take_while(|&id| function[id].op.is_block_input());
            lists.push(BlockList {
                first: Link(first.0),
                last: Link(last.0),
                last_input: Link::to(inputs.last()),
                label: function[block].label,
            });
        }
        Layout { nodes, lists, len: function.inst_count() }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn add_inst(&mut self) {
        let none = Link::NONE;
        self.nodes.push(Node { previous: none, next: none, block: Cfg::ENTRY, is_linked: false });
    }

    pub(super) fn add_block(&mut self, label: u32) -> BlockId {
        let none = Link::NONE;
        self.lists.push(BlockList { first: none, last: none, last_input: none, label })
    }

    pub(super) fn label(&self, block: BlockId) -> u32 {
        self.lists[block].label
    }

    pub(super) fn set_label(&mut self, block: BlockId, label: u32) {
        self.lists[block].label = label;
    }

    #[inline]
    pub(super) fn contains(&self, id: InstId) -> bool {
        self.nodes[id].is_linked
    }

    #[inline]
    pub(super) fn block_of(&self, id: InstId) -> BlockId {
        self.nodes[id].block
    }

    #[inline]
    pub(super) fn previous(&self, id: InstId) -> Option<InstId> {
        debug_assert!(self.contains(id), "instruction {} is in no block", id.index());
        self.nodes[id].previous.get()
    }

    #[inline]
    pub(super) fn next(&self, id: InstId) -> Option<InstId> {
        debug_assert!(self.contains(id), "instruction {} is in no block", id.index());
        self.nodes[id].next.get()
    }

    #[inline]
    pub(super) fn last(&self, block: BlockId) -> Option<InstId> {
        self.lists[block].last.get()
    }

    pub(super) fn last_input(&self, block: BlockId) -> Option<InstId> {
        self.lists[block].last_input.get()
    }

    #[inline]
    pub(super) fn insts_in(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        std::iter::successors(self.lists[block].first.get(), |&id| self.next(id))
    }

    /// Puts `id` after `previous`, or else first.
    #[inline]
    pub(super) fn link(
        &mut self,
        id: InstId,
        block: BlockId,
        previous: Option<InstId>,
        is_input: bool,
    ) {
        let next = previous.map_or(self.lists[block].first.get(), |previous| self.next(previous));
        self.join(block, previous, Some(id));
        self.join(block, Some(id), next);
        if is_input && previous == self.last_input(block) {
            self.lists[block].last_input = Link(id.0);
        }
        self.nodes[id].block = block;
        self.nodes[id].is_linked = true;
        self.len += 1;
    }

    pub(super) fn unlink(&mut self, id: InstId) {
        let block = self.block_of(id);
        let previous = self.previous(id);
        self.join(block, previous, self.next(id));
        if self.last_input(block) == Some(id) {
            self.lists[block].last_input = Link::to(previous);
        }
        self.nodes[id].is_linked = false;
        self.len -= 1;
    }

    #[inline]
    fn join(&mut self, block: BlockId, previous: Option<InstId>, next: Option<InstId>) {
        match previous {
            Some(previous) => self.nodes[previous].next = Link::to(next),
            None => self.lists[block].first = Link::to(next),
        }
        match next {
            Some(next) => self.nodes[next].previous = Link::to(previous),
            None => self.lists[block].last = Link::to(previous),
        }
    }
}
