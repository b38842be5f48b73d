//! The uses of each instruction, kept current through edits.
//!
//! Each operand has a node, and those of one instruction are adjacent. The nodes that name the same
//! definition are doubly linked, so an operand is changed in constant time.

use crate::{DataFlowGraph, InstId, Table, Value};

/// Ends a list.
const NONE: u32 = u32::MAX;

pub(super) struct UseLists {
    insts: Table<InstId, Entry>,
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Entry {
    first_use: u32,
    first_operand: u32,
    /// The instruction itself, until it is replaced.
    replacement: Value,
}

#[derive(Clone, Copy)]
struct Node {
    user: InstId,
    previous: u32,
    next: u32,
}

impl Entry {
    fn new(id: InstId) -> Entry {
        Entry { first_use: NONE, first_operand: NONE, replacement: id.into() }
    }
}

impl UseLists {
    pub(super) fn new(dfg: &DataFlowGraph, users: impl Iterator<Item = InstId>) -> UseLists {
        let mut lists = UseLists {
            insts: Table::with_capacity(dfg.inst_count() * 3 / 2),
            nodes: Vec::with_capacity(dfg.inst_count() * 3),
        };
        lists.insts.extend(dfg.insts.ids().map(Entry::new));
        users.for_each(|user| lists.track(dfg, user));
        lists
    }

    #[inline]
    pub(super) fn add_inst(&mut self) {
        self.insts.push(Entry::new(InstId(self.insts.len() as u32)));
    }

    /// Each user, with the position of its operand.
    #[inline]
    pub(super) fn uses(&self, id: InstId) -> impl Iterator<Item = (InstId, usize)> {
        let present = |node: u32| (node != NONE).then_some(node);
        let first = present(self.insts[id].first_use);
        let nodes = std::iter::successors(first, move |&it| present(self.nodes[it as usize].next));
        nodes.map(|node| {
            let user = self.nodes[node as usize].user;
            (user, (node - self.insts[user].first_operand) as usize)
        })
    }

    #[inline]
    pub(super) fn resolve(&self, mut value: Value) -> Value {
        while let Some(id) = value.as_inst()
            && self.insts[id].replacement != value
        {
            value = self.insts[id].replacement;
        }
        value
    }

    pub(super) fn set_replacement(&mut self, id: InstId, value: Value) {
        self.insts[id].replacement = value;
    }

    #[inline(always)]
    pub(super) fn track(&mut self, dfg: &DataFlowGraph, user: InstId) {
        self.insts[user].first_operand = self.nodes.len() as u32;
        dfg.for_each_operand(dfg[user].op, |operand| {
            let node = self.nodes.len() as u32;
            let next = self.prepend(node, operand);
            self.nodes.push(Node { user, previous: NONE, next });
        });
    }

    /// Must be called before the operands change.
    pub(super) fn untrack(&mut self, dfg: &DataFlowGraph, user: InstId) {
        let mut node = self.insts[user].first_operand;
        dfg.for_each_operand(dfg[user].op, |operand| {
            self.unlink(node, operand);
            node += 1;
        });
    }

    pub(super) fn retarget(&mut self, user: InstId, position: usize, old: Value, new: Value) {
        let node = self.insts[user].first_operand + position as u32;
        self.unlink(node, old);
        let next = self.prepend(node, new);
        self.nodes[node as usize] = Node { user, previous: NONE, next };
    }

    /// Makes `node` the first use of `operand`, and gives the one that follows it.
    #[inline(always)]
    fn prepend(&mut self, node: u32, operand: Value) -> u32 {
        let Some(used) = operand.as_inst() else { return NONE };
        let next = std::mem::replace(&mut self.insts[used].first_use, node);
        if let Some(next) = self.nodes.get_mut(next as usize) {
            next.previous = node;
        }
        next
    }

    #[inline]
    fn unlink(&mut self, node: u32, operand: Value) {
        let Some(used) = operand.as_inst() else { return };
        let Node { previous, next, .. } = self.nodes[node as usize];
        if previous == NONE {
            self.insts[used].first_use = next;
        } else {
            self.nodes[previous as usize].next = next;
        }
        if next != NONE {
            self.nodes[next as usize].previous = previous;
        }
    }
}
