//! Finds how often a loop runs by running its exit test on constants. That needs no closed form, so
//! it serves for `i >>= 1` as for `++i`.

use smallvec::SmallVec;
use warpline_ir::{BinOp, BlockId, CastOp, Function, InstId, Int, Op, Value};

use crate::Context;
use crate::analysis::{LoopId, Loops};
use crate::utils::loops::Unrolling;

/// The most instructions that an exit test may depend on.
const MAX_SLICE: usize = 24;

/// The exit that is taken soonest, if that is within `max_count` iterations.
pub(super) fn run(
    function: &Function,
    cx: &dyn Context,
    id: LoopId,
    max_count: u32,
) -> Option<Unrolling> {
    let loops = cx.loops();
    let exits = loops.always_run(id, cx.dominators());
    let unrollings = exits.filter_map(|block| simulate(function, loops, id, block, max_count));
    unrollings.min_by_key(|unrolling| unrolling.count)
}

fn simulate(
    function: &Function,
    loops: &Loops,
    id: LoopId,
    exiting: BlockId,
    max_count: u32,
) -> Option<Unrolling> {
    let Op::Branch(_, test) = function[function.terminator(exiting)].op else { return None };
    let successors = function.cfg().successors(exiting);
    let leaves_if_true = successors.iter().position(|&to| !loops.contains(id, to))? == 0;
    let mut slice = Slice::of(function, loops, id, test);
    let mut undecided = 0;
    for count in 1..=max_count {
        slice.advance(if count == 1 { loops[id].entry? } else { loops[id].latch()? });
        match slice.value(test) {
            Some(outcome) if (outcome.unsigned() == 1) == leaves_if_true => {
                return Some(Unrolling { exiting, count, undecided });
            }
            Some(_) => {}
            None if slice.values.iter().all(Option::is_none) => return None,
            None => undecided = count,
        }
    }
    None
}

/// The instructions of a loop that a test depends on, with their values in one iteration.
struct Slice<'a> {
    function: &'a Function,
    header: BlockId,
    /// In program order.
    insts: SmallVec<[InstId; 8]>,
    values: SmallVec<[Option<Int>; 8]>,
}

impl<'a> Slice<'a> {
    fn of(function: &'a Function, loops: &Loops, id: LoopId, test: Value) -> Slice<'a> {
        let header = loops[id].header;
        let mut insts = SmallVec::<[InstId; 8]>::new();
        let mut worklist = SmallVec::<[Value; 8]>::from_slice(&[test]);
        while let Some(value) = worklist.pop() {
            let Some(inst) = value.as_inst().filter(|inst| !insts.contains(inst)) else { continue };
            let block = function.block_of(inst);
            let is_followed = match function[inst].op {
                Op::Phi(_) => block == header,
                Op::Binary(..) | Op::ICmp(..) | Op::Cast(..) | Op::Select(..) => true,
                _ => false,
            };
            if is_followed && loops.innermost(block) == Some(id) && insts.len() < MAX_SLICE {
                insts.push(inst);
                function.for_each_operand(function[inst].op, |operand| worklist.push(operand));
            }
        }
        insts.sort_unstable();
        let values = insts.iter().map(|_| None).collect();
        Slice { function, header, insts, values }
    }

    fn value(&self, value: Value) -> Option<Int> {
        match value.as_inst() {
            Some(id) => self.values[self.insts.binary_search(&id).ok()?],
            None => self.function.int(value),
        }
    }

    /// Runs the iteration that is entered from `from`.
    fn advance(&mut self, from: BlockId) {
        let function = self.function;
        let edge = function.cfg().phi_index(from, self.header);
        let input = |&id: &InstId| match function[id].op {
            Op::Phi(inputs) => Some(self.value(function.list(inputs)[edge])),
            _ => None,
        };
        let phis: SmallVec<[_; 4]> = self.insts.iter().map_while(input).collect();
        self.values[..phis.len()].copy_from_slice(&phis);
        for index in phis.len()..self.insts.len() {
            self.values[index] = self.evaluate(self.insts[index]);
        }
    }

    /// Flags are ignored: a branch on what they make poison is undefined.
    fn evaluate(&self, id: InstId) -> Option<Int> {
        let inst = &self.function[id];
        let width = inst.ty.int_bits().filter(|&width| width <= Int::MAX_WIDTH)?;
        let is = |value, wanted: i128| self.value(value).filter(|it| it.signed() == wanted);
        match inst.op {
            Op::Binary(BinOp::And, a, b) if let Some(zero) = is(a, 0).or(is(b, 0)) => Some(zero),
            Op::Binary(BinOp::Or, a, b) if let Some(ones) = is(a, -1).or(is(b, -1)) => Some(ones),
            Op::Binary(op, a, b) => op.fold(self.value(a)?, self.value(b)?),
            Op::ICmp(predicate, a, b) => {
                Some(Int::new(1, predicate.holds(self.value(a)?, self.value(b)?).into()))
            }
            Op::Cast(CastOp::Trunc | CastOp::ZExt, x) => {
                Some(Int::new(width, self.value(x)?.unsigned()))
            }
            Op::Cast(CastOp::SExt, x) => Some(Int::from_signed(width, self.value(x)?.signed())),
            Op::Select(test, a, b) => match self.value(test) {
                Some(test) => self.value(if test.unsigned() == 1 { a } else { b }),
                None => self.value(a).filter(|&a| Some(a) == self.value(b)),
            },
            _ => None,
        }
    }
}
