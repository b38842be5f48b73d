//! Applies the predicates that stand for [promises](crate::prove::promises).

use warpline_ir::{Extension, InstId, Op};

use super::{Access, Executor, UbCondition, Values};
use crate::prove::Method;
use crate::prove::describe::describe;
use crate::prove::guard::Guard;
use crate::prove::objects::{Extent, Provenance};
use crate::prove::promises::Subject;
use crate::prove::term::{PromiseId, Term, Unknown};
use crate::semantics::Domain;

/// How far the trace had come before an instruction.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    accesses: usize,
    events: usize,
}

impl Executor<'_, '_> {
    pub(super) fn mark(&self) -> Mark {
        Mark { accesses: self.trace.accesses.len(), events: self.trace.events.len() }
    }

    /// The result of an instruction that has run since `mark`, under its promises.
    pub(super) fn promise(
        &mut self,
        id: InstId,
        mark: Mark,
        operands: &[Values],
        mut result: Values,
    ) -> Values {
        let pair = self.pair;
        let d = self.formulas;
        for (promise, subject) in pair.promises.of(self.side, id) {
            let poison = |about: &[Term]| pair.terms.unknown(Unknown::Poisons(promise), about, 1);
            let event = self.trace.events.get(mark.events).map(|it| (it.guard, it.identity));
            let has_accesses = self.trace.accesses.len() > mark.accesses;
            match (subject, event) {
                (Subject::Accuracy, _) => {
                    // A comparison's result says too little of what was compared.
                    let is_comparison = matches!(self.function[id].op, Op::FCmp(..));
                    let compared =
                        if is_comparison { self.operation(id, operands) } else { Vec::new() };
                    for lane in &mut result {
                        *lane = d.poison_if(poison(&[&compared[..], &[lane.bits]].concat()), *lane);
                    }
                }
                (Subject::Threads, Some((guard, identity))) => {
                    self.require(promise, guard, &[identity, self.threads(guard)]);
                }
                (_, Some((guard, identity))) => self.require(promise, guard, &[identity]),
                (Subject::Address, None) => self.require_of_accesses(promise, mark, 0),
                (Subject::Iteration, None) => {
                    self.require_of_accesses(promise, mark, self.back_edges);
                }
                (Subject::Access, None) if has_accesses => {
                    self.require_of_accesses(promise, mark, 0);
                    for lane in &mut result {
                        self.require(promise, self.guard, &[lane.bits, lane.poison]);
                        *lane = d.poison_if(poison(&[lane.bits]), *lane);
                    }
                }
                (Subject::Operation | Subject::Access | Subject::Threads, None) => {
                    let mut about = self.operation(id, operands);
                    about.extend((subject == Subject::Threads).then(|| self.threads(self.guard)));
                    self.require(promise, self.guard, &about);
                    for lane in &mut result {
                        *lane = d.poison_if(poison(&[&about[..], &[lane.bits]].concat()), *lane);
                    }
                }
            }
        }
        result
    }

    /// What any plain access takes for granted, of memory that is not the function's own.
    pub(super) fn promise_of_access(&mut self, access: Access, extent: Extent) {
        let terms = self.pair.terms;
        let Access { guard, place, written } = access;
        if !place.region.is_shared() || extent.provenance == Provenance::Stack {
            return;
        }
        if extent.provenance == Provenance::Variable {
            if written.is_none() && self.pair.promises.restricts_reads {
                self.require(PromiseId::MAY_READ, guard, &[extent.anchor]);
            }
        } else if !self.freeing_calls.is_empty() {
            // The unknown is the complement of the number of calls that the object outlives.
            let unknown = Unknown::Breaks(PromiseId::NOT_FREED);
            let lifespan = self.formulas.not(terms.unknown(unknown, &[extent.anchor], 32));
            let calls = self.count(self.freeing_calls.iter().copied(), guard, 32);
            self.forbid(guard, terms.less(Extension::Zero, lifespan, calls));
        }
        // Matching pairs off the stores, but a search compares only what they leave behind.
        if written.is_some() && self.method == Method::Searching {
            let synchronising = self.trace.events.iter().filter(|event| event.memory.is_some());
            let phase = self.count(synchronising.map(|event| event.guard), guard, 16);
            let is_shared = terms.unknown(Unknown::Breaks(PromiseId::NO_DATA_RACE), &[phase], 1);
            let offset = terms.subtract(terms.unknown(Unknown::Probe, &[], 64), place.address);
            let covers = terms.less(Extension::Zero, offset, terms.number(64, place.size.into()));
            self.forbid(guard, terms.and(is_shared, covers));
        }
    }

    fn operation(&self, id: InstId, operands: &[Values]) -> Vec<Term> {
        let inst = &self.function[id];
        let callee = matches!(inst.op, Op::Call { .. })
            .then(|| self.number(self.pair.callee_number(describe(self.function, inst))));
        operands.iter().flatten().flat_map(|it| [it.bits, it.poison]).chain(callee).collect()
    }

    /// Guards are canonical, so two with one number let the same threads through.
    fn threads(&self, guard: Guard) -> Term {
        self.number(guard.index())
    }

    fn require_of_accesses(&mut self, promise: PromiseId, mark: Mark, iteration: usize) {
        for at in mark.accesses..self.trace.accesses.len() {
            let Access { guard, place, written } = self.trace.accesses[at];
            let about = [
                place.address,
                self.number(self.pair.region_number(place.region)),
                self.number(place.size.into()),
                self.number(written.is_some().into()),
                self.number(iteration),
            ];
            self.require(promise, guard, &about);
        }
    }

    pub(super) fn require(&mut self, promise: PromiseId, guard: Guard, about: &[Term]) {
        self.forbid(guard, self.pair.terms.unknown(Unknown::Breaks(promise), about, 1));
    }

    fn forbid(&mut self, guard: Guard, condition: Term) {
        let reason = "a promise is broken";
        self.trace.ub_conditions.push(UbCondition {
            guard,
            condition,
            reason,
            origin: self.origin,
        });
    }

    fn number(&self, number: usize) -> Term {
        self.pair.terms.number(32, number as u128)
    }
}
