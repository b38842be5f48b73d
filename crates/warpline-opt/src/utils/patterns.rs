//! Shapes of code that several passes look for.

use warpline_ir::{BinOp, DataFlowGraph, Function, InstId, IntPredicate, Op, Value};

use crate::Context;

/// `select (icmp a, b), a, b` as the minimum or maximum that it is.
pub(crate) fn as_min_max(dfg: &DataFlowGraph, op: Op) -> Option<(BinOp, Value, Value)> {
    use IntPredicate::*;
    let Op::Select(test, a, b) = op else { return None };
    let predicate = match dfg.op_of(test)? {
        Op::ICmp(predicate, x, y) if (x, y) == (a, b) => predicate,
        Op::ICmp(predicate, x, y) if (x, y) == (b, a) => predicate.swapped(),
        _ => return None,
    };
    let op = match predicate {
        Slt | Sle => BinOp::SMin,
        Sgt | Sge => BinOp::SMax,
        Ult | Ule => BinOp::UMin,
        Ugt | Uge => BinOp::UMax,
        Eq | Ne => return None,
    };
    Some((op, a, b))
}

/// Whether it is an address with a variable index, and is used for more than computing another.
#[inline]
pub(crate) fn is_final_address(function: &Function, cx: &dyn Context, id: InstId) -> bool {
    let is_indexed =
        |&id: &InstId| matches!(function[id].op, Op::Gep { index, .. } if !index.is_const());
    is_indexed(&id)
        && function[id].ty.space().is_some()
        && !cx.uses().users(id).iter().all(is_indexed)
}
