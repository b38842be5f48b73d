//! How large a loop is, and how much a function may grow by copies of its loops.

use warpline_ir::{Effects, Function, InstId, Op};

use crate::analysis::{LoopId, Loops};
use crate::cost;

/// The machine instructions that a loop may come to for no reason but to save its tests.
pub(crate) const MAX_FULL_COST: u64 = 300;
/// Copies that may leave early keep their tests, so there may be only so many of them.
pub(crate) const MAX_UNDECIDED: u32 = 8;
/// A loop that asks to be unrolled may come to this many machine instructions.
pub(crate) const MAX_REQUESTED_COST: u64 = 1 << 15;
/// A function may grow to this many instructions, and beyond that by half its size in each pass.
const FREE_SIZE: usize = 1 << 17;

/// How many instructions one pass may add by copying loops.
pub(crate) fn growth_budget(function: &Function) -> u64 {
    let size = function.inst_count();
    FREE_SIZE.saturating_sub(size).max(size / 2) as u64
}

/// The machine instructions that an instruction takes up.
pub(crate) fn code_size(function: &Function, id: InstId) -> u64 {
    match function[id].op {
        op if op.is_marker() => 0,
        Op::Jump(_) | Op::Geometry(..) => 0,
        Op::Load { .. } | Op::Store { .. } => 1,
        Op::Call { args, .. } if function.direct_callee(function[id].op).is_some() => {
            2 + function.list(args).len() as u64
        }
        // A double or a wide integer takes no more room than a word.
        _ => {
            cost::alone(function, id).min(4 * cost::words(function, function[id].ty).max(1)).into()
        }
    }
}

/// Of a loop with all those inside it.
pub(crate) struct LoopSize {
    pub(crate) insts: u64,
    pub(crate) cost: u64,
    pub(crate) effects: Effects,
}

impl LoopSize {
    pub(crate) fn of(function: &Function, loops: &Loops, id: LoopId) -> LoopSize {
        let mut size = LoopSize { insts: 0, cost: 0, effects: Effects::empty() };
        for inst in loops.blocks(id).iter().flat_map(|&block| function.insts_in(block)) {
            size.insts += 1;
            size.cost += code_size(function, inst);
            size.effects |= function.effects(&function[inst].op);
        }
        size
    }
}
