//! Removes the edges that a defined program never takes, and the cases that say nothing.

use smallvec::SmallVec;
use warpline_ir::{BinOp, BlockId, Inst, InstId, IntPredicate, Op, Value};

use super::Simplifier;
use crate::utils::{Cursor, jump_to, taken_successor};

type Cases = SmallVec<[(Value, BlockId); 8]>;

impl Simplifier<'_> {
    /// Later blocks come first, so that `unreachable` spreads backwards.
    pub(super) fn simplify_terminator(&mut self, block: BlockId) {
        let Some(id) = self.editor.terminator(block) else { return };
        if matches!(self.editor[id].op, Op::Branch(..) | Op::Switch(..))
            && let Some(target) =
                taken_successor(&self.editor, block).or_else(|| self.only_defined_successor(block))
        {
            self.remark(id, "the branch always goes the same way");
            jump_to(&mut self.editor, block, target);
        }
        match (self.editor[id].op, self.editor.successors(block)) {
            (Op::Switch(..), _) => self.simplify_switch(block, id),
            (Op::Jump(_), &[next]) if self.is_unreachable(next) => {
                self.editor.terminate(block, Inst { op: Op::Unreachable, ..self.editor[id] }, &[]);
            }
            _ => {}
        }
    }

    /// Whether entering the block is undefined behaviour.
    fn is_unreachable(&self, block: BlockId) -> bool {
        let editor = &self.editor;
        let is_idle = |id: InstId| {
            let op = editor[id].op;
            op.is_marker() || editor.effects(&op).is_removable()
        };
        editor.terminator(block).is_some_and(|id| editor[id].op == Op::Unreachable)
            && editor.insts_in(block).all(is_idle)
    }

    /// Where a block must go, if all other ways lead to `unreachable`.
    fn only_defined_successor(&self, block: BlockId) -> Option<BlockId> {
        let successors = self.editor.successors(block);
        let mut defined = successors.iter().copied().filter(|&to| !self.is_unreachable(to));
        let first = defined.next().unwrap_or(successors[0]);
        defined.all(|to| to == first).then_some(first)
    }

    /// The switch has two ways at least that are defined.
    fn simplify_switch(&mut self, block: BlockId, id: InstId) {
        let old = self.editor[id];
        let Op::Switch(facts, value, list) = old.op else { return };
        let successors = self.editor.successors(block);
        let all = self.editor.list(list).iter().copied().zip(successors[1..].iter().copied());
        let count = all.len();
        let mut cases: Cases = all.filter(|&(_, to)| !self.is_unreachable(to)).collect();
        let default = match cases.last() {
            Some(&(_, last)) if self.is_unreachable(successors[0]) => last,
            _ => successors[0],
        };
        cases.retain(|&mut (_, to)| to != default);
        if let Some(test) = self.range_test(id, value, &cases) {
            self.remark(id, "one comparison does the work of the switch");
            let branch = Inst { op: Op::Branch(facts, test), ..old };
            self.editor.terminate(block, branch, &[cases[0].1, default]);
        } else if cases.len() < count {
            self.remark(id, "the switch has fewer cases to test");
            let (values, mut targets): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
            targets.insert(0, default);
            let op = Op::Switch(facts, value, self.editor.add_list(&values));
            self.editor.terminate(block, Inst { op, ..old }, &targets);
        }
    }

    /// Tests for any of the cases, if they are consecutive numbers with one target.
    fn range_test(&mut self, switch: InstId, value: Value, cases: &Cases) -> Option<Value> {
        let &(first, target) = cases.first()?;
        if cases.len() == 1 {
            let mut cursor = Cursor::before(&mut self.editor, switch);
            return Some(cursor.compare(IntPredicate::Eq, value, first));
        }
        let (min, max) =
            cases.iter().try_fold((i64::MAX, i64::MIN), |(min, max), &(case, to)| {
                let number = self.editor.small_int(case).filter(|_| to == target)?;
                Some((min.min(number), max.max(number)))
            })?;
        let span = max.abs_diff(min);
        if span != cases.len() as u64 - 1 {
            return None;
        }
        let span = self.editor.add_int(self.editor.type_of(value), span.into());
        let mut cursor = Cursor::before(&mut self.editor, switch);
        let position = cursor.binary_with(BinOp::Add, value, -i128::from(min));
        Some(cursor.compare(IntPredicate::Ule, position, span))
    }
}
