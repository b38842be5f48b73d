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
//! No block is duplicated and only pure instructions leave their guard, so a convergent operation
//! keeps its control dependences.

use smallvec::SmallVec;
use warpline_ir::{BlockId, Editor, Function, Inst, InstId, IntPredicate, Motion, Op, Place, Type};

use crate::utils::{Cursor, jump_to, taken_successor};
use crate::{Context, Remark, cost};

/// What may be computed in vain, selections included, to save a branch.
const MAX_SPECULATED_COST: u32 = 4;
/// Many instructions are free, but their results take registers.
const MAX_SPECULATED_INSTS: usize = 8;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    if function.cfg().block_count() == 1 {
        return None;
    }
    let mut simplifier = Simplifier { cx, editor: Editor::new(function) };
    for block in function.blocks() {
        simplifier.fold_terminator(block);
    }
    simplifier.editor.remove_unreachable_blocks();
    for block in function.blocks() {
        while simplifier.merge_successor(block) || simplifier.convert_to_selects(block) {}
    }
    for block in function.blocks().rev() {
        simplifier.bypass_if_empty(block);
    }
    simplifier.editor.finish_clean()
}

struct Simplifier<'a> {
    cx: &'a dyn Context,
    editor: Editor<'a>,
}

/// A branch whose two ways meet again at once. In a triangle, one source is the branch's own block.
struct Diamond {
    head: BlockId,
    branch: InstId,
    /// The predecessors of `join` by which it is reached if the condition is true, and if false.
    sources: [BlockId; 2],
    join: BlockId,
}

impl Diamond {
    fn arms(&self) -> impl Iterator<Item = BlockId> {
        self.sources.into_iter().filter(|&source| source != self.head)
    }
}

impl Simplifier<'_> {
    /// A block's terminator, if that is all that it holds.
    fn only_op(&self, block: BlockId) -> Option<Op> {
        let first = self.editor.insts_in(block).next()?;
        Some(self.editor[first].op).filter(Op::is_terminator)
    }

    fn fold_terminator(&mut self, block: BlockId) {
        let Some(id) = self.editor.terminator(block) else { return };
        let op = self.editor[id].op;
        if !matches!(op, Op::Branch(..) | Op::Switch(..)) {
            return;
        }
        if let Some(target) =
            taken_successor(&self.editor, block).or_else(|| self.only_defined_successor(block))
        {
            self.cx.remark(id, Remark::Rewrote("the branch always goes the same way"));
            jump_to(&mut self.editor, block, target);
        } else if let Op::Switch(facts, value, cases) = op
            && let (&[case], &[default, target]) =
                (self.editor.list(cases), self.editor.successors(block))
        {
            let test = Cursor::before(&mut self.editor, id).compare(IntPredicate::Eq, value, case);
            let branch = Inst { op: Op::Branch(facts, test), ..self.editor[id] };
            self.editor.terminate(block, branch, &[target, default]);
        }
    }

    /// Where a block must go, if all other ways lead to `unreachable`.
    fn only_defined_successor(&self, block: BlockId) -> Option<BlockId> {
        let successors = self.editor.successors(block);
        let mut defined =
            successors.iter().copied().filter(|&to| self.only_op(to) != Some(Op::Unreachable));
        let first = defined.next().unwrap_or(successors[0]);
        defined.all(|to| to == first).then_some(first)
    }

    fn merge_successor(&mut self, block: BlockId) -> bool {
        let &[next] = self.editor.successors(block) else { return false };
        let is_mergeable = next != block && self.editor.predecessors(next) == [block];
        if is_mergeable {
            self.editor.merge_blocks(block, next);
        }
        is_mergeable
    }

    fn convert_to_selects(&mut self, block: BlockId) -> bool {
        let Some(diamond) = self.diamond(block) else { return false };
        let Some(speculated) = self.cheap_insts(&diamond) else { return false };
        let Diamond { head, branch, sources, join } = diamond;
        self.cx.remark(branch, Remark::Rewrote("both arms now run, and one's result is selected"));
        let editor = &mut self.editor;
        let Op::Branch(_, test) = editor[branch].op else {
            unreachable!("a diamond starts with one")
        };
        for id in speculated {
            editor.move_to(id, Place::Before(branch), Motion::Speculative);
        }
        // The edge from this source stays, and carries the selections.
        let kept = if sources[1] == head { head } else { sources[0] };
        for phi in editor.phis(join) {
            let [a, b] = sources.map(|source| editor.incoming(phi, source));
            if a != b {
                let select = Inst::new(Op::Select(test, a, b), editor[phi].ty, editor[phi].origin);
                let select = editor.insert(Place::Before(branch), select);
                editor.set_incoming(phi, kept, select.into());
            }
        }
        if kept != head {
            editor.remove_empty_block(kept);
        }
        editor.terminate(head, Inst::new(Op::JUMP, Type::Void, editor[branch].origin), &[join]);
        diamond.arms().filter(|&arm| arm != kept).for_each(|arm| editor.remove_block(arm));
        true
    }

    fn diamond(&self, head: BlockId) -> Option<Diamond> {
        let editor = &self.editor;
        let branch = editor.terminator(head)?;
        let (Op::Branch(..), &[left, right]) = (editor[branch].op, editor.successors(head)) else {
            return None;
        };
        let exit = |arm| match (editor.predecessors(arm), editor.successors(arm)) {
            ([_], &[exit]) => Some(exit),
            _ => None,
        };
        let (join, sources) = match (exit(left), exit(right)) {
            (Some(join), _) if join == right => (join, [left, head]),
            (_, Some(join)) if join == left => (join, [head, right]),
            (Some(join), Some(other)) if join == other => (join, [left, right]),
            _ => return None,
        };
        (left != right && join > head).then_some(Diamond { head, branch, sources, join })
    }

    /// The instructions of the arms, if it is safe and cheap to run them all.
    fn cheap_insts(&self, diamond: &Diamond) -> Option<SmallVec<[InstId; 8]>> {
        let editor = &self.editor;
        let insts = diamond.arms().flat_map(|arm| editor.insts_in(arm));
        let insts = insts.filter(|&id| !editor[id].op.is_terminator());
        let insts: SmallVec<_> = insts.take(MAX_SPECULATED_INSTS + 1).collect();
        let is_safe = |&id: &InstId| {
            !editor[id].op.is_block_input() && editor.effects(&editor[id].op).is_speculatable()
        };
        if insts.len() > MAX_SPECULATED_INSTS || !insts.iter().all(is_safe) {
            return None;
        }
        let mut total: u32 = insts.iter().map(|&id| cost::alone(editor, id)).sum();
        for phi in editor.phis(diamond.join) {
            let [a, b] = diamond.sources.map(|source| editor.incoming(phi, source));
            if a != b {
                total += cost::words(editor, editor[phi].ty).max(1);
            }
        }
        (total <= MAX_SPECULATED_COST).then_some(insts)
    }

    fn bypass_if_empty(&mut self, block: BlockId) {
        let editor = &self.editor;
        let (&[from], &[to]) = (editor.predecessors(block), editor.successors(block)) else {
            return;
        };
        let is_empty = matches!(self.only_op(block), Some(Op::Jump(_)));
        if !is_empty || editor.predecessors(to).contains(&from) {
            return;
        }
        let is_latch = editor.successors(from).iter().any(|&successor| successor <= from);
        if to > from || self.editor.transfer_loop_hints(block, from, is_latch) {
            self.editor.remove_empty_block(block);
        }
    }
}
