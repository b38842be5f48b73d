//! How often a loop runs, from the test by which it leaves.

use warpline_ir::{BinOp, BlockId, DomTree, Flags, Function, InstId, Int, IntPredicate, Op, Value};

use super::{Polynomial, Scev, width};
use crate::analysis::{LoopId, Loops, Ranges};

/// A branch that stays in a loop while `counter predicate limit`. The limit does not change there.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub block: BlockId,
    pub compare: InstId,
    pub predicate: IntPredicate,
    pub counter: Value,
    pub limit: Value,
}

/// An exit test whose counter moves towards its limit by a constant step.
pub struct TripCount {
    pub test: ExitTest,
    /// The counter at the first test.
    pub start: Polynomial,
    pub step: i64,
    /// From the start to the limit in the direction of the step, modulo the counter's width. It is
    /// the true distance if the first test holds.
    pub distance: Polynomial,
}

impl ExitTest {
    /// For a block of the loop itself, not of one inside it.
    pub fn of(function: &Function, loops: &Loops, id: LoopId, block: BlockId) -> Option<ExitTest> {
        let Op::Branch(_, test) = function[function.terminator(block)].op else { return None };
        let Op::ICmp(predicate, a, b) = function.op_of(test)? else { return None };
        let stays = |index: usize| loops.contains(id, function.cfg().successors(block)[index]);
        let predicate = match (stays(0), stays(1)) {
            (true, false) => predicate,
            (false, true) => predicate.negated(),
            _ => return None,
        };
        let sides = [(predicate, a, b), (predicate.swapped(), b, a)];
        let (predicate, counter, limit) =
            sides.into_iter().find(|&(.., limit)| !loops.computes(id, function, limit))?;
        let compare = test.as_inst()?;
        (!function.has_undef(limit)).then_some(ExitTest {
            block,
            compare,
            predicate,
            counter,
            limit,
        })
    }
}

impl Scev {
    /// By the loop's latch.
    pub fn latch_count(&self, function: &Function, loops: &Loops, id: LoopId) -> Option<TripCount> {
        let latch = loops[id].latch().filter(|&latch| loops.innermost(latch) == Some(id))?;
        self.exit_count(function, loops, id, ExitTest::of(function, loops, id, latch)?)
    }

    /// By the last test that each iteration makes. The loop may have other exits.
    pub fn trip_count(
        &self,
        function: &Function,
        loops: &Loops,
        dominators: &DomTree,
        id: LoopId,
    ) -> Option<TripCount> {
        let tests =
            loops.always_run(id, dominators).map(|it| ExitTest::of(function, loops, id, it));
        tests.flatten().find_map(|test| self.exit_count(function, loops, id, test))
    }

    pub fn exit_count(
        &self,
        function: &Function,
        loops: &Loops,
        id: LoopId,
        test: ExitTest,
    ) -> Option<TripCount> {
        use IntPredicate::*;
        let bits = width(function, function.type_of(test.counter))?;
        let counter = self.wrapped(function, test.counter);
        let recurrence = self.recurrence(function, loops, id, &counter, bits)?;
        let step = recurrence.step.as_constant().filter(|&step| i32::try_from(step).is_ok())?;
        let approaches = match test.predicate.unsigned() {
            Ne => step != 0,
            Ult | Ule => step > 0,
            Ugt | Uge => step < 0,
            _ => false,
        };
        let distance = self.wrapped(function, test.limit).minus(&recurrence.start)?;
        let distance = distance.scaled(step.signum()).modulo(bits);
        approaches.then_some(TripCount { test, start: recurrence.start, step, distance })
    }
}

impl TripCount {
    pub fn bits(&self, function: &Function) -> u16 {
        width(function, function.type_of(self.test.counter)).expect("the counter has an expression")
    }

    /// Whether the loop goes on when the counter equals the limit.
    pub fn is_inclusive(&self) -> bool {
        matches!(self.test.predicate.unsigned(), IntPredicate::Ule | IntPredicate::Uge)
    }

    /// Whether the counter is sure to fail the test at some time, rather than wrap around past it.
    pub fn is_finite(&self, function: &Function) -> bool {
        let step = self.step.unsigned_abs();
        let meets_limit = self.distance.terms().iter().all(|term| {
            step.is_power_of_two() && term.coefficient.unsigned_abs().is_multiple_of(step)
        });
        meets_limit && !self.is_inclusive() || self.cannot_wrap(function)
    }

    /// A counter that wrapped would be poison, and a branch on that is undefined.
    fn cannot_wrap(&self, function: &Function) -> bool {
        let predicate = self.test.predicate;
        let flag = if predicate.is_signed() { Flags::NSW } else { Flags::NUW };
        let steps = |phi: Value, next: Value| {
            function.definition(next).is_some_and(|next| {
                matches!(next.op, Op::Binary(BinOp::Add, own, step)
                    if own == phi && function.small_int(step) == Some(self.step))
                    && next.flags.contains(flag)
            })
        };
        let counter = self.test.counter;
        let is_flagged = match function.op_of(counter) {
            Some(Op::Phi(inputs)) => function.list(inputs).iter().any(|&it| steps(counter, it)),
            Some(Op::Binary(_, phi, _)) => {
                matches!(function.op_of(phi), Some(Op::Phi(inputs))
                    if function.list(inputs).contains(&counter))
                    && steps(phi, counter)
            }
            _ => false,
        };
        is_flagged && predicate != IntPredicate::Ne && (predicate.is_signed() || self.step > 0)
    }

    /// How often the test is made, unless the first one already fails.
    pub fn if_entered(&self, function: &Function) -> Option<u64> {
        let distance = self.distance.as_constant()?;
        let distance = Int::from_signed(self.bits(function), distance.into()).unsigned();
        let is_met = distance.is_multiple_of(self.step.unsigned_abs().into());
        let ends = is_met && !self.is_inclusive()
            || self.cannot_wrap(function)
            || function.int(self.test.limit).is_some_and(|limit| self.has_room_past(limit));
        self.tests_within(distance).filter(|_| ends)
    }

    /// How often the test is made.
    pub fn constant(&self, function: &Function) -> Option<u64> {
        if self.test.predicate == IntPredicate::Ne {
            return self.if_entered(function);
        }
        let limit = function.int(self.test.limit)?;
        let start = Int::from_signed(limit.width(), self.start.as_constant()?.into());
        if self.test.predicate.holds(start, limit) { self.if_entered(function) } else { Some(1) }
    }

    /// How often the test is made at most, by the ranges of the counter and the limit.
    pub fn upper_bound(&self, function: &Function, ranges: &Ranges) -> Option<u64> {
        let bits = function.type_of(self.test.counter).int_bits()?;
        let [counter, limit] =
            [self.test.counter, self.test.limit].map(|it| ranges.of(function, it));
        let is_ordered = self.test.predicate.is_signed() || counter.min >= 0 && limit.min >= 0;
        let (first, last) =
            if self.step > 0 { (counter.min, limit.max) } else { (counter.max, limit.min) };
        let ends = self.test.predicate != IntPredicate::Ne
            && self.has_room_past(Int::from_signed(bits, last.into()));
        let distance = (i128::from(last) - i128::from(first)) * i128::from(self.step.signum());
        self.tests_within(distance.max(0).unsigned_abs()).filter(|_| is_ordered && ends)
    }

    /// Whether a step from the limit does not wrap.
    fn has_room_past(&self, limit: Int) -> bool {
        let past = Int::from_signed(limit.width(), limit.signed() + i128::from(self.step));
        self.test.predicate != IntPredicate::Ne && self.test.predicate.holds(limit, past)
    }

    fn tests_within(&self, distance: u128) -> Option<u64> {
        let distance = distance + u128::from(self.is_inclusive());
        (distance.div_ceil(self.step.unsigned_abs().into()) + 1).try_into().ok()
    }
}
