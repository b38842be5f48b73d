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
    /// A later block that control is sure to reach, calls aside.
    next: Table<BlockId, Option<BlockId>>,
    /// How many instructions before this one may fail to return.
    stops: Table<InstId, u32>,
}

impl Poison {
    pub fn new(function: &Function) -> Poison {
        let mut count = 0;
        let stops = function.insts().map(|(_, inst)| {
            let before = count;
            count += u32::from(function.effects(&inst.op).contains(Effects::MAY_NOT_RETURN));
            before
        });
        let mut poison = Poison {
            stops: stops.collect(),
            next: sure_successors(function),
            is_fatal: function.inst_table(false),
        };
        for (user, inst) in function.insts().rev() {
            let passes_on = poison.is_fatal[user];
            let mut condemn = |operand: Value| {
                if let Some(id) =
                    operand.as_inst().filter(|&id| poison.is_sure_to_follow(function, id, user))
                {
                    poison.is_fatal[id] = true;
                }
            };
            for_each_critical_operand(function, inst.op, &mut condemn);
            if passes_on {
                for_each_infectious_operand(function, inst.op, condemn);
            }
        }
        poison
    }

    /// Whether the program is undefined if this instruction runs and gives poison.
    pub fn is_fatal(&self, id: InstId) -> bool {
        self.is_fatal.get(id) == Some(&true)
    }

    /// Whether `later` runs whenever `first` does.
    pub fn is_sure_to_follow(&self, function: &Function, first: InstId, later: InstId) -> bool {
        let (start, goal) = (function.block_of(first), function.block_of(later));
        let mut ahead =
            std::iter::successors(Some(start), |&block| self.next[block]).take(FARTHEST_USE);
        first <= later
            && self.stops[first] == self.stops[later]
            && ahead.find(|&block| block >= goal) == Some(goal)
    }
}

/// For each block, the first that no path from it jumps over, unless a path returns or loops first.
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
