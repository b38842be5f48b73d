//! Which values cannot be poison in a program whose behaviour is defined.
//!
//! An `add nsw` that overflows is harmless until something depends on it. But if its result is
//! sure to reach an address, a divisor or a branch, the program may be taken not to overflow there,
//! and the value can stand in for any other that equals it arithmetically.

use warpline_ir::{BlockId, Effects, Function, Id, InstId, Intrinsic, Op, Table, Value};

/// How many blocks ahead a use is looked for.
const FARTHEST_USE: usize = 8;

#[derive(Debug, PartialEq, Eq)]
pub struct Poison {
    is_fatal: Table<InstId, bool>,
}

impl Poison {
    pub fn new(function: &Function) -> Poison {
        let may_stop = |op: &Op| {
            matches!(op, Op::Call { .. } | Op::Intrinsic { .. })
                && function.effects(op).contains(Effects::MAY_NOT_RETURN)
        };
        let stops = function.insts().filter(|(_, inst)| may_stop(&inst.op));
        let mut stops: Vec<_> = stops.map(|(id, _)| id).collect();
        let (next, mut is_fatal) = (sure_successors(function), function.inst_table(false));
        for block in function.blocks().rev() {
            let is_sure_to_lead_here = |from: BlockId| {
                let ahead = std::iter::successors(Some(from), |&block| next[block]);
                ahead.take(FARTHEST_USE).find(|&ahead| ahead >= block) == Some(block)
            };
            let start = function.insts_in(block).start();
            for user in function.insts_in(block).rev() {
                stops.pop_if(|stop| *stop == user);
                let (op, passes_on, stop) = (function[user].op, is_fatal[user], stops.last());
                let mut condemn = |operand: Value| {
                    if let Some(id) = operand.as_inst().filter(|id| stop < Some(id)) {
                        is_fatal[id] = is_fatal[id]
                            || id >= start
                            || is_sure_to_lead_here(function.block_of(id));
                    }
                };
                for_each_critical_operand(function, op, &mut condemn);
                if passes_on {
                    for_each_infectious_operand(function, op, condemn);
                }
            }
        }
        Poison { is_fatal }
    }

    /// Whether the program is undefined if this instruction runs and gives poison.
    pub fn is_fatal(&self, id: InstId) -> bool {
        self.is_fatal.get(id) == Some(&true)
    }
}

/// For each block, a later one that control is sure to reach, calls aside: the first that no path
/// from it jumps over, unless a path returns or loops first.
fn sure_successors(function: &Function) -> Table<BlockId, Option<BlockId>> {
    let mut next = function.block_table(None);
    for block in function.blocks().rev() {
        let successors = function.cfg().successors(block);
        let Some(&goal) =
            successors.iter().max().filter(|_| successors.iter().all(|&to| to > block))
        else {
            continue;
        };
        let first = successors.iter().copied().min().unwrap_or(goal);
        // The blocks between may lead further still.
        let (mut goal, mut scanned) = (Some(goal), first.index());
        while let Some(end) = goal.filter(|end: &BlockId| scanned < end.index()) {
            goal = next[BlockId::new(scanned)].map(|further: BlockId| further.max(end));
            scanned += 1;
            if scanned - first.index() > FARTHEST_USE * 4 {
                goal = None;
            }
        }
        next[block] = goal;
    }
    next
}

/// The operands for which poison is undefined behaviour.
#[inline(always)]
fn for_each_critical_operand(function: &Function, op: Op, mut visit: impl FnMut(Value)) {
    match op {
        Op::Load { ptr, .. } | Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } => visit(ptr),
        Op::CmpXchg { operands, .. } => visit(function.list(operands)[0]),
        Op::Binary(op, _, divisor) if op.is_integer_division() => visit(divisor),
        Op::Branch(test) | Op::Switch(test, _) => visit(test),
        Op::Return(Some(value)) if function.header.signature.result.noundef => visit(value),
        Op::Call { callee, args, .. } => {
            let params = function.callees[callee].signature.params.iter();
            params
                .zip(function.list(args))
                .filter(|(param, _)| param.noundef)
                .for_each(|(_, &arg)| visit(arg));
        }
        _ => {}
    }
}

/// The operands that make the result poison if they are.
#[inline(always)]
fn for_each_infectious_operand(function: &Function, op: Op, mut visit: impl FnMut(Value)) {
    match op {
        Op::Select(test, ..) => visit(test),
        Op::Binary(..)
        | Op::FNeg(_)
        | Op::Cast(..)
        | Op::ICmp(..)
        | Op::FCmp(..)
        | Op::Gep { .. }
        | Op::Intrinsic {
            intrinsic: Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop,
            ..
        } => {
            function.for_each_operand(op, visit);
        }
        _ => {}
    }
}
