//! Moves an instruction down to the block that needs it, so that other paths neither run it nor
//! hold its result.
//!
//! ```text
//! %x = mul i32 %a, %b           br %c, %then, %join
//! br %c, %then, %join      =>   then:
//! then:                           %x = mul i32 %a, %b
//!   use(%x)                       use(%x)
//! ```
//!
//! Only pure instructions move, never into a loop, and not if their operands would then take more
//! registers on the way than their result did.

use warpline_ir::{AddrSpace, BinOp, BlockId, Function, InstId, Op, Place, Table, Type};

use crate::rewrite::Draft;
use crate::{Analyses, Remark, Tuning, cost};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    if function.cfg().block_count() == 1 || !analyses.loops().is_reducible() {
        return None;
    }
    let (dominators, loops) = (analyses.dominators(), analyses.loops());
    // The nearest block that dominates all uses seen so far. Users are placed before their operands.
    let mut needed_in: Table<InstId, Option<BlockId>> = function.inst_table(None);
    let need = |needed_in: &mut Table<InstId, Option<BlockId>>, used: InstId, block| {
        needed_in[used] =
            Some(needed_in[used].map_or(block, |other| match other == function.block_of(used) {
                true => other,
                false => dominators.common_dominator(other, block),
            }));
    };
    for block in function.blocks() {
        for (_, inputs) in function.phis(block) {
            for (input, &source) in inputs.iter().zip(function.cfg().predecessors(block)) {
                input.as_inst().into_iter().for_each(|used| need(&mut needed_in, used, source));
            }
        }
    }
    let mut draft = Draft::new(function);
    for (id, inst) in function.insts().rev().filter(|(_, inst)| !inst.op.is_block_input()) {
        let home = function.block_of(id);
        let mut target = needed_in[id]
            .filter(|&block| block != home && can_move(function, inst.op))
            .unwrap_or(home);
        while let Some(entered) =
            loops.innermost(target).filter(|&inner| !loops.contains(inner, home))
        {
            target = dominators.parent(loops[entered].header).unwrap_or(home);
        }
        if target != home && pays(function, analyses, id, target) {
            analyses.remark(id, Remark::Rewrote("now computed only where it is needed"));
            draft.edit().move_to(id, Place::Start(target));
        } else {
            target = home;
            if let Some(place) = after_old_value(function, analyses, id) {
                draft.edit().move_to(id, place);
            }
        }
        function.for_each_operand(inst.op, |operand| {
            operand.as_inst().into_iter().for_each(|used| need(&mut needed_in, used, target));
        });
    }
    draft.finish()
}

/// A counter's next value can share its register only if it is computed after the counter's last use.
fn after_old_value(function: &Function, analyses: &dyn Analyses, id: InstId) -> Option<Place> {
    let (Op::Binary(BinOp::Add, old, _) | Op::Gep { base: old, .. }) = function[id].op else {
        return None;
    };
    let (old, home) = (
        old.as_inst().filter(|&old| matches!(function[old].op, Op::Phi(_)))?,
        function.block_of(id),
    );
    let uses = analyses.uses();
    let is_only_carried = uses.users(id) == [old]
        && analyses.loops().innermost(home) == analyses.loops().innermost(function.block_of(old));
    let is_still_needed = |&user: &InstId| user > id && function.block_of(user) == home;
    (is_only_carried && uses.users(old).iter().rev().take(8).any(is_still_needed))
        .then_some(Place::End(home))
}

fn can_move(function: &Function, op: Op) -> bool {
    match op {
        Op::Load { ptr, access, .. } => {
            access.is_plain() && function.type_of(ptr) == Type::Ptr(AddrSpace::PARAM)
        }
        _ => function.effects(&op).is_repeatable(),
    }
}

fn pays(function: &Function, analyses: &dyn Analyses, id: InstId, target: BlockId) -> bool {
    let home = function.block_of(id);
    let is_next = function.cfg().predecessors(target) == [home];
    if is_next || analyses.loops().depth(target) < analyses.loops().depth(home) {
        return true;
    }
    let above = analyses.dominators().parent(target).unwrap_or(home);
    let mut prolonged = 0;
    function.for_each_operand(function[id].op, |operand| {
        let dies =
            operand.as_inst().filter(|&used| !analyses.liveness().is_live_after(used, above));
        prolonged += dies.map_or(0, |used| cost::registers(function, &function[used]));
    });
    prolonged <= cost::words(function, function[id].ty)
}
