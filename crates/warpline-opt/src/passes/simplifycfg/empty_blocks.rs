//! Leads edges past the blocks that only jump.

use smallvec::SmallVec;
use warpline_ir::{BlockId, InstId, Op, Value};

use super::Simplifier;
use crate::utils::jump_to;

/// Each new edge copies the phis of its target.
const MAX_JOINED_EDGES: usize = 64;

impl Simplifier<'_> {
    pub(super) fn bypass_if_empty(&mut self, block: BlockId) -> bool {
        let editor = &self.editor;
        let &[to] = editor.successors(block) else { return false };
        let first = editor.insts_in(block).find(|&id| !matches!(editor[id].op, Op::Phi(_)));
        match editor.predecessors(block) {
            _ if !first.is_some_and(|id| matches!(editor[id].op, Op::Jump(_))) => false,
            &[from]
                if self.only_op(block).is_some() && !editor.predecessors(to).contains(&from) =>
            {
                self.remove_from_edge(from, block, to)
            }
            [] => false,
            _ => self.dissolve_into(block, to),
        }
    }

    fn remove_from_edge(&mut self, from: BlockId, block: BlockId, to: BlockId) -> bool {
        let is_latch = self.editor.successors(from).iter().any(|&successor| successor <= from);
        let is_possible = to > from || self.editor.transfer_loop_hints(block, from, is_latch);
        if is_possible {
            self.editor.remove_empty_block(block);
        }
        is_possible
    }

    /// Gives `to` all the edges of `block`. A loop keeps its one entry and its one latch.
    fn dissolve_into(&mut self, block: BlockId, to: BlockId) -> bool {
        let editor = &self.editor;
        let sources = SmallVec::<[_; 8]>::from_slice(editor.predecessors(block));
        let others = editor.predecessors(to);
        let is_header = |block| editor.predecessors(block).iter().any(|&from| from >= block);
        // With another way in, `block` does not dominate `to`, so only phis there use its own.
        if others.len() == 1
            || sources.len() + others.len() > MAX_JOINED_EDGES
            || is_header(block)
            || is_header(to)
        {
            return false;
        }
        let phis = editor.phis(to);
        let agrees = |&from: &BlockId| {
            let is_same = |&phi: &_| editor.incoming(phi, from) == self.carried(phi, from, block);
            !others.contains(&from) || phis.iter().all(is_same)
        };
        if !sources.iter().all(agrees) {
            return false;
        }
        for from in sources {
            let values: SmallVec<[_; 8]> =
                phis.iter().map(|&phi| self.carried(phi, from, block)).collect();
            self.editor.redirect(from, block, to);
            for (&phi, value) in phis.iter().zip(values) {
                self.editor.set_incoming(phi, from, value);
            }
            if self.editor.successors(from).iter().all(|&successor| successor == to) {
                jump_to(&mut self.editor, from, to);
            }
        }
        self.editor.remove_block(block);
        true
    }

    /// What `phi` gets on the way from `from` through `block`.
    fn carried(&self, phi: InstId, from: BlockId, block: BlockId) -> Value {
        let value = self.editor.incoming(phi, block);
        let inner = value.as_inst().filter(|&id| self.editor.block_of(id) == block);
        inner.map_or(value, |inner| self.editor.incoming(inner, from))
    }
}
