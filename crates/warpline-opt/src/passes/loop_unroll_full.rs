//! Replaces a loop that runs a known number of times by so many copies of its body.
//!
//! ```text
//! loop:                                     store %x, %a[0]
//!   %i = phi [0], [%next]                   store %x, %a[1]
//!   store %x, %a[%i]                  =>    store %x, %a[2]
//!   %next = add %i, 1
//!   br (%next < 3), %loop, %exit
//! ```
//!
//! A loop is unrolled if it asks to be, if that lets an array live in registers, or if the result is
//! small. A nest is unrolled in one go, but for inner loops whose counts depend on the outer ones:
//! those wait for the next run.
//!
//! Each thread runs the same instructions in the same order, less the tests whose outcomes are known.
//! The threads that ran a convergent operation together in one iteration run the same copy of it.

mod folding;
mod simulate;

use rustc_hash::FxHashMap;
use warpline_ir::{Function, Table, Unroll};

use self::folding::Folding;
use crate::analysis::{ExitTest, LoopId, Loops};
use crate::utils::loops::{
    LoopCopier, MAX_FULL_COST, MAX_REQUESTED_COST, MAX_UNDECIDED, Unrolling, close_loops,
    growth_budget, hints,
};
use crate::{Context, Remark};

/// An array in local memory costs far more than the room that this much code takes.
const MAX_ARRAY_COST: u64 = 1 << 13;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let unrollings = Planner::new(function, cx).plan();
    if unrollings.is_empty() {
        return None;
    }
    let editor = close_loops(function, cx, unrollings.keys().copied());
    let is_outermost = |&id: &LoopId| {
        loops.enclosing(loops[id].header).skip(1).all(|outer| !unrollings.contains_key(&outer))
    };
    let planned = loops.ids().filter(|id| unrollings.contains_key(id));
    let outermost: Vec<_> = planned.filter(is_outermost).map(|id| (id, unrollings[&id])).collect();
    let mut copier = LoopCopier::new(editor, loops, unrollings);
    for (id, unrolling) in outermost {
        copier.begin_replacement(id);
        copier.unroll_fully(id, unrolling);
        copier.end(id);
    }
    copier.editor.finish_clean()
}

struct Planner<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    loops: &'a Loops,
    folding: Folding,
    /// Of one iteration of each loop, with the loops inside it as they are planned.
    sizes: Table<LoopId, Size>,
    budget: u64,
}

#[derive(Clone, Copy, Default)]
struct Size {
    insts: u64,
    /// Of what is left once the counters are constants.
    cost: u64,
    has_call: bool,
}

impl<'a> Planner<'a> {
    fn new(function: &'a Function, cx: &'a dyn Context) -> Planner<'a> {
        let loops = cx.loops();
        let folding = Folding::new(function, loops);
        let mut sizes = Table::filled(loops.len(), Size::default());
        for block in function.blocks() {
            let Some(id) = loops.innermost(block) else { continue };
            for inst in function.insts_in(block) {
                sizes[id].insts += 1;
                sizes[id].cost += folding.cost(function, inst);
                sizes[id].has_call |= function.direct_callee(function[inst].op).is_some();
            }
        }
        Planner { function, cx, loops, folding, sizes, budget: growth_budget(function) }
    }

    /// Inner loops first, for an outer one is as large as they have become.
    fn plan(mut self) -> FxHashMap<LoopId, Unrolling> {
        let mut unrollings = FxHashMap::default();
        for id in self.loops.ids().rev() {
            let mut size = self.sizes[id];
            match self.loops[id].is_reducible.then(|| self.choose(id)).flatten() {
                Some(unrolling) => {
                    unrollings.insert(id, unrolling);
                    let trips = self.trips(id, unrolling);
                    self.budget -= size.insts * u64::from(unrolling.count - 1);
                    size.insts *= trips.max(1);
                    size.cost *= trips;
                }
                // Its counter and its test do not fold after all.
                None => size.cost += 4,
            }
            if let Some(parent) = self.loops[id].parent {
                self.sizes[parent].insts += size.insts;
                self.sizes[parent].cost += size.cost;
                self.sizes[parent].has_call |= size.has_call;
            }
        }
        unrollings
    }

    /// How often the body runs. A test at the top runs once more.
    fn trips(&self, id: LoopId, unrolling: Unrolling) -> u64 {
        u64::from(unrolling.count) - self.extra_tests(id)
    }

    fn extra_tests(&self, id: LoopId) -> u64 {
        let latch = self.loops[id].latches[0];
        self.function.cfg().successors(latch).iter().all(|&to| self.loops.contains(id, to)).into()
    }

    fn choose(&self, id: LoopId) -> Option<Unrolling> {
        let Size { insts, cost, has_call } = self.sizes[id];
        let requested = hints(self.function, self.loops, id).unroll;
        let (max_cost, reason) = match requested {
            Unroll::Disable => (0, "the loop runs just once"),
            Unroll::Enable | Unroll::Full | Unroll::Count(_) => {
                (MAX_REQUESTED_COST, "the loop is unrolled fully, as it asks")
            }
            // A caller may inline what is called, and will see the loop at its true size.
            Unroll::Unspecified if has_call && !self.function.header.is_kernel => {
                (0, "the loop runs just once")
            }
            Unroll::Unspecified if self.folding.indexes_array(id) => {
                (MAX_ARRAY_COST, "the loop is unrolled fully, so that an array can be in registers")
            }
            Unroll::Unspecified => (MAX_FULL_COST, "the loop is short, and is unrolled fully"),
        };
        let mut max_trips = (max_cost / cost.max(1)).max(1);
        if let Unroll::Count(count) = requested {
            max_trips = max_trips.min(count.into());
        }
        let max_count = (max_trips + self.extra_tests(id)).min(self.budget / insts + 1);
        let max_count = u32::try_from(max_count).ok()?;
        let is_urged = max_cost > MAX_FULL_COST;
        let unrolling = simulate::run(self.function, self.cx, id, max_count)
            .or_else(|| is_urged.then(|| self.symbolic_count(id, max_count))?)?;
        let max_undecided = if self.folding.indexes_array(id) { u32::MAX } else { MAX_UNDECIDED };
        let latch = self.function.terminator(self.loops[id].latches[0]);
        (unrolling.undecided <= max_undecided || matches!(requested, Unroll::Full | Unroll::Enable))
            .then_some(unrolling)
            .inspect(|_| self.cx.remark(latch, Remark::Rewrote(reason)))
    }

    /// For a counter whose start is not constant.
    fn symbolic_count(&self, id: LoopId, max_count: u32) -> Option<Unrolling> {
        let Planner { function, cx, loops, .. } = *self;
        let blocks = loops.always_run(id, cx.dominators());
        let tests = blocks.filter_map(|block| ExitTest::of(function, loops, id, block));
        let counts = tests.filter_map(|test| cx.scev().exit_count(function, loops, id, test));
        let unrollings = counts.filter_map(|trips| Unrolling::of(function, cx.ranges(), &trips));
        // A mere bound may be far above what the loop ever runs.
        let is_tight = |it: &Unrolling| it.undecided <= MAX_UNDECIDED + 1;
        unrollings.filter(|it| it.count <= max_count && is_tight(it)).min_by_key(|it| it.count)
    }
}
