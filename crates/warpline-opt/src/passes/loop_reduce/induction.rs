//! Removes an induction variable that another can stand in for: a congruent one, with the same start
//! and step, or, if it only ends the loop, any with the same step or the opposite one.

use smallvec::SmallVec;
use warpline_ir::{BinOp, Inst, IntPredicate, Motion, Op, Place};

use super::Reducer;
use crate::Remark;
use crate::analysis::{LoopId, TripCount};
use crate::utils::Cursor;
use crate::utils::loops::InductionVariable;
use crate::utils::loops::preheader;

/// More induction variables than this are not compared with each other.
const MAX_VARIABLES: usize = 16;

type Variables = SmallVec<[InductionVariable; 4]>;

impl Reducer<'_> {
    pub(super) fn remove_redundant_variables(&mut self, within: LoopId) {
        let mut kept = Variables::new();
        for variable in self.induction_variables(within) {
            match kept.iter_mut().find(|it| it.start == variable.start && it.step == variable.step)
            {
                Some(congruent) => self.merge_into(congruent, variable),
                None => kept.push(variable),
            }
        }
        if kept.len() > 1
            && let Some(trips) = self.cx.scev().latch_count(self.function, self.loops, within)
            && trips.test.predicate == IntPredicate::Ne
            && let Some(old) = kept.iter().find(|it| self.only_ends_loop(it, &trips))
            && let Some(new) = kept.iter().find(|it| self.can_end_loop(it, old, &trips))
        {
            self.replace_exit_test(within, &trips, old, new);
        }
    }

    fn induction_variables(&self, within: LoopId) -> Variables {
        let all = InductionVariable::all(self.function, self.loops, within);
        all.filter(|it| self.editor.contains(it.next)).take(MAX_VARIABLES).collect()
    }

    fn merge_into(&mut self, kept: &mut InductionVariable, duplicate: InductionVariable) {
        self.cx.remark(duplicate.phi, Remark::Rewrote("an equal counter serves for this one"));
        // Whichever increment comes to feed the phi must be no more poisonous than either was.
        self.editor.intersect_annotations(kept.next, duplicate.next);
        self.editor.replace(duplicate.phi, kept.phi.into());
        // Keep the earlier increment, so that only one is live across the loop.
        let earlier = kept.next.min(duplicate.next);
        let later = kept.next.max(duplicate.next);
        if self.cx.dominators().is_available(self.function, earlier.into(), later) {
            self.editor.merge(earlier, later);
            kept.next = earlier;
        }
        self.savings.add_use(kept.phi.into());
        self.savings.add_use(kept.next.into());
    }

    fn only_counts(&self, variable: &InductionVariable) -> bool {
        self.savings.use_count(variable.phi) == 1
    }

    fn only_ends_loop(&self, variable: &InductionVariable, trips: &TripCount) -> bool {
        trips.test.counter == variable.next.into()
            && self.only_counts(variable)
            && self.savings.use_count(variable.next) == 2
            && self.cx.uses().is_single(trips.test.compare.into())
    }

    fn can_end_loop(
        &self,
        new: &InductionVariable,
        old: &InductionVariable,
        trips: &TripCount,
    ) -> bool {
        let function = self.function;
        let keeps_pace = function
            .small_int(new.step)
            .is_some_and(|step| step == trips.step || step == trips.step.wrapping_neg());
        // A start that may be poison would now reach the branch.
        let is_defined = function.int(new.start).is_some()
            || self.cx.poison().poison_is_ub(new.phi) && !function.has_undef(new.start);
        !self.only_counts(new)
            && function[new.phi].ty == function[old.phi].ty
            && keeps_pace
            && is_defined
            && function.block_of(new.next) == function.block_of(trips.test.compare)
    }

    fn replace_exit_test(
        &mut self,
        within: LoopId,
        trips: &TripCount,
        old: &InductionVariable,
        new: &InductionVariable,
    ) {
        self.cx.remark(trips.test.compare, Remark::Rewrote("another counter now ends the loop"));
        let Inst { op: Op::ICmp(predicate, ..), ty, origin, .. } =
            self.function[trips.test.compare]
        else {
            unreachable!("a trip count comes from a comparison")
        };
        let editor = &mut self.editor;
        let start = self.freezer.freeze(editor, new.start);
        let preheader = preheader(editor, self.loops, within);
        let mut cursor = Cursor::new(editor, Place::End(preheader), trips.test.compare);
        let distance = if new.step == old.step {
            cursor.binary(BinOp::Sub, trips.test.limit, old.start)
        } else {
            cursor.binary(BinOp::Sub, old.start, trips.test.limit)
        };
        let limit = cursor.binary(BinOp::Add, start, distance);
        editor.drop_poison_annotations(new.next);
        editor.set(
            trips.test.compare,
            Inst::new(Op::ICmp(predicate, new.next.into(), limit), ty, origin),
        );
        editor.move_to(
            trips.test.compare,
            Place::End(self.function.block_of(trips.test.compare)),
            Motion::Guarded,
        );
    }
}
