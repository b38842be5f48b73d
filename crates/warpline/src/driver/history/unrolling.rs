//! Follows what the unrolling passes do with each loop. A loop is known by the origin of its
//! backward branch, which its copies share.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Function, InstId, Origin};
use warpline_opt::analysis::{LoopId, Loops};
use warpline_opt::{Analyses, Pass, Remark, obstacles};

#[derive(Default)]
pub(super) struct Unrolling {
    has_run: bool,
    /// For the loops that `loop-unroll` has unrolled, as it found them. Afterwards they ask not to
    /// be unrolled again.
    obstacles: FxHashMap<Origin, &'static str>,
}

impl Unrolling {
    /// For each run of a pass, with its input.
    pub(super) fn observe(
        &mut self,
        pass: Option<Pass>,
        function: &Function,
        analyses: &dyn Analyses,
        remarks: &[(InstId, Remark)],
    ) {
        self.has_run |= pass == Some(Pass::LoopUnrollFull);
        if pass != Some(Pass::LoopUnroll) {
            return;
        }
        let rewritten = remarks.iter().filter(|(_, remark)| matches!(remark, Remark::Rewrote(_)));
        let rewritten: FxHashSet<_> = rewritten.map(|&(id, _)| function[id].origin).collect();
        let loops = analyses.loops();
        for id in loops.ids().filter(|&id| rewritten.contains(&origin(function, loops, id))) {
            let obstacle = || obstacles::to_full_unrolling(function, analyses, id);
            self.obstacles.entry(origin(function, loops, id)).or_insert_with(obstacle);
        }
    }

    pub(super) fn is_partial(&self, function: &Function, loops: &Loops, id: LoopId) -> bool {
        self.obstacles.contains_key(&origin(function, loops, id))
    }

    pub(super) fn obstacle(
        &self,
        function: &Function,
        analyses: &dyn Analyses,
        id: LoopId,
    ) -> &'static str {
        match self.obstacles.get(&origin(function, analyses.loops(), id)) {
            Some(obstacle) => obstacle,
            None if self.has_run => obstacles::to_full_unrolling(function, analyses, id),
            None => "the options leave unrolling out",
        }
    }
}

fn origin(function: &Function, loops: &Loops, id: LoopId) -> Origin {
    function[function.terminator(loops[id].latches[0])].origin
}
