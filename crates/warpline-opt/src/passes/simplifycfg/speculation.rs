//! Runs cheap arms whichever way their branch goes, and selects among the results.

use smallvec::SmallVec;
use warpline_ir::{BlockId, Inst, InstId, IntPredicate, Motion, Op, Place, Type, Value};

use super::Simplifier;
use crate::cost;
use crate::utils::{Cursor, jump_to};

/// What may be computed in vain, selections included, to save a branch.
const MAX_SPECULATED_COST: u32 = 4;
/// The same for a second condition, which still leaves a branch.
const MAX_CONDITION_COST: u32 = 3;
/// Many instructions are free, but their results take registers.
const MAX_SPECULATED_INSTS: usize = 8;
/// A larger switch is quicker as a search.
const MAX_SELECTED_CASES: usize = 4;

type Insts = SmallVec<[InstId; MAX_SPECULATED_INSTS]>;

impl Simplifier<'_> {
    /// For a diamond or a triangle: a branch whose two ways meet again at once.
    pub(super) fn convert_to_selects(
        &mut self,
        head: BlockId,
        [left, right]: [BlockId; 2],
    ) -> bool {
        // The predecessors of `join` by which it is reached if the condition is true, and if false.
        let (join, sources) = match (self.exit_of_arm(left), self.exit_of_arm(right)) {
            (Some(join), _) if join == right => (join, [left, head]),
            (_, Some(join)) if join == left => (join, [head, right]),
            (Some(join), Some(other)) if join == other => (join, [left, right]),
            _ => return false,
        };
        let insts = self.cheap_insts(head, sources, join, MAX_SPECULATED_COST);
        let Some(insts) = insts.filter(|_| join > head) else { return false };
        self.hoist(insts, head);
        self.remark_on_branch(head, "both arms now run, and one's result is selected");
        // The edge from this source stays, and carries the selections.
        let kept = if sources[1] == head { head } else { sources[0] };
        self.select_incoming(head, sources, join, kept);
        let editor = &mut self.editor;
        if kept != head {
            editor.remove_empty_block(kept);
        }
        jump_to(editor, head, join);
        let dropped = sources.into_iter().filter(|&arm| arm != head && arm != kept);
        dropped.for_each(|arm| editor.remove_block(arm));
        true
    }

    /// For `a && b` and `a || b`: an arm that only branches again, one way to the other arm.
    pub(super) fn join_conditions(&mut self, head: BlockId, arms: [BlockId; 2]) -> bool {
        (0..2).any(|side| self.join_condition(head, arms, side).is_some())
    }

    fn join_condition(&mut self, head: BlockId, arms: [BlockId; 2], side: usize) -> Option<()> {
        let second = arms[side];
        let common = arms[1 - side];
        let (&[_], &[on_true, on_false]) =
            (self.editor.predecessors(second), self.editor.successors(second))
        else {
            return None;
        };
        if (on_true == common) == (on_false == common) || common <= head {
            return None;
        }
        let mut outcomes = [self.condition(second)?; 2];
        let mut sources = [head; 2];
        sources[side] = second;
        let insts = self.cheap_insts(head, sources, common, MAX_CONDITION_COST)?;
        // A trip count is found from an exit test of its own.
        let loops = self.cx.loops();
        if loops.innermost(head).is_some_and(|id| !loops.contains(id, common)) {
            return None;
        }
        self.hoist(insts, head);
        self.remark_on_branch(head, "two conditions are now tested with one branch");
        self.select_incoming(head, sources, common, second);
        outcomes[1 - side] = self.editor.add_int(Type::I1, (on_true == common).into());
        let both = self.select(head, self.condition(head)?, outcomes);
        self.editor.set_operand(self.editor.terminator(second)?, 0, both);
        jump_to(&mut self.editor, head, second);
        Some(())
    }

    /// For a small switch that only chooses the value of one phi.
    pub(super) fn switch_to_selects(&mut self, head: BlockId) -> bool {
        let editor = &self.editor;
        let Some(switch) = editor.terminator(head) else { return false };
        let Op::Switch(_, value, cases) = editor[switch].op else { return false };
        let targets = editor.successors(head);
        if targets.len() > MAX_SELECTED_CASES + 1 {
            return false;
        }
        let way = |&target: &BlockId| match self.exit_of_arm(target) {
            Some(exit) if self.only_op(target).is_some() => (target, exit),
            _ => (head, target),
        };
        let ways: SmallVec<[_; MAX_SELECTED_CASES + 1]> = targets.iter().map(way).collect();
        let (default, join) = ways[0];
        if join <= head || ways.iter().any(|&(_, exit)| exit != join) {
            return false;
        }
        let &[phi] = &editor.phis(join)[..] else { return false };
        if cost::words(editor, editor[phi].ty) > 2 {
            return false;
        }
        self.remark_on_branch(head, "the switch only chooses a value, which is now selected");
        // A switch on `undef` is undefined, so the value may be tested many times.
        let cases = SmallVec::<[_; MAX_SELECTED_CASES]>::from_slice(editor.list(cases));
        let mut chosen = editor.incoming(phi, default);
        for (case, &(source, _)) in cases.into_iter().zip(&ways[1..]) {
            let test =
                Cursor::before(&mut self.editor, switch).compare(IntPredicate::Eq, value, case);
            chosen = self.select(head, test, [self.editor.incoming(phi, source), chosen]);
        }
        jump_to(&mut self.editor, head, join);
        self.editor.set_incoming(phi, head, chosen);
        for (arm, _) in ways.into_iter().filter(|&(source, _)| source != head) {
            self.editor.remove_block(arm);
        }
        true
    }

    fn hoist(&mut self, insts: Insts, head: BlockId) {
        for id in insts {
            self.editor.move_to(id, Place::End(head), Motion::Speculative);
        }
    }

    /// The instructions of the `sources` besides `head`, if it is safe and cheap to run them all.
    fn cheap_insts(
        &self,
        head: BlockId,
        sources: [BlockId; 2],
        join: BlockId,
        budget: u32,
    ) -> Option<Insts> {
        let editor = &self.editor;
        let arms = sources.into_iter().filter(|&source| source != head);
        let mut insts = Insts::new();
        for id in arms.flat_map(|arm| editor.insts_in(arm)) {
            let op = editor[id].op;
            if op.is_terminator() {
                continue;
            }
            let is_safe = !op.is_block_input() && editor.effects(&op).is_speculatable();
            if !is_safe || insts.len() == MAX_SPECULATED_INSTS {
                return None;
            }
            insts.push(id);
        }
        let mut total: u32 = insts.iter().map(|&id| cost::alone(editor, id)).sum();
        for phi in editor.insts_in(join).take_while(|&id| editor[id].op.is_block_input()) {
            if total > budget {
                break;
            }
            let [a, b] = sources.map(|source| editor.incoming(phi, source));
            if a != b {
                total += cost::words(editor, editor[phi].ty).max(1);
            }
        }
        (total <= budget).then_some(insts)
    }

    /// Has the edge from `kept` carry what the phis of `join` took from either source.
    fn select_incoming(
        &mut self,
        head: BlockId,
        sources: [BlockId; 2],
        join: BlockId,
        kept: BlockId,
    ) {
        let test = self.condition(head).expect("it ends in a branch");
        for phi in self.editor.phis(join) {
            let [a, b] = sources.map(|source| self.editor.incoming(phi, source));
            if a != b {
                let Inst { ty, origin, .. } = self.editor[phi];
                let select = Inst::new(Op::Select(test, a, b), ty, origin);
                let select = self.editor.insert(Place::End(head), select);
                self.editor.set_incoming(phi, kept, select.into());
            }
        }
    }

    fn select(&mut self, head: BlockId, test: Value, [a, b]: [Value; 2]) -> Value {
        let branch = self.editor.terminator(head).expect("it ends in a branch");
        let ty = self.editor.type_of(a);
        Cursor::before(&mut self.editor, branch).add(Op::Select(test, a, b), ty)
    }
}
