//! Hoists cheap instructions out of a branch's only arm, so that they dominate what follows and
//! the straight-line passes can build on them.
//!
//! ```text
//! br %c, %then, %join           %x = mul i32 %b, %s
//! then:                    =>   br %c, %then, %join
//!   %x = mul i32 %b, %s         then:
//!   use(%x)                       use(%x)
//! ```
//!
//! Where a branch has two arms that do similar work, the first one's is hoisted, for the second to
//! build on. A warp often runs both.
//!
//! Only what cannot fault moves. It may now give poison where it did not run, but its users are
//! still guarded, and it loses the attributes by which poison would be undefined behaviour.
//! `sink` puts back whatever found no use above.

mod siblings;

use smallvec::SmallVec;
use warpline_ir::{BinOp, BlockId, Editor, Function, Id, InstId, Motion, Op, Place};

use crate::{Context, Remark, cost};

/// The limits count operations of the source, whatever their width. A float division counts as this many.
const DIVISION_PRICE: u32 = 4;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    for block in function.blocks() {
        let hoisted = match only_arm(function, block) {
            Some(arm) => choose(function, cx, arm),
            None => siblings::choose(function, cx, block),
        };
        for id in hoisted.into_iter().flatten() {
            cx.remark(id, Remark::Rewrote("now computed before its branch"));
            editor.move_to(id, Place::End(block), Motion::Speculative);
        }
    }
    editor.finish()
}

/// The arm of a triangle, or of a diamond whose other arm is empty.
fn only_arm(function: &Function, block: BlockId) -> Option<BlockId> {
    let cfg = function.cfg();
    let &[left, right] = cfg.successors(block) else { return None };
    let exit = |arm| match (cfg.predecessors(arm), cfg.successors(arm)) {
        ([_], &[exit]) if arm != block => Some(exit),
        _ => None,
    };
    [(left, right), (right, left)].into_iter().find_map(|(arm, other)| {
        let is_bypass =
            exit(arm)? == other || exit(arm) == exit(other) && function.insts_in(other).len() == 1;
        (is_bypass && arm != other).then_some(arm)
    })
}

/// `None` if there is too much to hoist, or too much would stay.
fn choose(function: &Function, cx: &dyn Context, arm: BlockId) -> Option<SmallVec<[InstId; 8]>> {
    let options = cx.options();
    let mut hoisted = SmallVec::new();
    let mut spent = 0;
    let mut left = 0;
    for id in function.insts_in(arm) {
        match price(function, cx, id).filter(|_| is_ready(function, id, &hoisted)) {
            Some(price) => {
                spent += price;
                hoisted.push(id);
            }
            None => left += u32::from(!continues_address(function, cx, id)),
        }
        if spent > options.max_speculation_cost || left > options.max_not_hoisted {
            return None;
        }
    }
    Some(hoisted)
}

/// Whether all operands from its own block are among `hoisted`, which are in order.
fn is_ready(function: &Function, id: InstId, hoisted: &[InstId]) -> bool {
    let stays = |used| {
        function.block_of(used) == function.block_of(id) && hoisted.binary_search(&used).is_err()
    };
    !function.any_operand(function[id].op, |it| it.as_inst().is_some_and(stays))
}

/// `None` for what must not or should not move.
fn price(function: &Function, cx: &dyn Context, id: InstId) -> Option<u32> {
    let op = function[id].op;
    match op {
        _ if op.is_block_input()
            || op.is_terminator()
            || !function.effects(&op).is_speculatable() =>
        {
            None
        }
        Op::Binary(op, ..) if op.is_integer_division() => None,
        Op::Binary(BinOp::FDiv | BinOp::FRem, ..) => Some(DIVISION_PRICE),
        // The addition is part of the access.
        Op::Gep { scale: 1, .. } => Some(0),
        _ if continues_address(function, cx, id) => Some(0),
        _ => Some(cost::alone(function, id).min(1)),
    }
}

/// Whether it only adds to the address before it, as each further index of a `getelementptr` does.
fn continues_address(function: &Function, cx: &dyn Context, id: InstId) -> bool {
    let Op::Gep { base, .. } = function[id].op else { return false };
    base.as_inst().is_some_and(|base| base.index() + 1 == id.index())
        && matches!(function.op_of(base), Some(Op::Gep { .. }))
        && cx.uses().is_single(base)
}
