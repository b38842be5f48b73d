//! Has a loop do the work of several iterations at a time. The original does those that remain.
//!
//! ```text
//!                                   if n >= 4:
//! do                                  stop = n - n % 4
//!   use(i); i += 1           =>       do use(i); use(i + 1); use(i + 2); use(i + 3); i += 4
//! while i < n                         while i != stop
//!                                     if i >= n: goto exit
//!                                   do use(i); i += 1 while i < n
//! ```
//!
//! The copies skip only tests that are sure to hold in exact arithmetic, and the last one is made as
//! before, so it does not matter whether the counter may wrap. The limit is now read before the
//! loop, and is frozen unless the first iteration was sure to branch on it.
//!
//! Threads with different counts would run different copies of one iteration. So a loop with a
//! convergent operation gets a remainder only if all threads agree on its count.

mod remainder;
pub(super) mod unmet;

use rustc_hash::FxHashMap;
use warpline_ir::{Editor, Effects, Function, LoopHints, Op, Table, Unroll, Value};

use crate::analysis::{ExitTest, LoopId, Loops, TripCount};
use crate::utils::loops::{
    LoopCopier, LoopSize, MAX_REQUESTED_COST, Unrolling, close_loop, growth_budget, hints,
};
use crate::{Context, Remark};

/// The machine instructions that the copies may come to, unless the loop asks for them. A longer
/// body already outweighs its test.
const MAX_COST: u64 = 100;
const MAX_FACTOR: u64 = 8;
/// With no remainder to pay for, more copies are worth it.
const MAX_EXACT_FACTOR: u64 = 32;

enum Plan {
    Full(Unrolling),
    /// The count is a multiple of the factor.
    Exact(u32),
    /// Each copy makes its own test.
    Tested(u32),
    WithRemainder(u32, TripCount),
}

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    if !function.cfg().has_cycle() {
        return None;
    }
    let loops = cx.loops();
    let plans = plan_all(function, cx);
    if plans.is_empty() {
        return None;
    }
    let mut editor = Editor::new(function);
    for &(id, _) in &plans {
        close_loop(&mut editor, function.cfg(), cx.dominators(), loops, id);
    }
    let mut copier = LoopCopier::new(editor, loops, FxHashMap::default());
    for (id, plan) in plans.iter().rev() {
        cx.remark(function.terminator(loops[*id].latches[0]), Remark::Rewrote(plan.description()));
        let hints = unrolled_hints(function, cx, *id);
        match *plan {
            Plan::Full(unrolling) => {
                copier.begin_replacement(*id);
                copier.unroll_fully(*id, unrolling);
            }
            Plan::Exact(factor) => unroll(&mut copier, loops, *id, factor, factor - 1, hints),
            Plan::Tested(factor) => unroll(&mut copier, loops, *id, factor, 0, hints),
            Plan::WithRemainder(factor, ref trips) => {
                remainder::unroll(function, loops, &mut copier, *id, factor, trips, hints);
            }
        }
        copier.end(*id);
    }
    copier.editor.finish_clean()
}

/// The first `untested` copies stay in the loop without a test.
fn unroll(
    copier: &mut LoopCopier,
    loops: &Loops,
    id: LoopId,
    factor: u32,
    untested: u32,
    hints: LoopHints,
) {
    copier.begin_replacement(id);
    let header = copier.open_loop(id).expect("the preheader leads there");
    let back_edge = (loops[id].latches[0], loops[id].header);
    for copy in 0..factor {
        copier.copy_iteration(id, (copy < untested).then_some(back_edge));
    }
    copier.close_loop(id, &header, hints);
}

fn unrolled_hints(function: &Function, cx: &dyn Context, id: LoopId) -> LoopHints {
    let hints = hints(function, cx.loops(), id);
    let trips = || cx.scev().latch_count(function, cx.loops(), id)?.constant(function);
    // With a constant count that was a request to unroll fully, and it still stands.
    let is_unmet = hints.unroll == Unroll::Enable && trips().is_some();
    // ptxas would unroll it once more.
    LoopHints { unroll: if is_unmet { Unroll::Full } else { Unroll::Disable }, ..hints }
}

/// In descending order. No loop is within another: an outer one waits for the next run.
fn plan_all(function: &Function, cx: &dyn Context) -> Vec<(LoopId, Plan)> {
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
    let fitting = |max_cost| max_cost / size.cost.max(1);
    let affordable = fitting(MAX_REQUESTED_COST).min(*budget / size.insts);
    let planner = Planner { function, cx, loops, id, hints, effects: size.effects };
    let plan = match hints.unroll {
        Unroll::Count(factor) if u64::from(factor) > affordable => None,
        Unroll::Count(factor) => Some(planner.requested(factor)),
        Unroll::Enable => planner.worthwhile(fitting(4 * MAX_COST).min(affordable)),
        // A call costs far more than the test.
        _ if size.effects.contains(Effects::MAY_NOT_RETURN) => None,
        _ => planner.worthwhile(fitting(MAX_COST).min(affordable)),
    }?;
    *budget = budget.saturating_sub(size.insts * u64::from(plan.copies()));
    Some(plan)
}

struct Planner<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    loops: &'a Loops,
    id: LoopId,
    hints: LoopHints,
    effects: Effects,
}

impl Planner<'_> {
    fn requested(&self, factor: u32) -> Plan {
        let Some(trips) = self.trips() else { return Plan::Tested(factor) };
        match trips.constant(self.function) {
            Some(count) if count.is_multiple_of(factor.into()) => Plan::Exact(factor),
            _ if self.may_have_remainder(&trips, factor) => Plan::WithRemainder(factor, trips),
            _ => Plan::Tested(factor),
        }
    }

    /// For a loop of which `max_factor` copies are small.
    fn worthwhile(&self, max_factor: u64) -> Option<Plan> {
        let Planner { function, cx, loops, id, .. } = *self;
        if max_factor < 2 {
            return None;
        }
        let trips = self.trips()?;
        let bound = Unrolling::of(function, cx.ranges(), &trips);
        if let Some(bound) = bound.filter(|it| u64::from(it.count) <= MAX_FACTOR) {
            return (u64::from(bound.count) <= 2 * max_factor).then_some(Plan::Full(bound));
        }
        let factor = 1 << max_factor.min(MAX_FACTOR).ilog2();
        if let Some(count) = trips.constant(function) {
            let mut factors =
                (u64::from(factor / 2).max(2)..=max_factor.min(MAX_EXACT_FACTOR)).rev();
            if let Some(divisor) = factors.find(|&it| count.is_multiple_of(it)) {
                return Some(Plan::Exact(divisor as u32));
            }
        }
        // A loop that often leaves early would not earn back its longer start.
        let is_wanted =
            self.hints.unroll == Unroll::Enable || loops.exits(id, function.cfg()).nth(1).is_none();
        (is_wanted && self.may_have_remainder(&trips, factor))
            .then_some(Plan::WithRemainder(factor, trips))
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
        let is_safe = !self.effects.contains(Effects::CONVERGENT) || is_uniform();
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

    fn description(&self) -> &'static str {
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
