//! Says why a slot is still on the stack, and why a loop is still a loop. No pass depends on this.

use warpline_ir::{CastOp, Function, InstId, Op, Target, Unroll, Value};

use crate::Analyses;
use crate::analysis::{LoopId, Uses, extent};
use crate::utils::BulkAccess;
use crate::utils::loops::hints;

/// The first instruction that keeps `sroa` from promoting a slot, and what it does.
pub fn to_promotion(function: &Function, uses: &Uses, slot: InstId) -> (InstId, &'static str) {
    if extent(function, function[slot].op).is_none() {
        return (slot, "its size is not a constant");
    }
    let mut obstacles = Vec::new();
    let mut worklist = vec![slot];
    while let Some(pointer) = worklist.pop() {
        for &user in uses.users(pointer) {
            match function[user].op {
                Op::Gep { index, .. } if index.is_const() => worklist.push(user),
                Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, _) => worklist.push(user),
                op => obstacles.extend(obstacle(function, op, pointer.into()).map(|it| (user, it))),
            }
        }
    }
    let otherwise = (slot, "an access to it is too large for registers, or runs past its end");
    obstacles.into_iter().min().unwrap_or(otherwise)
}

fn obstacle(function: &Function, op: Op, pointer: Value) -> Option<&'static str> {
    Some(match op {
        Op::Gep { .. } => "an index into it is not a constant",
        Op::Phi(_) | Op::Select(..) => "a pointer into it changes at run time",
        Op::Store { value, .. } if value == pointer => "its address is stored",
        Op::Load { access, .. } | Op::Store { access, .. } if access.is_plain() => return None,
        Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } => {
            "an access to it is volatile or atomic"
        }
        _ if op.is_marker() || BulkAccess::of(function, op).is_some() => return None,
        Op::Intrinsic { intrinsic, .. } if intrinsic.is_bulk_memory() => {
            "it is copied or filled, by a size that is not a small constant"
        }
        Op::Call { callee, .. } => match function.callees[callee].target {
            Target::Asm(_) => "its address is passed to assembly",
            Target::Direct(symbol) if function.symbols[symbol].name.as_bytes() == b"vprintf" => {
                "it is passed to printf"
            }
            _ => "its address is passed to a function that is not inlined",
        },
        _ => "its address is used as a number",
    })
}

/// For a loop that `loop-unroll-full` has left.
pub fn to_full_unrolling(function: &Function, analyses: &dyn Analyses, id: LoopId) -> &'static str {
    let loops = analyses.loops();
    if !loops[id].is_reducible {
        return "it has a cycle with two ways in";
    }
    let trips = analyses.scev().trip_count(function, loops, analyses.dominators(), id);
    let is_counted = trips.is_some_and(|trips| trips.if_entered(function).is_some());
    let leaves_early = loops.exits(id, function.cfg()).nth(1).is_some();
    match hints(function, loops, id).unroll {
        Unroll::Disable => "it asks not to be",
        Unroll::Count(_) => "it asks for a number of copies",
        _ if !is_counted && leaves_early => "it has several exits, and no constant trip count",
        _ if !is_counted => "its trip count is not a constant",
        Unroll::Unspecified => {
            "the copies would be too large, unless `#pragma unroll` asks for them"
        }
        Unroll::Enable | Unroll::Full => "the copies would be too large",
    }
}
