//! Removes a counter that another one can stand in for: one with the same start and step, or, if it
//! only ends the loop, any with the same step or the opposite one.

use smallvec::SmallVec;
use warpline_ir::{BinOp, Inst, InstId, Op, Place, Value};

use super::Reducer;
use crate::Remark;
use crate::analysis::LoopId;
use crate::rewrite::{Cursor, drop_poison_flags};

/// More counters than this are not compared with each other.
const MOST_COUNTERS: usize = 16;

/// `phi = start, next` and `next = phi + step`.
#[derive(Clone, Copy)]
struct Counter {
    phi: InstId,
    next: InstId,
    start: Value,
    step: Value,
}

impl Reducer<'_> {
    pub(super) fn share_counters(&mut self, within: LoopId) {
        let mut kept = SmallVec::<[Counter; 4]>::new();
        for counter in self.counters(within) {
            let is_twin =
                |other: &&Counter| (other.start, other.step) == (counter.start, counter.step);
            let Some(&twin) = kept.iter().find(is_twin) else {
                kept.push(counter);
                continue;
            };
            let editor = self.draft.edit();
            let common = editor[twin.next].flags & editor[counter.next].flags;
            editor.set(twin.next, editor[twin.next].with_flags(common));
            editor.set(counter.next, editor[counter.next].with_flags(common));
            editor.replace(counter.phi, twin.phi.into());
            // The later of the two sums goes, or the earlier would need a register of its own.
            let (earlier, later) = (twin.next.min(counter.next), twin.next.max(counter.next));
            let is_present = editor.is_placed(earlier) && editor.is_placed(later);
            if is_present
                && self.analyses.dominators().is_available(self.function, earlier.into(), later)
            {
                editor.replace(later, earlier.into());
            }
            self.ledger.keep(twin.phi.into());
            self.ledger.keep(twin.next.into());
            self.analyses
                .remark(counter.phi, Remark::Rewrote("an equal counter serves for this one"));
        }
        if kept.len() > 1 {
            self.replace_exit_counter(within, &kept);
        }
    }

    fn counters(&self, within: LoopId) -> SmallVec<[Counter; 4]> {
        let (function, header) = (self.function, self.loops[within].header);
        let counter = |(phi, inputs): (InstId, &[Value])| {
            let input = |from| inputs[function.cfg().phi_index(from, header)];
            let (start, next) =
                (input(self.loops[within].entry?), input(self.loops[within].latch()?).as_inst()?);
            let Op::Binary(BinOp::Add, own, step) = function[next].op else { return None };
            let is_fixed = !self.loops.computes(within, function, step);
            (own == phi.into() && is_fixed).then_some(Counter { phi, next, start, step })
        };
        function.phis(header).filter_map(counter).take(MOST_COUNTERS).collect()
    }

    fn replace_exit_counter(&mut self, within: LoopId, counters: &[Counter]) -> Option<()> {
        let (function, loops) = (self.function, self.loops);
        let trips = self.analyses.scev().trip_count(function, loops, within)?;
        let is_idle = |counter: &Counter| self.ledger.count(counter.phi) == 1;
        let old = counters.iter().find(|counter| {
            trips.counter == counter.next.into()
                && is_idle(counter)
                && self.ledger.count(counter.next) == 2
        })?;
        let keeps_pace = |other: &&Counter| {
            let step = function.small_int(other.step);
            function[other.phi].ty == function[old.phi].ty
                && [trips.step, trips.step.wrapping_neg()].map(Some).contains(&step)
        };
        // A start that may be poison would now reach the branch.
        let is_defined = |other: &&Counter| {
            function.int(other.start).is_some() || self.analyses.poison().is_fatal(other.phi)
        };
        let is_available =
            |other: &&Counter| function.block_of(other.next) == function.block_of(trips.test);
        let new = counters
            .iter()
            .filter(|other| !is_idle(other) && self.draft.has(other.next))
            .filter(keeps_pace)
            .filter(is_defined)
            .find(is_available)?;
        let Op::ICmp(predicate, ..) = function[trips.test].op else { return None };
        if !self.analyses.uses().is_single(trips.test.into()) {
            return None;
        }

        let editor = self.draft.edit();
        let preheader = self.preheaders.of(editor, loops, within);
        let mut cursor = Cursor::new(editor, Place::End(preheader), trips.test);
        let (to, from) =
            if new.step == old.step { (trips.limit, old.start) } else { (old.start, trips.limit) };
        let distance = cursor.binary(BinOp::Sub, to, from);
        let limit = cursor.binary(BinOp::Add, new.start, distance);
        drop_poison_flags(editor, new.next);
        let test = function[trips.test];
        editor.set(
            trips.test,
            Inst::new(Op::ICmp(predicate, new.next.into(), limit), test.ty, test.origin),
        );
        editor.move_to(trips.test, Place::End(function.block_of(trips.test)));
        self.analyses.remark(trips.test, Remark::Rewrote("another counter now ends the loop"));
        Some(())
    }
}
