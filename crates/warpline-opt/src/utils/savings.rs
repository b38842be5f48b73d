//! What a rewrite would save: the cost of the instructions that it leaves dead.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, Flags, Function, InstId, Op, Table, Value};

use crate::analysis::Uses;
use crate::cost::{self, Cost};

/// How many operands are followed back from each instruction that is replaced.
const MAX_RELEASED: usize = 24;

/// The use counts of the original function, as they would be after the rewrites so far.
pub(crate) struct Savings<'a> {
    function: &'a Function,
    uses: &'a Uses,
    counts: Table<InstId, u32>,
}

/// What one rewrite leaves dead.
#[must_use = "a rewrite that is not made must be rolled back"]
#[derive(Default)]
pub(crate) struct DeadCode {
    /// In machine instructions.
    pub(crate) cost: u32,
    operations: u32,
    roots: SmallVec<[InstId; 4]>,
    released: SmallVec<[InstId; 8]>,
}

impl DeadCode {
    pub(crate) fn total(&self) -> Cost {
        Cost { instructions: self.cost, operations: self.operations }
    }
}

impl<'a> Savings<'a> {
    pub(crate) fn new(function: &'a Function, uses: &'a Uses) -> Savings<'a> {
        Savings { function, uses, counts: uses.counts() }
    }

    pub(crate) fn use_count(&self, id: InstId) -> u32 {
        self.counts[id]
    }

    pub(crate) fn is_used(&self, id: InstId) -> bool {
        self.counts[id] > 0
    }

    pub(crate) fn add_use(&mut self, value: Value) {
        if let Some(id) = self.original(value) {
            self.counts[id] += 1;
        }
    }

    pub(crate) fn remove_use(&mut self, value: Value) {
        if let Some(id) = self.original(value) {
            self.counts[id] -= 1;
        }
    }

    /// Takes out `roots` and all that only they need, counting the cost of those that `matter`.
    pub(crate) fn remove(
        &mut self,
        roots: impl IntoIterator<Item = InstId>,
        matters: impl Fn(InstId) -> bool,
    ) -> DeadCode {
        let function = self.function;
        let mut dead = DeadCode { roots: roots.into_iter().collect(), ..DeadCode::default() };
        // A root that is replaced stays alive in its replacement.
        dead.roots.iter().for_each(|&root| self.counts[root] += 1);
        let mut worklist = SmallVec::<[InstId; 8]>::from_slice(&dead.roots);
        while let Some(id) = worklist.pop()
            && dead.released.len() < MAX_RELEASED * dead.roots.len()
        {
            if matters(id) {
                dead.cost += self.cost_among_users(id);
                dead.operations += cost::operations(function[id].op);
            }
            function.for_each_operand(function[id].op, |operand| {
                let Some(used) = operand.as_inst().filter(|&used| self.is_used(used)) else {
                    return;
                };
                self.counts[used] -= 1;
                dead.released.push(used);
                let op = &function[used].op;
                if !self.is_used(used)
                    && !op.is_block_input()
                    && function.effects(op).is_repeatable()
                {
                    worklist.push(used);
                }
            });
        }
        dead
    }

    pub(crate) fn roll_back(&mut self, dead: DeadCode) {
        dead.released.into_iter().for_each(|id| self.counts[id] += 1);
        dead.roots.into_iter().for_each(|id| self.counts[id] -= 1);
    }

    /// What replacing an instruction could save at most.
    pub(crate) fn upper_bound(&mut self, id: InstId) -> u32 {
        let dead = self.remove([id], |_| true);
        let cost = dead.cost;
        self.roll_back(dead);
        cost
    }

    fn original(&self, value: Value) -> Option<InstId> {
        value.as_inst().filter(|&id| self.counts.get(id).is_some())
    }

    /// An instruction's users may do its work for nothing.
    fn cost_among_users(&self, id: InstId) -> u32 {
        let function = self.function;
        let alone = cost::alone(function, id);
        let widens = |&user: &InstId| {
            matches!(function[user].op, Op::Gep { scale: 2.., .. } | Op::Binary(BinOp::Mul, ..))
        };
        let is_absorbed = match (function[id].op, self.uses.users(id)) {
            (Op::Cast(CastOp::SExt, _), users) => users.iter().take(4).all(widens),
            (Op::Binary(op @ (BinOp::Mul | BinOp::Shl), _, b), &[user]) => {
                alone == 1
                    && (op == BinOp::Mul || b.is_const())
                    && (matches!(function[user].op, Op::Binary(BinOp::Add | BinOp::Sub, ..))
                        || function[user].flags.contains(Flags::DISJOINT))
            }
            _ => false,
        };
        if is_absorbed { 0 } else { alone }
    }
}
