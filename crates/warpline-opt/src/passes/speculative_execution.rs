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
//! Only what cannot fault moves. It may now give poison where it did not run, but its users are
//! still guarded. `sink` puts back whatever found no use above.

use smallvec::SmallVec;
use warpline_ir::{BinOp, BlockId, Function, InstId, Op, Place};

use crate::rewrite::Draft;
use crate::{Analyses, Remark, Tuning, cost};

pub(crate) fn run(
    function: &Function,
    analyses: &dyn Analyses,
    tuning: &Tuning,
) -> Option<Function> {
    let mut draft = Draft::new(function);
    for block in function.blocks() {
        let hoisted = only_arm(function, block).and_then(|arm| choose(function, arm, tuning));
        for id in hoisted.into_iter().flatten() {
            analyses.remark(id, Remark::Rewrote("now computed before its branch"));
            draft.edit().move_to(id, Place::End(block));
        }
    }
    draft.finish()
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
fn choose(function: &Function, arm: BlockId, tuning: &Tuning) -> Option<SmallVec<[InstId; 8]>> {
    let (mut hoisted, mut spent, mut left) = (SmallVec::new(), 0, 0);
    for id in function.insts_in(arm) {
        let mut is_ready = true;
        function.for_each_operand(function[id].op, |operand| {
            is_ready &= operand.as_inst().is_none_or(|used| {
                function.block_of(used) != arm || hoisted.binary_search(&used).is_ok()
            });
        });
        match price(function, id).filter(|_| is_ready) {
            Some(price) => {
                spent += price;
                hoisted.push(id);
            }
            None => left += 1,
        }
        if spent > tuning.max_speculation_cost || left > tuning.max_not_hoisted {
            return None;
        }
    }
    Some(hoisted)
}

/// `None` for what must not or should not move.
fn price(function: &Function, id: InstId) -> Option<u32> {
    let op = function[id].op;
    match op {
        _ if op.is_block_input()
            || op.is_terminator()
            || !function.effects(&op).is_speculatable() =>
        {
            None
        }
        Op::Binary(op, ..) if op.is_integer_division() || op == BinOp::FRem => None,
        _ => Some(cost::alone(function, id)),
    }
}
