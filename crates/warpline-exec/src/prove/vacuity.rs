//! Checks that a proof up to a loop bound is about anything.
//!
//! If a loop runs past the bound on every input, the proof holds whatever comes after it. So for each
//! loop that was cut, there must be an input on which the old function leaves it, and then ends
//! without undefined behaviour.

use super::smt::{Detail, Query};
use super::term::Term;
use super::trace::Trace;
use super::z3::{Answer, Z3};
use super::{Pair, ProofError, samples};

/// How many terms may be evaluated in trying inputs, before z3 is asked.
const SAMPLING_STEPS: usize = 4_000_000;
const MAX_SAMPLES: usize = 200;

pub(super) fn check(pair: &Pair, before: &Trace, z3: &Z3) -> Result<(), ProofError> {
    let Pair { terms, guards, .. } = pair;
    let cut_loops = before.loops.values().filter(|runs| runs.is_cut);
    let mut exits: Vec<_> =
        cut_loops.map(|runs| terms.any(runs.exits.iter().map(|&it| guards.term(it)))).collect();
    if exits.is_empty() {
        return Ok(());
    }
    let ends = ends_well(pair, before);
    for seed in 0..MAX_SAMPLES.min(SAMPLING_STEPS / terms.len()) {
        let mut values = samples::small(terms, seed as u64);
        if exits.iter().any(|&exit| values.holds(exit)) && values.holds(ends) {
            exits.retain(|&exit| !values.holds(exit));
        }
    }
    while let Some(exit) = exits.pop() {
        let query = Query::for_all(terms, terms.and(ends, exit), Detail::Full, &[]);
        let model = match z3.check(&query, pair.limits.effort) {
            Answer::Sat(model) => model,
            Answer::Unsat => return Err(ProofError::Vacuous),
            Answer::Unknown => return Err(ProofError::MaybeVacuous),
        };
        let mut values = samples::of_model(terms, model);
        if values.holds(ends) {
            exits.retain(|&exit| !values.holds(exit));
        }
    }
    Ok(())
}

/// That the old function is defined, and ends within the bound.
pub(super) fn ends_well(pair: &Pair, before: &Trace) -> Term {
    let Pair { terms, guards, .. } = pair;
    let undefined =
        before.ub_conditions.iter().map(|it| terms.and(guards.term(it.guard), it.condition));
    let is_cut = before.cut.map(|cut| guards.term(cut));
    terms.and(terms.all(pair.assumptions()), terms.not(terms.any(undefined.chain(is_cut))))
}
