//! Chooses the loops to unroll, and how.

use warpline_ir::{Effects, Function, LoopHints, Op, Table, Unroll, Value};

use super::remainder;
use crate::analysis::{ExitTest, LoopId, Loops, TripCount};
use crate::utils::loops::{
    LoopSize, MAX_FULL_COST, MAX_REQUESTED_COST, MAX_UNDECIDED, Unrolling, growth_budget, hints,
};
use crate::{Context, Remark};

/// The machine instructions that the copies may come to, unless the loop asks for them. A longer
/// body already outweighs its test.
const MAX_COST: u64 = 100;
/// Each load in flight takes registers, and a short run does not reach the unrolled loop at all.
const MAX_FACTOR: u64 = 4;
/// For a loop that asks, or that is little more than its test.
const MAX_EAGER_FACTOR: u64 = 8;
const MAX_TINY_COST: u64 = 5;
/// With no remainder to pay for, more copies are worth it.
const MAX_EXACT_FACTOR: u64 = 16;

pub(super) enum Plan {
    Full(Unrolling),
    /// The count is a multiple of the factor.
    Exact(u32),
    /// Each copy makes its own test.
    Tested(u32),
    WithRemainder(u32, Box<TripCount>),
}

/// In descending order. No loop is within another: an outer one waits for the next run.
pub(super) fn all(function: &Function, cx: &dyn Context) -> Vec<(LoopId, Plan)> {
    let loops = cx.loops();
    let mut plans: Vec<(LoopId, Plan)> = Vec::new();
    let mut is_changed = Table::filled(loops.len(), false);
    let mut is_planned = is_changed.clone();
    let mut budget = growth_budget(function);
    for id in loops.ids().rev() {
        if !is_changed[id]
            && loops[id].is_reducible
            && let Some(plan) = plan(function, cx, id, &mut budget)
        {
            is_planned[id] = true;
            plans.push((id, plan));
            is_changed[id] = true;
        }
        if let Some(parent) = loops[id].parent {
            is_changed[parent] |= is_changed[id];
        }
    }
    // A count is in terms of the values that there are now, so it must not rest on a loop that is
    // copied first.
    let is_copied = |value: Value| {
        let home = value.as_inst().and_then(|id| loops.innermost(function.block_of(id)));
        let mut around = std::iter::successors(home, |&id| loops[id].parent);
        around.any(|id| is_planned[id])
    };
    plans.retain(|(_, plan)| match plan {
        Plan::WithRemainder(_, trips) => {
            !is_copied(trips.test.limit) && !trips.start.atoms().any(|atom| is_copied(atom.value))
        }
        _ => true,
    });
    plans
}

fn plan(function: &Function, cx: &dyn Context, id: LoopId, budget: &mut u64) -> Option<Plan> {
    let loops = cx.loops();
    let hints = hints(function, loops, id);
    let is_wanted = match hints.unroll {
        Unroll::Disable | Unroll::Full => false,
        Unroll::Unspecified => loops[id].is_innermost && !hints.no_runtime_unroll,
        Unroll::Enable | Unroll::Count(_) => true,
    };
    let size = is_wanted.then(|| LoopSize::of(function, loops, id))?;
    let planner = Planner { function, cx, loops, id, hints, size };
    let plan = match hints.unroll {
        Unroll::Count(factor) => planner.requested(factor),
        _ => planner.few_trips().or_else(|| planner.worthwhile()),
    }?;
    *budget = budget.checked_sub(planner.size.insts * u64::from(plan.copies()))?;
    Some(plan)
}

struct Planner<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    loops: &'a Loops,
    id: LoopId,
    hints: LoopHints,
    size: LoopSize,
}

impl Planner<'_> {
    /// How many copies come to no more than `max_cost`.
    fn fitting(&self, max_cost: u64) -> u64 {
        max_cost / self.size.cost.max(1)
    }

    fn requested(&self, factor: u32) -> Option<Plan> {
        if u64::from(factor) > self.fitting(MAX_REQUESTED_COST) {
            return None;
        }
        let Some(trips) = self.trips() else { return Some(Plan::Tested(factor)) };
        Some(match trips.constant(self.function) {
            Some(count) if count.is_multiple_of(factor.into()) => Plan::Exact(factor),
            _ if self.may_have_remainder(&trips, factor) => {
                Plan::WithRemainder(factor, trips.into())
            }
            _ => Plan::Tested(factor),
        })
    }

    /// A loop may have shrunk since `loop-unroll-full` saw it, and ranges may bound its count.
    fn few_trips(&self) -> Option<Plan> {
        let Planner { function, cx, loops, id, .. } = *self;
        let test = ExitTest::of(function, loops, id, loops[id].latch()?)?;
        if !test.limit.is_const() && self.fitting(MAX_COST) < 2 {
            return None;
        }
        let bound = Unrolling::of(function, cx.ranges(), &self.trips()?)?;
        let is_small = u64::from(bound.count) <= self.fitting(MAX_FULL_COST).max(1);
        (is_small && bound.undecided <= MAX_UNDECIDED).then_some(Plan::Full(bound))
    }

    fn worthwhile(&self) -> Option<Plan> {
        let Planner { function, loops, id, .. } = *self;
        let is_asked = self.hints.unroll == Unroll::Enable;
        let most = self.fitting(if is_asked { 4 * MAX_COST } else { MAX_COST });
        // A call costs far more than the test.
        if most < 2 || !is_asked && self.size.effects.contains(Effects::MAY_NOT_RETURN) {
            return None;
        }
        let trips = self.trips()?;
        let is_eager = is_asked || self.size.cost <= MAX_TINY_COST;
        let factor = 1 << most.min(if is_eager { MAX_EAGER_FACTOR } else { MAX_FACTOR }).ilog2();
        if let Some(count) = trips.constant(function) {
            let mut factors = (u64::from(factor / 2).max(2)..=most.min(MAX_EXACT_FACTOR)).rev();
            if let Some(divisor) = factors.find(|&it| count.is_multiple_of(it)) {
                return Some(Plan::Exact(divisor as u32));
            }
        }
        // A loop that often leaves early would not earn back its longer start.
        let is_wanted = is_asked || loops.exits(id, function.cfg()).nth(1).is_none();
        (is_wanted && self.may_have_remainder(&trips, factor))
            .then_some(Plan::WithRemainder(factor, trips.into()))
    }

    fn trips(&self) -> Option<TripCount> {
        let Planner { function, loops, id, .. } = *self;
        let test = ExitTest::of(function, loops, id, loops[id].latch()?)?;
        // Most loops over a grid step by a variable, and those need not be looked into.
        let step = function.op_of(test.counter);
        if matches!(step, Some(Op::Binary(_, _, step)) if !step.is_const()) {
            return None;
        }
        self.cx.scev().latch_count(function, loops, id)
    }

    fn may_have_remainder(&self, trips: &TripCount, factor: u32) -> bool {
        let Planner { function, cx, loops, id, .. } = *self;
        let span = u128::from(factor) * u128::from(trips.step.unsigned_abs());
        if self.hints.no_runtime_unroll || span >> (trips.bits(function) - 1) != 0 {
            return false;
        }
        let ExitTest { compare, block, .. } = trips.test;
        let is_uniform = || {
            remainder::is_test_sure_to_run(function, loops, id)
                && cx.divergence().is_uniform(function, loops, compare.into(), block)
        };
        let is_safe = !self.size.effects.contains(Effects::CONVERGENT) || is_uniform();
        if !is_safe {
            let reason = "threads may differ in this count, and the loop involves them all";
            cx.remark(compare, Remark::Declined(reason));
        }
        is_safe
    }
}

impl Plan {
    fn copies(&self) -> u32 {
        match *self {
            Plan::Full(unrolling) => unrolling.count,
            Plan::Exact(factor) | Plan::Tested(factor) | Plan::WithRemainder(factor, _) => factor,
        }
    }

    pub(super) fn description(&self) -> &'static str {
        match self {
            Plan::Full(_) => "the loop runs only a few times, and is unrolled fully",
            Plan::Exact(_) => "the loop now does several iterations at a time",
            Plan::Tested(_) => "the loop now does several iterations at a time, each with its test",
            Plan::WithRemainder(..) => {
                "the loop now does several iterations at a time, and a second one does the rest"
            }
        }
    }
}
