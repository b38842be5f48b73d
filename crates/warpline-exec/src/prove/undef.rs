//! Each use of `undef`, or of a value computed from it, may see another value.
//!
//!     %r = urem i32 undef, 7      is below 7, but
//!     %d = sub i32 %r, %r         need not be 0
//!
//! A mention of `undef` is a free choice, and so is a byte of a stack slot that was never written.
//! From its second use on, a value gets a copy of its formula with new choices. `freeze` turns them
//! into choices that are not copied.

use rustc_hash::FxHashMap;

use super::formulas::{Formula, Formulas};
use super::term::{Choice, Kind, Term, Unknown};
use crate::semantics::{Domain, Scalar};

impl Formulas<'_> {
    /// Makes the lanes of a value what another use of it sees.
    pub(super) fn choose_again(&self, lanes: &mut [Formula]) {
        self.substitute(lanes, &|term, choice| {
            // Both functions must name a choice alike, for its copies to be paired.
            let shared = choice.map(|choice| self.term_of(Choice { side: None, ..choice }));
            self.term_of(Choice { is_undef: true, ..self.next_choice(shared.unwrap_or(term)) })
        });
    }

    pub(super) fn freeze_choices(&self, lanes: &mut [Formula]) {
        self.substitute(lanes, &|term, choice| {
            choice.map_or(term, |choice| self.term_of(Choice { is_undef: false, ..choice }))
        });
    }

    /// For a use that is undefined unless the value is the same whatever is chosen.
    pub(super) fn require_definite(&self, lanes: &mut [Formula], reason: &'static str) {
        if !lanes.iter().any(|lane| self.pair.terms.has_undef(lane.bits)) {
            return;
        }
        let mut others = lanes.to_vec();
        self.choose_again(&mut others);
        self.freeze_choices(lanes);
        for (lane, other) in lanes.iter().zip(others) {
            self.undefined_if(self.differ(lane.bits, other.bits), reason);
        }
    }

    fn substitute(&self, lanes: &mut [Formula], replace: &dyn Fn(Term, Option<Choice>) -> Term) {
        let mut done = FxHashMap::default();
        for lane in lanes {
            let bits = self.rewritten(lane.bits, replace, &mut done);
            *lane =
                Scalar { bits, poison: self.rewritten(lane.poison, replace, &mut done), ..*lane };
        }
    }

    fn rewritten(
        &self,
        term: Term,
        replace: &dyn Fn(Term, Option<Choice>) -> Term,
        done: &mut FxHashMap<Term, Term>,
    ) -> Term {
        let terms = self.pair.terms;
        // Once the budget is spent, no verdict is drawn from the formulas.
        if !terms.has_undef(term) || self.pair.spend().is_err() {
            return term;
        }
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let node = terms.node(term);
        let result = match node.kind {
            Kind::Unknown(Unknown::Choice(choice)) => replace(term, Some(choice)),
            Kind::Unknown(unknown) if unknown.is_undef() => replace(term, None),
            _ => {
                let args = node.args.iter().map(|&arg| self.rewritten(arg, replace, done));
                terms.rebuild(&node, &args.collect::<Vec<_>>())
            }
        };
        *done.entry(term).or_insert(result)
    }
}
