//! Small claims that hold wherever the old function is defined.
//!
//! That it is defined makes many conditions false: an index that reaches an address has not
//! wrapped. Each claim is tried by its structure first, then by algebra on those facts, and only
//! then by z3, which is shown no more than the claim and the facts that bear on it.

mod algebra;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use warpline_ir::{BinOp, Int};

use self::algebra::Equations;
use super::formulas::Formula;
use super::guard::Guard;
use super::smt::{Detail, Query};
use super::term::{Kind, Node, Term, Valuation};
use super::trace::Trace;
use super::z3::{Answer, Z3};
use super::{Pair, samples};

const MAX_FACTS: usize = 120;
const MAX_QUERIES: u32 = 1500;
/// After so many queries that z3 gives up on, it is asked no more.
const MAX_FAILURES: u32 = 4;

/// A term's operator, and the values of its operands on the sample input.
type Fingerprint = (Kind, SmallVec<[Int; 2]>);

pub(super) struct Lemmas<'a> {
    pair: &'a Pair<'a>,
    z3: &'a Z3<'a>,
    sample: Valuation<'a>,
    /// The paths on which the old function is undefined whatever else holds.
    impossible: Guard,
    /// Conditions, each with the guard under which it is known to be false.
    refuted: IndexMap<Term, Guard, FxBuildHasher>,
    /// Those of them that are not taken apart.
    literals: Vec<Term>,
    by_fingerprint: FxHashMap<Fingerprint, Vec<Term>>,
    equations: Equations,
    /// Whether a term is zero under a guard.
    verdicts: FxHashMap<(Term, Guard), bool>,
    queries: u32,
    failures: u32,
}

impl<'a> Lemmas<'a> {
    pub(super) fn new(pair: &'a Pair<'a>, before: &Trace, z3: &'a Z3) -> Lemmas<'a> {
        let mut lemmas = Lemmas {
            pair,
            z3,
            sample: samples::benign(pair.terms),
            impossible: Guard::NEVER,
            refuted: IndexMap::default(),
            literals: Vec::new(),
            by_fingerprint: FxHashMap::default(),
            equations: Equations::default(),
            verdicts: FxHashMap::default(),
            queries: 0,
            failures: 0,
        };
        for ub in &before.ub_conditions {
            lemmas.learn(ub.condition, ub.guard);
        }
        for condition in
            before.branches.iter().flat_map(|branch| [branch.1, pair.terms.not(branch.1)])
        {
            lemmas.learn(condition, pair.guards.not(pair.guards.of(condition)));
        }
        for assumption in pair.assumptions() {
            lemmas.learn(pair.terms.not(assumption), Guard::ALWAYS);
        }
        lemmas
    }

    pub(super) fn sample(&mut self, term: Term) -> Int {
        self.sample.value(term)
    }

    fn is_known_false(&self, condition: Term, guard: Guard) -> bool {
        let guards = &self.pair.guards;
        let known = self.refuted.get(&condition).copied();
        condition == Term::FALSE
            || guards.implies(guards.without(guard, known.unwrap_or(Guard::NEVER)), self.impossible)
    }

    /// The conditions that must all be false for this one to be, each with where it matters.
    fn parts(&self, condition: Term, guard: Guard) -> Option<[(Term, Guard); 2]> {
        let guards = &self.pair.guards;
        let node = self.pair.terms.node(condition);
        match (&node.kind, &node.args[..]) {
            (Kind::Binary(BinOp::Or), &[a, b]) => Some([(a, guard), (b, guard)]),
            (Kind::Select, &[which, a, b]) => Some([
                (a, guards.and(guard, guards.of(which))),
                (b, guards.without(guard, guards.of(which))),
            ]),
            _ => None,
        }
    }

    fn learn(&mut self, condition: Term, guard: Guard) {
        let guards = &self.pair.guards;
        if condition == Term::TRUE {
            self.impossible = guards.or(self.impossible, guard);
        }
        if self.is_known_false(condition, guard) || self.pair.spend().is_err() {
            return;
        }
        let known = self.refuted.entry(condition).or_insert(Guard::NEVER);
        let is_new = *known == Guard::NEVER;
        *known = guards.or(*known, guard);
        match self.parts(condition, guard) {
            Some(parts) => {
                for (part, guard) in parts {
                    self.learn(part, guard);
                }
            }
            None if is_new => {
                self.literals.push(condition);
                self.equations.add(self.pair.terms, condition);
                let fingerprint = self.fingerprint(condition);
                self.by_fingerprint.entry(fingerprint).or_default().push(condition);
            }
            None => {}
        }
    }

    fn fingerprint(&mut self, condition: Term) -> Fingerprint {
        let node = self.pair.terms.node(condition);
        let mut operands: SmallVec<_> = SmallVec::new();
        for &arg in &node.args {
            match self.pair.terms.width(arg) {
                1 => operands.extend(self.hash_condition(arg)),
                _ => operands.push(self.sample(arg)),
            }
        }
        operands.sort_by_key(|value: &Int| value.unsigned());
        (node.kind.clone(), operands)
    }

    /// A truth value tells too little, so this is a hash of what it compares.
    fn hash_condition(&mut self, condition: Term) -> Option<Int> {
        let terms = self.pair.terms;
        let is_truth =
            |node: &Node| node.width == 1 && !node.kind.is_opaque() && node.kind != Kind::Select;
        let compared =
            terms.cone(&[condition], is_truth).into_iter().filter(|&term| terms.width(term) > 1);
        compared
            .map(|term| self.sample(term).unsigned())
            .reduce(u128::wrapping_add)
            .map(|sum| Int::new(128, sum))
    }

    pub(super) fn never(&mut self, condition: Term, guard: Guard) -> bool {
        if self.is_known_false(condition, guard) {
            return true;
        }
        if self.pair.spend().is_err() || self.verdicts.get(&(condition, guard)) == Some(&false) {
            return false;
        }
        let holds = match self.parts(condition, guard) {
            Some(parts) => parts.into_iter().all(|(part, guard)| self.never(part, guard)),
            None => {
                let simpler = self.simplify(condition, guard);
                self.is_known_false(simpler, guard)
                    || self.is_congruent_to_false(condition, guard)
                    || self.ask(simpler, guard)
            }
        };
        self.record(condition, guard, holds);
        holds
    }

    fn record(&mut self, condition: Term, guard: Guard, is_false: bool) {
        if is_false {
            self.learn(condition, guard);
        } else {
            self.verdicts.insert((condition, guard), false);
        }
    }

    /// Whether the condition is congruent to one with its fingerprint that is known to be false.
    fn is_congruent_to_false(&mut self, condition: Term, guard: Guard) -> bool {
        let fingerprint = self.fingerprint(condition);
        let candidates = self.by_fingerprint.get(&fingerprint).into_iter().flatten().copied();
        let is_related = |&candidate: &Term| {
            self.pair.terms.support(candidate) & self.pair.terms.support(condition) != 0
        };
        let candidates: Vec<_> = candidates
            .filter(is_related)
            .filter(|&candidate| self.is_known_false(candidate, guard))
            .take(2)
            .collect();
        // Every equation that holds is zero, so fingerprints do not tell those apart.
        fingerprint.1.iter().any(|value| value.unsigned() != 0)
            && candidates.into_iter().any(|candidate| self.congruent(candidate, condition, guard))
    }

    pub(super) fn same_guard(&mut self, a: Guard, b: Guard) -> bool {
        let guards = &self.pair.guards;
        [(a, b), (b, a)].into_iter().all(|(a, b)| self.never(Term::TRUE, guards.without(a, b)))
    }

    pub(super) fn refines(&mut self, old: Formula, new: Formula, mut guard: Guard) -> bool {
        if (old.bits, old.poison) == (new.bits, new.poison) {
            return true;
        }
        if !self.is_known_false(old.poison, guard) {
            let guards = &self.pair.guards;
            let is_defined = if old.poison == Term::TRUE {
                Guard::NEVER
            } else {
                guards.not(guards.atom(old.poison))
            };
            self.learn(old.poison, is_defined);
            guard = guards.and(guard, is_defined);
        }
        self.equal(old.bits, new.bits, guard) && self.never(new.poison, guard)
    }

    pub(super) fn equal(&mut self, a: Term, b: Term, guard: Guard) -> bool {
        if self.congruent(a, b, guard) {
            return true;
        }
        let terms = self.pair.terms;
        let is_opaque =
            |term| terms.node(term).kind.is_opaque() && !terms.node(term).args.is_empty();
        let difference = self.simplify(terms.subtract(a, b), guard);
        let differ = terms.not(terms.is_zero(difference));
        !(is_opaque(a) && is_opaque(b)) && self.never_by_solver(differ, guard)
    }

    fn never_by_solver(&mut self, condition: Term, guard: Guard) -> bool {
        if self.is_known_false(condition, guard) {
            return true;
        }
        let holds =
            self.verdicts.get(&(condition, guard)) != Some(&false) && self.ask(condition, guard);
        self.record(condition, guard, holds);
        holds
    }

    /// Equality by structure and algebra. z3 is asked only about the operands of opaque terms.
    fn congruent(&mut self, a: Term, b: Term, guard: Guard) -> bool {
        let terms = self.pair.terms;
        let guards = &self.pair.guards;
        if a == b || guards.implies(guard, self.impossible) {
            return true;
        }
        // A slice of one bit is no condition that `verdicts` could hold, so the keys stay apart.
        let key = (
            terms.extend(warpline_ir::Extension::Sign, terms.subtract(a, b), terms.width(a).max(2)),
            guard,
        );
        if let Some(&known) = self.verdicts.get(&key) {
            return known;
        }
        self.verdicts.insert(key, false);
        let is_same_truth = terms.width(a) == 1
            && guards.and(guard, guards.of(a)) == guards.and(guard, guards.of(b));
        let holds = self.pair.spend().is_ok()
            && (is_same_truth
                || self.cancel(a, b, guard)
                || self.have_equal_operands(a, b, guard)
                || self.split(a, b, guard));
        self.verdicts.insert(key, holds);
        holds
    }

    /// Whether the difference vanishes by the equations, and by pairing off what is left.
    fn cancel(&mut self, a: Term, b: Term, guard: Guard) -> bool {
        let terms = self.pair.terms;
        let is_sum = |term| matches!(terms.node(term).kind, Kind::Sum(_));
        if terms.width(a) == 1 || [a, b].iter().all(|&term| terms.node(term).kind.is_opaque()) {
            return false;
        }
        let difference = terms.subtract(a, b);
        let simpler = self.simplify(difference, guard);
        let mut rest = terms.polynomial(simpler);
        if rest.constant != 0 || simpler == difference && !is_sum(a) && !is_sum(b) {
            return false;
        }
        while let Some((term, coefficient)) = rest.monomials.pop() {
            let is_opposite =
                |other: u128| Int::new(rest.width, other.wrapping_add(coefficient)).unsigned() == 0;
            let mut opposites: Vec<_> =
                (0..rest.monomials.len()).filter(|&at| is_opposite(rest.monomials[at].1)).collect();
            opposites.sort_by_key(|&at| self.sample(rest.monomials[at].0) != self.sample(term));
            match opposites.first() {
                Some(&at) if self.congruent(rest.monomials[at].0, term, guard) => {
                    rest.monomials.remove(at);
                }
                _ => return false,
            }
        }
        true
    }

    fn have_equal_operands(&mut self, a: Term, b: Term, guard: Guard) -> bool {
        let terms = self.pair.terms;
        let guards = &self.pair.guards;
        let left = terms.node(a);
        let right = terms.node(b);
        let widths =
            |node: &Node| node.args.iter().map(|&arg| terms.width(arg)).collect::<Vec<_>>();
        if left.kind != right.kind || widths(&left) != widths(&right) {
            return false;
        }
        let mut ours = left.args.clone();
        let mut theirs = right.args.clone();
        let unordered = match left.kind {
            Kind::Sum(_) => return false,
            Kind::Select => {
                let which = guards.of(ours[0]);
                return self.congruent(ours[0], theirs[0], guard)
                    && self.congruent(ours[1], theirs[1], guards.and(guard, which))
                    && self.congruent(ours[2], theirs[2], guards.without(guard, which));
            }
            Kind::Product => ours.len(),
            Kind::Binary(op) | Kind::Overflows(op, _) if op.is_commutative() => 2,
            Kind::Float(_, operation) if operation.is_commutative() => 2,
            _ => 0,
        };
        for (side, other) in [(&mut ours, &right.args), (&mut theirs, &left.args)] {
            side[..unordered].sort_by_key(|&arg| {
                (!other[..unordered].contains(&arg), self.sample(arg).unsigned())
            });
        }
        let compare = if left.kind.is_opaque() { Self::equal } else { Self::congruent };
        ours.into_iter().zip(theirs).all(|(a, b)| compare(self, a, b, guard))
    }

    /// Takes each case of a selection on its own.
    fn split(&mut self, a: Term, b: Term, guard: Guard) -> bool {
        let terms = self.pair.terms;
        let guards = &self.pair.guards;
        let selections =
            [(a.max(b), a.min(b)), (a.min(b), a.max(b))].map(|(it, other)| (terms.node(it), other));
        let is_decided = |node: &Node| {
            let which = guards.of(node.args[0]);
            guards.implies(guard, which) || !guards.overlap(guard, which)
        };
        let selections = selections.into_iter().filter(|(node, _)| node.kind == Kind::Select);
        selections.min_by_key(|(node, _)| !is_decided(node)).is_some_and(|(node, other)| {
            let which = guards.of(node.args[0]);
            self.congruent(node.args[1], other, guards.and(guard, which))
                && self.congruent(node.args[2], other, guards.without(guard, which))
        })
    }

    fn simplify(&self, term: Term, guard: Guard) -> Term {
        self.equations.simplify(self.pair.terms, term, |fact| self.is_known_false(fact, guard))
    }

    /// Whether z3 finds that the condition cannot hold under the guard.
    fn ask(&mut self, condition: Term, guard: Guard) -> bool {
        let terms = self.pair.terms;
        let guards = &self.pair.guards;
        if self.queries >= MAX_QUERIES || self.failures >= MAX_FAILURES {
            return false;
        }
        let path = guards.term(guards.without(guard, self.impossible));
        let claim = terms.and(path, condition);
        let own = terms.support(condition);
        let around = terms.support(claim);
        let bears = |&&fact: &&Term| {
            let support = terms.support(fact);
            support & !around == 0
                && (own == 0 || support & own != 0)
                && guards.overlap(self.refuted[&fact], guard)
        };
        let mut facts: Vec<_> = self.literals.iter().filter(bears).copied().collect();
        facts.sort_by_key(|&fact| terms.support(fact) & !own != 0);
        let hold = |&fact: &Term| {
            terms.not(terms.and(guards.term_given(self.refuted[&fact], guard), fact))
        };
        let formula = terms.and(claim, terms.all(facts.iter().take(MAX_FACTS).map(hold)));
        if formula != Term::FALSE && self.sample.holds(formula) {
            return false;
        }
        for detail in [Detail::Linear, Detail::Arithmetic] {
            let query = Query::new(terms, formula, detail);
            self.queries += 1;
            match self.z3.check(&query, self.pair.limits.effort / 10) {
                Answer::Unsat => return true,
                Answer::Unknown => {
                    self.failures += 1;
                    return false;
                }
                Answer::Sat(_) if query.hides_arithmetic => {}
                Answer::Sat(_) => return false,
            }
        }
        false
    }
}
