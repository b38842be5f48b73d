//! Removes branches that decide nothing and blocks that do nothing.
//!
//! ```text
//! br %c, %then, %join
//! then:                                  %y = add i32 %x, 1
//!   %y = add i32 %x, 1             =>    %z = select %c, %y, %x
//! join:
//!   %z = phi [%y, %then], [%x, %entry]
//! ```
//!
//! No block is duplicated and no convergent operation is moved, so each keeps its control
//! dependences. What leaves its guard is pure, and a `select` keeps its poison from other paths.

mod common_code;
mod empty_blocks;
mod speculation;
mod terminators;

use warpline_ir::{BlockId, Editor, Function, Id, InstId, Op, Value};

use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut simplifier = Simplifier { function, cx, editor: Editor::new(function) };
    for block in function.blocks().rev() {
        simplifier.simplify_terminator(block);
    }
    simplifier.editor.remove_unreachable_blocks();
    simplifier.flatten_all();
    // Only now, because an empty join is the end of a diamond.
    let mut has_new_edges = false;
    for block in function.blocks().rev() {
        has_new_edges |= simplifier.bypass_if_empty(block);
    }
    if has_new_edges {
        simplifier.flatten_all();
    }
    simplifier.editor.finish_clean()
}

/// It adds no block, and merges a block only into an earlier one. So throughout, an edge closes a
/// cycle exactly if it leads to a block that is not later.
struct Simplifier<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
}

impl Simplifier<'_> {
    fn flatten_all(&mut self) {
        for mut block in self.editor.blocks() {
            // An arm that has become one block may let its own branch go too.
            while self.flatten(block)
                && let &[head] = self.editor.predecessors(block)
            {
                block = head;
            }
        }
    }

    /// Draws into a block what follows it. Says whether there was anything.
    fn flatten(&mut self, block: BlockId) -> bool {
        let mut has_changed = false;
        while match *self.editor.successors(block) {
            [] => false,
            [next] => self.merge_successor(block, next),
            [left, right] if left != right && self.condition(block).is_some() => {
                let arms = [left, right];
                self.share_common_code(block, arms);
                self.convert_to_selects(block, arms) || self.join_conditions(block, arms)
            }
            _ => self.switch_to_selects(block),
        } {
            has_changed = true;
        }
        has_changed
    }

    fn merge_successor(&mut self, block: BlockId, next: BlockId) -> bool {
        let is_mergeable = next != block && self.editor.predecessors(next) == [block];
        if is_mergeable {
            self.editor.merge_blocks(block, next);
        }
        is_mergeable
    }

    fn remark(&self, id: InstId, text: &'static str) {
        if id.index() < self.function.inst_count() {
            self.cx.remark(id, Remark::Rewrote(text));
        }
    }

    fn remark_on_branch(&self, head: BlockId, text: &'static str) {
        self.remark(self.editor.terminator(head).expect("it ends in a branch"), text);
    }

    /// What a block branches on, if it ends in a two-way branch.
    fn condition(&self, block: BlockId) -> Option<Value> {
        match self.editor[self.editor.terminator(block)?].op {
            Op::Branch(_, test) => Some(test),
            _ => None,
        }
    }

    /// Where a block leads, if it has one way in and one way out.
    fn exit_of_arm(&self, arm: BlockId) -> Option<BlockId> {
        match (self.editor.predecessors(arm), self.editor.successors(arm)) {
            ([_], &[exit]) => Some(exit),
            _ => None,
        }
    }

    /// A block's terminator, if that is all that it holds.
    fn only_op(&self, block: BlockId) -> Option<Op> {
        let first = self.editor.insts_in(block).next()?;
        Some(self.editor[first].op).filter(Op::is_terminator)
    }
}
