//! What a GPU pays, in machine instructions and 32-bit registers.
//!
//! 64-bit arithmetic costs double. A multiplication and the addition that takes it are one
//! instruction, even where 32-bit factors give a 64-bit sum. A constant offset in an address and
//! a kernel's parameters are free.

use std::iter::Sum;
use std::ops::Add;

use warpline_ir::{AddrSpace, BinOp, CastOp, DataFlowGraph, Inst, InstId, Op, Type, Value};

/// A loop that carries this many registers gets no more: beyond 64 a GPU runs fewer threads.
const REGISTER_BUDGET: u32 = 56;
/// What ptxas is taken to need besides the values that a loop carries.
const TEMPORARY_REGISTERS: u32 = 8;
const REGISTERS_PER_SM: u32 = 64 * 1024;
const MAX_REGISTERS_PER_THREAD: u32 = 255;
/// Up to about here a GPU runs as many threads as it can, whatever ptxas adds.
pub(crate) const FREE_REGISTERS: u32 = 16;
/// Loops are followed outwards only this far, which keeps absurd nests linear.
pub(crate) const MAX_LOOP_DEPTH: usize = 8;

/// Machine instructions decide. Between equal counts, the code with fewer [`operations`] is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    pub(crate) instructions: u32,
    pub(crate) operations: u32,
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            instructions: self.instructions + other.instructions,
            operations: self.operations + other.operations,
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), Add::add)
    }
}

/// The work in an instruction, in additions, whether or not another absorbs it.
pub(crate) fn operations(op: Op) -> u32 {
    if matches!(op, Op::Binary(BinOp::Mul, ..)) { 4 } else { 1 }
}

/// How many registers a loop may carry. A kernel that asks for a number of blocks on each SM, or
/// limits its registers, says how many it can afford.
pub(crate) fn register_budget(dfg: &DataFlowGraph) -> u32 {
    let bounds = &dfg.header.attributes.launch_bounds;
    let size =
        if bounds.max_threads.is_empty() { &bounds.required_threads } else { &bounds.max_threads };
    let threads = size.iter().copied().reduce(u32::saturating_mul);
    let by_occupancy = threads
        .zip(bounds.min_blocks_per_sm)
        .and_then(|(threads, blocks)| REGISTERS_PER_SM.checked_div(threads.saturating_mul(blocks)));
    let limit = by_occupancy.into_iter().chain(bounds.max_registers).min();
    limit.map_or(REGISTER_BUDGET, |it| {
        it.min(MAX_REGISTERS_PER_THREAD).saturating_sub(TEMPORARY_REGISTERS)
    })
}

/// How many registers hold a value of the type.
pub(crate) fn words(dfg: &DataFlowGraph, ty: Type) -> u32 {
    match ty {
        Type::Void | Type::Metadata | Type::Opaque | Type::I1 => 0,
        // ptxas knows that these windows are small, whatever the width of their pointers.
        Type::Ptr(
            AddrSpace::SHARED | AddrSpace::LOCAL | AddrSpace::CONSTANT | AddrSpace::PARAM,
        ) => 1,
        _ => dfg.types.store_size(ty).div_ceil(4) as u32,
    }
}

/// How many registers it takes to keep an instruction's result.
pub(crate) fn registers(dfg: &DataFlowGraph, inst: &Inst) -> u32 {
    match inst.op {
        Op::Param(_) if dfg.header.is_kernel => 0,
        Op::Load { ptr, .. } if dfg.type_of(ptr) == Type::Ptr(AddrSpace::PARAM) => 0,
        Op::Cast(CastOp::AddrSpace, _) => 0,
        Op::Gep { index, .. } if index.is_const() => 0,
        _ => words(dfg, inst.ty),
    }
}

/// Whether a multiplier can take the value as a 32-bit operand.
pub(crate) fn is_narrow(dfg: &DataFlowGraph, value: Value) -> bool {
    let is_short = |value| dfg.type_of(value).int_bits().is_some_and(|bits| bits <= 32);
    match dfg.op_of(value) {
        Some(Op::Cast(CastOp::SExt | CastOp::ZExt, source)) => is_short(source),
        _ => is_short(value) || dfg.small_int(value).is_some_and(|n| i32::try_from(n).is_ok()),
    }
}

/// The 32-bit integer that indexes an address, seen through its extension.
pub(crate) fn narrow_index(dfg: &DataFlowGraph, address: InstId) -> Option<InstId> {
    let Op::Gep { index, .. } = dfg[address].op else { return None };
    let source = match dfg.op_of(index)? {
        Op::Cast(CastOp::SExt | CastOp::ZExt, source) => source,
        _ => index,
    };
    source.as_inst().filter(|&id| dfg[id].ty == Type::I32)
}

fn is_widening_product(dfg: &DataFlowGraph, value: Value) -> bool {
    let is_product = |a, b| is_narrow(dfg, a) && is_narrow(dfg, b);
    dfg.type_of(value) == Type::I64
        && matches!(dfg.op_of(value), Some(Op::Binary(BinOp::Mul, a, b)) if is_product(a, b))
}

/// Of adding `index * scale` to a pointer.
pub(crate) fn of_step(dfg: &DataFlowGraph, pointer: Type, index: Value, scale: u64) -> u32 {
    match words(dfg, pointer) {
        _ if index.is_const() => 0,
        // A widening multiplication adds the pointer too.
        _ if scale == 1 && is_widening_product(dfg, index) => 0,
        1 => 1,
        _ if scale > 1 && is_narrow(dfg, index) => 1,
        words => words + u32::from(!scale.is_power_of_two()),
    }
}

/// Of an instruction that no other absorbs.
pub(crate) fn alone(dfg: &DataFlowGraph, id: InstId) -> u32 {
    let inst = &dfg[id];
    let size = words(dfg, inst.ty).max(1);
    match inst.op {
        Op::Param(_)
        | Op::Phi(_)
        | Op::Freeze(_)
        | Op::ExtractValue { .. }
        | Op::InsertValue { .. }
        | Op::FNeg(_) => 0,
        Op::ExtractElement(_, index) | Op::InsertElement(_, _, index) if index.is_const() => 0,
        Op::Cast(
            CastOp::Trunc
            | CastOp::ZExt
            | CastOp::Bitcast
            | CastOp::PtrToInt
            | CastOp::IntToPtr
            | CastOp::AddrSpace,
            _,
        ) => 0,
        Op::Cast(..) => 1,
        Op::Gep { index, scale, .. } => of_step(dfg, inst.ty, index, scale.into()),
        Op::Binary(BinOp::Mul | BinOp::Shl, a, b) if is_narrow(dfg, a) && is_narrow(dfg, b) => 1,
        Op::Binary(BinOp::Mul, ..) => 2 * size - 1,
        Op::Binary(BinOp::FDiv, ..) => 4 * size,
        Op::Binary(op, ..) if op.is_integer_division() || op == BinOp::FRem => 16 * size,
        Op::ICmp(_, a, _) => words(dfg, dfg.type_of(a)).max(1),
        _ => size,
    }
}
