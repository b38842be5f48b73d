//! Induction variables in their plainest form.

use warpline_ir::{BinOp, Function, InstId, Op, Value};

use crate::analysis::{LoopId, Loops};

/// `phi = start, next` and `next = phi + step`.
#[derive(Clone, Copy)]
pub(crate) struct InductionVariable {
    pub(crate) phi: InstId,
    pub(crate) next: InstId,
    pub(crate) start: Value,
    pub(crate) step: Value,
}

impl InductionVariable {
    pub(crate) fn all(
        function: &Function,
        loops: &Loops,
        id: LoopId,
    ) -> impl Iterator<Item = InductionVariable> {
        let header = loops[id].header;
        function.phis(header).filter_map(move |(phi, inputs)| {
            let input = |from| inputs[function.cfg().phi_index(from, header)];
            let start = input(loops[id].entry?);
            let next = input(loops[id].latch()?).as_inst()?;
            let Op::Binary(BinOp::Add, own, step) = function[next].op else { return None };
            (own == phi.into() && !loops.computes(id, function, step))
                .then_some(InductionVariable { phi, next, start, step })
        })
    }
}
