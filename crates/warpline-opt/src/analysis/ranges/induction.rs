//! The range of a phi, from where it starts, how it steps and when its loop goes round.

use warpline_ir::{
    BinOp, DataFlowGraph, Flags, Function, Id, Inst, InstId, IntPredicate, Op, Value,
};

use super::{Ranges, ValueRange};

impl Ranges {
    /// An input that is yet to be visited is understood only if it is the phi plus something that
    /// has been.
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
        let mut range =
            starts.map(|&input| self.of(dfg, input)).reduce(ValueRange::union).unwrap_or(any);
        for &next in inputs.iter().filter(|&&input| !is_known(input)) {
            let Some(&Inst { op: Op::Binary(BinOp::Add, a, b), flags, .. }) = dfg.definition(next)
            else {
                return any;
            };
            let step = match [a, b] {
                [own, step] | [step, own] if own == phi.into() && is_known(step) => {
                    self.of(dfg, step)
                }
                _ => return any,
            };
            let carried = match self.back_edge_test(function, dfg, phi, next) {
                Some((IntPredicate::Ne, limit)) => counted(range, step, limit).unwrap_or(any),
                Some((predicate, limit)) => any.satisfying(predicate, limit, bits),
                None => any,
            };
            range = stepped(range, step, flags, carried, bits);
        }
        range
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
