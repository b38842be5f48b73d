//! Says why a loop that asked to be unrolled was not. The passes take each request that they meet
//! off its loop, so those that a lowered function still has were not met.

use warpline_ir::{BlockId, Function, InstId, Unroll};

use crate::{Analyses, Remark};

pub(crate) fn requests(function: &Function, analyses: &dyn Analyses) -> Vec<(InstId, Remark)> {
    let unmet = |latch: BlockId| {
        let terminator = function.terminator(latch);
        let requested = function.facts(function[terminator].op.facts()).loop_hints.unroll;
        let is_request = !matches!(requested, Unroll::Unspecified | Unroll::Disable);
        let mut successors = function.cfg().successors(latch).iter().filter(|_| is_request);
        let header = *successors.find(|&&to| to <= latch)?;
        Some((terminator, Remark::Declined(reason(function, analyses, header, requested))))
    };
    function.blocks().filter_map(unmet).collect()
}

fn reason(
    function: &Function,
    analyses: &dyn Analyses,
    header: BlockId,
    requested: Unroll,
) -> &'static str {
    let loops = analyses.loops();
    let Some(id) = loops.headed_by(header).filter(|&id| loops[id].is_reducible) else {
        return "the loop is not unrolled: it has a cycle with two ways in";
    };
    let trips = analyses.scev().trip_count(function, loops, analyses.dominators(), id);
    let is_counted = trips.is_some_and(|trips| trips.if_entered(function).is_some());
    match requested {
        Unroll::Count(_) => "the loop is not unrolled: the code would be too large",
        _ if is_counted => "the loop is not unrolled fully: the code would be too large",
        _ => "the loop is not unrolled: its trip count is no known constant",
    }
}
