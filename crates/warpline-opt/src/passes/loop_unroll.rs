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

mod plan;
mod remainder;
pub(super) mod unmet;

use rustc_hash::FxHashMap;
use warpline_ir::{Function, LoopHints, Unroll};

use self::plan::Plan;
use crate::analysis::{LoopId, Loops};
use crate::utils::loops::{LoopCopier, close_loops, hints};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let plans = plan::all(function, cx);
    if plans.is_empty() {
        return None;
    }
    let editor = close_loops(function, cx, plans.iter().map(|&(id, _)| id));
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
