//! Branches, switches, and the values that phis take along them.

use warpline_ir::{BlockId, IntPredicate, List, Op, Unroll, Value};

use super::Selector;
use crate::expand::{Copies, inst};
use crate::machine::{Edge, Label, Scalar};

/// Up to this many cases are tried one after another; more are halved first.
const MAX_LINEAR_CASES: usize = 3;

impl Selector<'_> {
    pub(super) fn start_block(&mut self, block: BlockId) {
        self.builder.machine.start(self.labels[block]);
        self.wide_products.clear();
        self.packed_words.clear();
        let function = self.function;
        let forbids = |&latch: &BlockId| {
            let facts = function[function.terminator(latch)].op.facts();
            function.facts(facts).loop_hints.unroll == Unroll::Disable
        };
        if self.loops.headed_by(block).is_some_and(|id| self.loops[id].latches.iter().any(forbids))
        {
            inst!(self.builder, Effect, ".pragma \"nounroll\"");
        }
    }

    fn edge(&mut self, from: BlockId, to: BlockId) -> Edge {
        let function = self.function;
        let mut copies = Copies::new();
        let index = function.cfg().phi_index(from, to);
        for (phi, inputs) in function.phis(to) {
            let register = phi.into();
            let value = inputs[index];
            if self.is_undefined(value) {
                continue;
            }
            if self.register_width(function[phi].ty).is_some() {
                copies.push((self.scalar(register), self.scalar(value)));
                continue;
            }
            for (register, value) in self.parts(register).into_iter().zip(self.parts(value)) {
                self.builder.add_copies(register, value, &mut copies);
            }
        }
        self.builder.machine.edge(self.labels[to], &copies)
    }

    fn branch(&mut self, test: Scalar, if_true: Edge, if_false: Edge) {
        let test = self.builder.in_register(test);
        self.builder.machine.branch(test.reg(), if_true, if_false);
    }

    pub(super) fn terminator(&mut self, block: BlockId, op: Op) {
        let successors = self.function.cfg().successors(block);
        match op {
            Op::Jump(_) => {
                let edge = self.edge(block, successors[0]);
                self.builder.machine.jump(edge);
            }
            Op::Branch(_, test) => {
                let (test, holds) = self.condition(test);
                let [taken, other] =
                    [!holds, holds].map(|side| self.edge(block, successors[usize::from(side)]));
                self.branch(test, taken, other);
            }
            Op::Switch(_, value, cases) => self.switch(block, value, cases),
            Op::Return(value) => {
                if let Some(value) = value {
                    self.store_result(value);
                }
                inst!(self.builder, Effect, "ret");
            }
            // ptxas must see that control ends here, or it takes the next block for a successor.
            _ => inst!(self.builder, Effect, "exit"),
        }
    }

    fn switch(&mut self, block: BlockId, value: Value, cases: List) {
        let function = self.function;
        let successors = self.function.cfg().successors(block);
        let mut cases: Vec<_> =
            function.list(cases).iter().copied().zip(successors[1..].iter().copied()).collect();
        cases.sort_by_key(|&(case, _)| function.int(case).map(|case| case.unsigned()));
        let value = self.scalar(value);
        let value = self.builder.extend_in_register(value, warpline_ir::Extension::Zero);
        self.search(block, value, &cases, 0);
    }

    fn test_case(&mut self, predicate: IntPredicate, value: Scalar, case: Value) -> Scalar {
        let case = self.scalar(case);
        let case = self.builder.zero_extend(case, value.bits);
        self.builder.compare(predicate, value, case)
    }

    /// A binary search among cases of which one is sure to match.
    fn search_dense(&mut self, block: BlockId, value: Scalar, cases: &[(Value, BlockId)]) {
        if let [(_, target)] = *cases {
            let edge = self.edge(block, target);
            return self.builder.machine.jump(edge);
        }
        let (lower, upper) = cases.split_at(cases.len() / 2);
        let labels = self.branch_on_pivot(value, upper[0].0);
        for (label, half) in labels.into_iter().zip([lower, upper]) {
            self.builder.machine.start(label);
            self.search_dense(block, value, half);
        }
    }

    /// Branches to the first label if the value is below `pivot`, and else to the second.
    fn branch_on_pivot(&mut self, value: Scalar, pivot: Value) -> [Label; 2] {
        let is_lower = self.test_case(IntPredicate::Ult, value, pivot);
        let labels = [(); 2].map(|()| self.builder.machine.label());
        let [below, above] = labels.map(|label| self.builder.machine.edge(label, &[]));
        self.branch(is_lower, below, above);
        labels
    }

    /// A binary search that ends in chains of tests. `least` is the smallest value that gets here.
    fn search(&mut self, block: BlockId, value: Scalar, cases: &[(Value, BlockId)], least: u128) {
        let function = self.function;
        let number = |case| function.int(case).map_or(u128::MAX, |case| case.unsigned());
        // Cases that are too wide to be sorted stay in a chain.
        if cases.len() > MAX_LINEAR_CASES && value.bits <= 128 {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let labels = self.branch_on_pivot(value, upper[0].0);
            self.builder.machine.start(labels[0]);
            let is_dense = number(upper[0].0) - least == lower.len() as u128;
            if is_dense {
                self.search_dense(block, value, lower)
            } else {
                self.search(block, value, lower, least)
            }
            self.builder.machine.start(labels[1]);
            self.search(block, value, upper, number(upper[0].0));
            return;
        }
        for &(case, target) in cases {
            let matches = self.test_case(IntPredicate::Eq, value, case);
            let next = self.builder.machine.label();
            let taken = self.edge(block, target);
            let onwards = self.builder.machine.edge(next, &[]);
            self.branch(matches, taken, onwards);
            self.builder.machine.start(next);
        }
        let default = self.edge(block, self.function.cfg().successors(block)[0]);
        self.builder.machine.jump(default);
    }
}
