//! Shapes of code that several passes look for.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, DataFlowGraph, Function, InstId, IntPredicate, Op, Value};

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

/// An instruction and the nearest values that its arithmetic starts from. Each is available wherever
/// the instruction is, and makes it poison if it is.
pub(crate) fn poison_operands(function: &Function, id: InstId) -> SmallVec<[Value; 16]> {
    const MAX_VALUES: usize = 16;
    let mut found: SmallVec<[Value; MAX_VALUES]> = smallvec::smallvec![id.into()];
    let mut next = 0;
    while let Some(&value) = found.get(next)
        && found.len() < MAX_VALUES - 1
    {
        next += 1;
        let Some(op @ (Op::Gep { .. } | Op::Binary(..) | Op::Cast(CastOp::SExt | CastOp::ZExt, _))) =
            function.op_of(value)
        else {
            continue;
        };
        function.for_each_operand(op, |operand| {
            if !operand.is_const() && !found.contains(&operand) {
                found.push(operand);
            }
        });
    }
    found
}
