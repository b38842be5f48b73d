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
    AddrSpace, BinOp, BlockId, DomTree, Editor, Function, InstId, Motion, Op, Place, Table, Type,
    Value,
};

use crate::{Context, Remark, cost};

/// How many users of an induction variable are looked at.
const MAX_USERS: usize = 8;
/// ptxas does not branch around a block this short, but predicates it.
const MAX_PREDICATED: usize = 8;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    if !cx.loops().is_reducible() {
        return None;
    }
    let mut editor = Editor::new(function);
    let mut use_blocks = UseBlocks::of_phis(function, cx.dominators());
    // Backwards, so that users are placed before their operands.
    for block in function.blocks().rev() {
        for id in function.insts_in(block).rev().take_while(|&id| !function[id].op.is_block_input())
        {
            let target =
                use_blocks.common[id].and_then(|needed| sink_target(function, cx, id, needed));
            if let Some(target) = target {
                cx.remark(id, Remark::Rewrote("now computed only where it is needed"));
                editor.move_to(id, Place::Start(target), Motion::Guarded);
            } else if is_early_increment(function, cx, id) {
                editor.move_to(id, Place::End(block), Motion::Guarded);
            }
            let place = target.unwrap_or(block);
            function.for_each_operand(function[id].op, |operand| use_blocks.add(operand, place));
        }
    }
    editor.finish()
}

struct UseBlocks<'a> {
    function: &'a Function,
    dominators: &'a DomTree,
    /// For each instruction, the nearest block that dominates all uses seen so far.
    common: Table<InstId, Option<BlockId>>,
}

impl<'a> UseBlocks<'a> {
    /// A phi uses each value at the end of the block that it comes from.
    fn of_phis(function: &'a Function, dominators: &'a DomTree) -> UseBlocks<'a> {
        let mut blocks = UseBlocks { function, dominators, common: function.inst_table(None) };
        for block in function.blocks() {
            for (_, inputs) in function.phis(block) {
                for (&input, &from) in inputs.iter().zip(function.cfg().predecessors(block)) {
                    blocks.add(input, from);
                }
            }
        }
        blocks
    }

    #[inline]
    fn add(&mut self, value: Value, block: BlockId) {
        let Some(used) = value.as_inst() else { return };
        let common = self.common[used].get_or_insert(block);
        if *common != block && *common != self.function.block_of(used) {
            *common = self.dominators.common_dominator(*common, block);
        }
    }
}

/// Where to compute what only the blocks from `needed` on use, if not where it is.
fn sink_target(
    function: &Function,
    cx: &dyn Context,
    id: InstId,
    needed: BlockId,
) -> Option<BlockId> {
    let home = function.block_of(id);
    if needed == home || !can_move(function, function[id].op) {
        return None;
    }
    let loops = cx.loops();
    let mut target = needed;
    while let Some(entered) = loops.innermost(target).filter(|&it| !loops.contains(it, home)) {
        target = cx.dominators().parent(loops[entered].header)?;
    }
    (target != home && is_profitable(function, cx, id, target)).then_some(target)
}

/// An induction variable's next value can share its register only if it is computed after the
/// variable's last use.
#[inline]
fn is_early_increment(function: &Function, cx: &dyn Context, id: InstId) -> bool {
    let (Op::Binary(BinOp::Add, old, _) | Op::Gep { base: old, .. }) = function[id].op else {
        return false;
    };
    let Some(phi) = old.as_inst().filter(|&old| matches!(function[old].op, Op::Phi(_))) else {
        return false;
    };
    let block = function.block_of(id);
    let is_later = |&user: &InstId| user > id && function.block_of(user) == block;
    cx.uses().users(id) == [phi]
        && cx.loops().innermost(block) == cx.loops().innermost(function.block_of(phi))
        && cx.uses().users(phi).iter().rev().take(MAX_USERS).any(is_later)
}

fn can_move(function: &Function, op: Op) -> bool {
    match op {
        Op::Load { ptr, access, .. } => {
            access.is_plain() && function.type_of(ptr) == Type::Ptr(AddrSpace::PARAM)
        }
        _ => function.effects(&op).is_repeatable(),
    }
}

fn is_profitable(function: &Function, cx: &dyn Context, id: InstId, target: BlockId) -> bool {
    let home = function.block_of(id);
    if is_predicated_address(function, cx, id, target) {
        return false;
    }
    let is_next = function.cfg().predecessors(target) == [home];
    if is_next || cx.loops().depth(target) < cx.loops().depth(home) {
        return true;
    }
    let above = cx.dominators().parent(target).unwrap_or(home);
    let mut prolonged = 0;
    function.for_each_operand(function[id].op, |operand| {
        let dying = operand.as_inst().filter(|&used| !cx.liveness().is_live_after(used, above));
        prolonged += dying.map_or(0, |used| cost::registers(function, &function[used]));
    });
    prolonged <= cost::words(function, function[id].ty)
}

/// Under a predicate an address is issued all the same, and in a loop ptxas then also reloads its
/// base from the parameters.
fn is_predicated_address(
    function: &Function,
    cx: &dyn Context,
    id: InstId,
    target: BlockId,
) -> bool {
    let within = cx.loops().innermost(function.block_of(id));
    matches!(function[id].op, Op::Gep { .. })
        && within.is_some()
        && within == cx.loops().innermost(target)
        && function.insts_in(target).len() <= MAX_PREDICATED
}
