//! Which values cannot be poison in a program whose behaviour is defined.
//!
//! An `add nsw` that overflows is harmless until something depends on it. But if its result is
//! sure to reach an address, a divisor or a branch, the program may be taken not to overflow there,
//! and the value can stand in for any other that equals it arithmetically. Poison is followed into
//! loops, through the phis of their first iterations.

use warpline_ir::{BlockId, Effects, Function, Id, InstId, Intrinsic, Op, Table, Value};

/// How many blocks ahead a use is looked for.
const MAX_LOOKAHEAD: usize = 8;

#[derive(Debug, PartialEq, Eq)]
pub struct Poison {
    poison_is_ub: Table<InstId, bool>,
}

impl Poison {
    pub fn new(function: &Function) -> Poison {
        let sure_successors = sure_successors(function);
        let mut exits = possible_exits(function);
        let mut poison_is_ub = function.inst_table(false);
        let is_sure_to_lead = |id: InstId, to: BlockId| {
            let from = function.block_of(id);
            let ahead = std::iter::successors(Some(from), |&block| sure_successors[block]);
            ahead.take(MAX_LOOKAHEAD).find(|&ahead| ahead >= to) == Some(to)
        };
        for block in function.blocks().rev() {
            let start = function.insts_in(block).start();
            for user in function.insts_in(block).rev() {
                exits.pop_if(|exit| *exit == user);
                let last_exit = exits.last();
                let propagates = poison_is_ub[user];
                // An operand counts only if the user is sure to run after it.
                let counts = |operand: Value| operand.as_inst().filter(|id| last_exit < Some(id));
                if let Op::Phi(inputs) = function[user].op {
                    let edges =
                        function.cfg().predecessors(block).iter().zip(function.list(inputs));
                    for (&from, &input) in edges.filter(|&(&from, _)| propagates && from < block) {
                        if let Some(id) = counts(input) {
                            poison_is_ub[id] |= function.cfg().successors(from) == [block]
                                && is_sure_to_lead(id, from);
                        }
                    }
                    continue;
                }
                let mut mark = |operand: Value| {
                    if let Some(id) = counts(operand) {
                        poison_is_ub[id] =
                            poison_is_ub[id] || id >= start || is_sure_to_lead(id, block);
                    }
                };
                for_each_ub_operand(function, function[user].op, &mut mark);
                if propagates {
                    for_each_propagated_operand(function, function[user].op, mark);
                }
            }
        }
        Poison { poison_is_ub }
    }

    /// Whether the program is undefined if this instruction runs and gives poison.
    pub fn poison_is_ub(&self, id: InstId) -> bool {
        self.poison_is_ub.get(id) == Some(&true)
    }
}

/// The calls that may not return, in order.
fn possible_exits(function: &Function) -> Vec<InstId> {
    let may_exit = |op: &Op| {
        matches!(op, Op::Call { .. } | Op::Intrinsic { .. })
            && function.effects(op).contains(Effects::MAY_NOT_RETURN)
    };
    function.insts().filter(|(_, inst)| may_exit(&inst.op)).map(|(id, _)| id).collect()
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
        let mut goal = Some(goal);
        let mut scanned = first.index();
        while let Some(end) = goal.filter(|end: &BlockId| scanned < end.index()) {
            goal = next[BlockId::new(scanned)].map(|further: BlockId| further.max(end));
            scanned += 1;
            if scanned - first.index() > MAX_LOOKAHEAD * 4 {
                goal = None;
            }
        }
        next[block] = goal;
    }
    next
}

/// The operands for which poison is undefined behaviour.
#[inline(always)]
fn for_each_ub_operand(function: &Function, op: Op, mut visit: impl FnMut(Value)) {
    match op {
        Op::Load { ptr, .. } | Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } => visit(ptr),
        Op::CmpXchg { operands, .. } => visit(function.list(operands)[0]),
        Op::Binary(op, _, divisor) if op.is_integer_division() => visit(divisor),
        Op::Branch(_, test) | Op::Switch(_, test, _) => visit(test),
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
fn for_each_propagated_operand(function: &Function, op: Op, mut visit: impl FnMut(Value)) {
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
