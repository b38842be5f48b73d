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

use warpline_ir::{
    AddrSpace, BinOp, BlockId, DomTree, Function, Id, InstId, Op, Place, Type, Value,
};

use crate::rewrite::Draft;
use crate::{Analyses, Remark, Tuning, cost};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    if function.cfg().block_count() == 1 || !analyses.loops().is_reducible() {
        return None;
    }
    let dominators = analyses.dominators();
    let mut needs =
        Needs { function, dominators, blocks: vec![NOWHERE; function.inst_count() + 1] };
    for block in function.blocks() {
        for (_, inputs) in function.phis(block) {
            for (&input, &source) in inputs.iter().zip(function.cfg().predecessors(block)) {
                needs.note(input, source);
            }
        }
    }
    let mut draft = Draft::new(function);
    for home in function.blocks().rev() {
        let start = Value::from(function.insts_in(home).start());
        for id in function.insts_in(home).rev().take_while(|&id| !function[id].op.is_block_input())
        {
            let target = Some(needs.blocks[id.index()]).filter(|&it| it != home && it != NOWHERE);
            if let Some(target) = target.and_then(|it| new_home(function, analyses, id, it)) {
                analyses.remark(id, Remark::Rewrote("now computed only where it is needed"));
                draft.edit().move_to(id, Place::Start(target));
                function.for_each_operand(function[id].op, |operand| needs.note(operand, target));
                continue;
            }
            if let Some(place) = after_old_value(function, analyses, id) {
                draft.edit().move_to(id, place);
            }
            function.for_each_operand_padded(function[id].op, |operand| match operand < start {
                true => needs.note(operand, home),
                false => needs.blocks[operand.index_or_spare(function.inst_count())] = home,
            });
        }
    }
    draft.finish()
}

const NOWHERE: BlockId = BlockId::from_raw(la_arena::RawIdx::from_u32(u32::MAX));

/// Users are placed before their operands.
struct Needs<'a> {
    function: &'a Function,
    dominators: &'a DomTree,
    /// For each instruction, the nearest block that dominates all uses seen so far. A spare entry
    /// is for the constants.
    blocks: Vec<BlockId>,
}

impl Needs<'_> {
    fn note(&mut self, value: Value, block: BlockId) {
        let Some(used) = value.as_inst() else { return };
        let needed_in = &mut self.blocks[used.index()];
        if *needed_in == NOWHERE {
            *needed_in = block;
        } else if *needed_in != self.function.block_of(used) {
            *needed_in = self.dominators.common_dominator(*needed_in, block);
        }
    }
}

/// Where to compute what only the blocks from `target` on need, if not where it is.
fn new_home(
    function: &Function,
    analyses: &dyn Analyses,
    id: InstId,
    mut target: BlockId,
) -> Option<BlockId> {
    let (home, loops) = (function.block_of(id), analyses.loops());
    can_move(function, function[id].op).then_some(())?;
    while let Some(entered) = loops.innermost(target).filter(|&it| !loops.contains(it, home)) {
        target = analyses.dominators().parent(loops[entered].header)?;
    }
    (target != home && pays(function, analyses, id, target)).then_some(target)
}

/// A counter's next value can share its register only if it is computed after the counter's last use.
#[inline]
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
