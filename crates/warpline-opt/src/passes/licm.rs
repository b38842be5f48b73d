//! Moves what a loop computes again and again to before the loop.
//!
//! ```text
//! loop:                              %row = mul i32 %y, %width
//!   %row = mul i32 %y, %width   =>   loop:
//!   use(%row, %i)                      use(%row, %i)
//! ```
//!
//! What cannot fault may always move. A division or a load moves only from the header, where it is
//! sure to run, and a load only if the loop writes nothing that overlaps. Each result takes a
//! register for the whole loop, so a loop that is short of them keeps its cheap instructions.

use rustc_hash::FxHashMap;
use warpline_ir::{BlockId, Effects, Function, InstId, Op, Place, Table};

use crate::analysis::LoopId;
use crate::rewrite::{Draft, Preheaders};
use crate::{Analyses, Remark, Tuning, cost};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    if !function.cfg().has_cycle() {
        return None;
    }
    let loops = analyses.loops();
    // For each instruction, a block in the loops that it is now in.
    let mut homes: Table<InstId, BlockId> =
        function.insts().map(|(id, _)| function.block_of(id)).collect();
    let (mut draft, mut preheaders, mut added) =
        (Draft::new(function), Preheaders::default(), FxHashMap::<LoopId, u32>::default());
    for block in function.blocks() {
        let Some(innermost) = loops.innermost(block) else { continue };
        let mut is_sure_to_run = loops[innermost].header == block;
        for id in function.insts_in(block) {
            let (op, effects) = (function[id].op, function.effects(&function[id].op));
            let is_invariant = |&outer: &LoopId| {
                let mut is_invariant = loops[outer].entry.is_some();
                function.for_each_operand(op, |operand| {
                    is_invariant &=
                        operand.as_inst().is_none_or(|used| !loops.contains(outer, homes[used]));
                });
                is_invariant
            };
            let reach = match op {
                _ if op.is_block_input() || op.is_terminator() => 0,
                _ if effects.is_speculatable() => cost::DEEPEST_NEST,
                Op::Load { .. } => usize::from(is_sure_to_run),
                _ => usize::from(is_sure_to_run && effects.is_repeatable()),
            };
            is_sure_to_run &= !effects.contains(Effects::MAY_NOT_RETURN);
            let around = std::iter::successors(Some(innermost), |&inner| loops[inner].parent);
            let Some(outermost) = around.take(reach).take_while(is_invariant).last() else {
                continue;
            };
            if matches!(op, Op::Load { .. })
                && analyses.writers().may_change_in(
                    function,
                    loops,
                    analyses.objects(),
                    outermost,
                    id,
                )
            {
                analyses.remark(id, Remark::Declined("the loop may write what this reads"));
                continue;
            }
            let (registers, added) =
                (cost::registers(function, &function[id]), added.entry(innermost).or_default());
            if registers > 0
                && cost::alone(function, id) <= 2
                && analyses.pressure().around(loops, innermost) + *added + registers
                    > cost::REGISTER_BUDGET
            {
                analyses.remark(id, Remark::Declined("the loop has no register to spare for this"));
                continue;
            }
            *added += registers;
            analyses.remark(id, Remark::Rewrote("now computed once, before the loop"));
            let editor = draft.edit();
            let preheader = preheaders.of(editor, loops, outermost);
            editor.move_to(id, Place::End(preheader));
            homes[id] = analyses.dominators().parent(loops[outermost].header).unwrap_or(block);
        }
    }
    draft.finish()
}
