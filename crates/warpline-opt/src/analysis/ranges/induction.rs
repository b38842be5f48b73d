//! The range of a phi, from where it starts, how it steps and when its loop goes round.

use smallvec::SmallVec;
use warpline_ir::{
    BinOp, DataFlowGraph, Flags, Function, Id, Inst, InstId, IntPredicate, Op, Value,
};

use super::{Ranges, ValueRange};

/// How many of a loop's instructions are followed to show that a phi is never negative.
const MAX_ASSUMED: usize = 12;

impl Ranges {
    /// The inputs that have been visited are where it starts, and the others go round a loop.
    #[inline(never)]
    pub(super) fn phi(
        &self,
        function: &Function,
        dfg: &DataFlowGraph,
        phi: InstId,
        inputs: &[Value],
        bits: u16,
    ) -> ValueRange {
        let any = ValueRange::any(bits);
        let is_known = |value: Value| value.is_const() || self.visited(dfg, value).is_some();
        let starts = inputs.iter().filter(|&&input| is_known(input));
        let start =
            starts.map(|&input| self.of(dfg, input)).reduce(ValueRange::union).unwrap_or(any);
        let mut range = start;
        for &next in inputs.iter().filter(|&&input| !is_known(input)) {
            let step = match dfg.definition(next) {
                Some(&Inst { op: Op::Binary(BinOp::Add, a, b), flags, .. }) => match [a, b] {
                    [own, step] | [step, own] if own == phi.into() && is_known(step) => {
                        Some((self.of(dfg, step), flags))
                    }
                    _ => None,
                },
                _ => None,
            };
            let carried = match self.back_edge_test(function, dfg, phi, next) {
                Some((IntPredicate::Ne, limit)) => {
                    step.and_then(|(step, _)| counted(range, step, limit))
                }
                Some((predicate, limit)) => Some(any.satisfying(predicate, limit, bits)),
                None => None,
            };
            let carried = carried.unwrap_or(any);
            range = match step {
                Some((step, flags)) => stepped(range, step, flags, carried, bits),
                None => range.union(carried),
            };
        }
        if start.is_non_negative()
            && !range.is_non_negative()
            && self.stays_non_negative(function, dfg, phi)
        {
            range = range.intersection(ValueRange::between(0, any.max));
        }
        range
    }

    /// Whether no round of a loop can be the first to make its header's `phi` negative, as with the
    /// ends of a binary search. Only what lies before the loop need have been visited.
    pub(crate) fn stays_non_negative(
        &self,
        function: &Function,
        dfg: &DataFlowGraph,
        phi: InstId,
    ) -> bool {
        let block_of =
            |id: InstId| (id.index() < function.inst_count()).then(|| function.block_of(id));
        let Some(header) = block_of(phi) else { return false };
        let mut assumed = SmallVec::<[InstId; MAX_ASSUMED]>::from_slice(&[phi]);
        let mut next = 0;
        while let Some(&id) = assumed.get(next) {
            let Inst { op, flags, .. } = dfg[id];
            let operands = match op {
                Op::Phi(inputs) => dfg.list(inputs),
                Op::Select(_, a, b) => &[a, b],
                Op::Binary(BinOp::Add | BinOp::Mul, a, b) if flags.contains(Flags::NSW) => &[a, b],
                Op::Binary(BinOp::Shl, a, _) if flags.contains(Flags::NSW) => &[a],
                Op::Binary(
                    BinOp::SDiv | BinOp::SMin | BinOp::SMax | BinOp::Or | BinOp::Xor,
                    a,
                    b,
                ) => &[a, b],
                Op::Binary(BinOp::AShr | BinOp::LShr | BinOp::UDiv | BinOp::SRem, a, _) => &[a],
                _ => return false,
            };
            for &operand in operands.iter().filter(|&&it| !self.of(dfg, it).is_non_negative()) {
                match operand.as_inst().filter(|&id| block_of(id) >= Some(header)) {
                    Some(id) if assumed.contains(&id) => {}
                    Some(id) if assumed.len() < MAX_ASSUMED => assumed.push(id),
                    _ => return false,
                }
            }
            next += 1;
        }
        true
    }

    /// How `next` compares with a limit whenever the one latch of the phi's loop goes round.
    fn back_edge_test(
        &self,
        function: &Function,
        dfg: &DataFlowGraph,
        phi: InstId,
        next: Value,
    ) -> Option<(IntPredicate, ValueRange)> {
        let header = (phi.index() < function.inst_count()).then(|| function.block_of(phi))?;
        let &[_, latch] = function.cfg().predecessors(header) else { return None };
        let Op::Branch(_, test) = dfg[function.terminator(latch)].op else { return None };
        let (predicate, limit) = match dfg.op_of(test)? {
            Op::ICmp(predicate, a, limit) if a == next => (predicate, limit),
            Op::ICmp(predicate, limit, b) if b == next => (predicate.swapped(), limit),
            _ => return None,
        };
        let predicate = match *function.cfg().successors(latch) {
            [_, on_false] if on_false != header => predicate,
            [on_true, _] if on_true != header => predicate.negated(),
            _ => return None,
        };
        Some((predicate, self.of(dfg, limit)))
    }
}

/// What a counter is when it goes round, if it is sure to hit `limit` and stops there.
fn counted(start: ValueRange, step: ValueRange, limit: ValueRange) -> Option<ValueRange> {
    let [start, step, limit] = [start.as_constant()?, step.as_constant()?, limit.as_constant()?];
    let distance = limit.checked_sub(start)?;
    let is_hit = distance.checked_rem(step)? == 0 && distance / step > 0;
    is_hit.then(|| ValueRange::between(start.min(limit - step), start.max(limit - step)))
}

/// The range of a variable that goes round only with values in `carried`.
fn stepped(
    start: ValueRange,
    step: ValueRange,
    flags: Flags,
    carried: ValueRange,
    bits: u16,
) -> ValueRange {
    let ValueRange { mut min, mut max, .. } = start.union(carried);
    let never_wraps = |min, max| {
        (flags | ValueRange::between(min, max).no_wrap(BinOp::Add, step, bits)).contains(Flags::NSW)
    };
    if step.min >= 0 && never_wraps(start.min, max) {
        min = start.min;
    } else if step.max <= 0 && never_wraps(min, start.max) {
        max = start.max;
    }
    ValueRange::between(min, max).with_zeros(start.trailing_zeros().min(step.trailing_zeros()))
}
