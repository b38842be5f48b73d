//! The thorough method: one formula for all that could go wrong, which z3 refutes or satisfies.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use warpline_ir::{AddrSpace, Extension, Int};

use super::mismatch::{self, Mismatch};
use super::objects::{Object, Provenance};
use super::smt::{Detail, Query};
use super::symbolic::{self, Unrolling};
use super::term::{Choice, Input, Kind, PromiseId, Side, Term, Unknown, Valuation};
use super::trace::Trace;
use super::z3::{Answer, Z3};
use super::{Method, Pair, ProofError, Verdict, report, samples, spurious, vacuity};

/// How many terms may be evaluated in trying inputs at random, before z3 is asked.
const SAMPLING_STEPS: usize = 1_000_000;
const MAX_SAMPLES: usize = 400;
/// z3 decides next to nothing that is larger.
const MAX_FORMULA_TERMS: usize = 40_000;

struct Search<'a> {
    pair: &'a Pair<'a>,
    z3: &'a Z3<'a>,
    traces: [&'a Trace; 2],
    mismatches: Vec<Mismatch<'a>>,
    /// That the old function is defined, and ends within the bound.
    given: Term,
    /// That there is a mismatch.
    failure: Term,
    /// Why a counterexample that was found may be spurious.
    spurious_cause: Option<String>,
}

pub(super) fn decide(pair: &Pair, unrolling: Unrolling, z3: &Z3) -> Result<Verdict, ProofError> {
    let terms = pair.terms;
    let guards = &pair.guards;
    let formulas = [Side::Before, Side::After].map(|side| pair.formulas(Some(side)));
    let before = symbolic::trace(&formulas[0], Side::Before, Method::Searching, unrolling, None)?;
    // A loop that is rotated tests once more for the same work.
    let longer = Unrolling { bound: unrolling.bound + 1, ..unrolling };
    let after = symbolic::trace(&formulas[1], Side::After, Method::Searching, longer, None)?;

    let is_cut = |trace: &Trace| trace.cut.map_or(Term::FALSE, |cut| guards.term(cut));
    let mismatches = mismatch::find_all(&formulas[0], &before, &after)?;
    let given = vacuity::ends_well(pair, &before);
    let failure = terms.any(mismatches.iter().map(|mismatch| mismatch.condition));
    pair.spend()?;
    let mut search = Search {
        pair,
        z3,
        traces: [&before, &after],
        mismatches,
        given,
        failure,
        spurious_cause: None,
    };
    let verdict = search.run(is_cut(&after))?;
    Ok(match verdict {
        Some(verdict) => verdict,
        None if before.cut.is_none() => Verdict::Proved { bound: None },
        None if before.misses_code => return Err(ProofError::LongLoop),
        None => {
            vacuity::check(pair, &before, z3)?;
            Verdict::Proved { bound: Some(unrolling.bound) }
        }
    })
}

impl Search<'_> {
    /// `None` if nothing can go wrong. `runs_longer` is when the new function is cut.
    fn run(&mut self, runs_longer: Term) -> Result<Option<Verdict>, ProofError> {
        let terms = self.pair.terms;
        let open = terms.and(self.given, terms.or(self.failure, runs_longer));
        let wrong = terms.all([self.given, self.failure, terms.not(runs_longer)]);
        let cone = terms.cone(&[open], |_| true);
        let unknowns = cone.iter().filter_map(|&term| match terms.node(term).kind {
            Kind::Unknown(unknown) => Some((term, unknown)),
            _ => None,
        });
        let unknowns: Vec<_> = unknowns.collect();
        // What breaks a promise of unknown meaning is no counterexample.
        let promises = unknowns.iter().filter(|each| each.1.promise().is_some());
        let are_kept = terms.all(promises.map(|&each| self.is_ordinary(each)));
        let real = terms.all([wrong, self.layout(&unknowns), are_kept]);
        let simple = terms.and(real, self.is_simple_input(&unknowns));
        let samples = MAX_SAMPLES.min(SAMPLING_STEPS / cone.len());
        if let Some(verdict) = self.try_samples(samples, simple, wrong) {
            return Ok(Some(verdict));
        }
        if cone.len() > MAX_FORMULA_TERMS {
            return Err(ProofError::TooLarge);
        }

        let (choices, alike) = self.pair_choices(open, &unknowns, &cone);
        let first = match self.ask(alike, &[]) {
            Answer::Unsat => return Ok(None),
            Answer::Unknown => {
                return Err(self
                    .spurious_cause
                    .take()
                    .map_or(ProofError::TooHard, ProofError::MaybeSpurious));
            }
            Answer::Sat(model) => model,
        };
        let unread = spurious::unread_promises(self.pair);
        let candidates = [Some(simple), unread.is_none().then_some(real)];
        for formula in candidates.into_iter().flatten() {
            if let Some(verdict) = self.find_counterexample(&first, formula, wrong) {
                return Ok(Some(verdict));
            }
        }
        if !choices.is_empty() && matches!(self.ask(open, &choices), Answer::Unsat) {
            return Ok(None);
        }
        let mut values = samples::of_model(terms, first);
        Err(match self.spurious_cause.take() {
            Some(spurious_cause) => ProofError::MaybeSpurious(spurious_cause),
            None if values.holds(runs_longer) => ProofError::LongLoop,
            None if let Some(promise) = self.broken_promise(&mut values) => {
                ProofError::Unproved(self.pair.promises.explain(promise))
            }
            None => unread.map_or(ProofError::TooHard, ProofError::MaybeSpurious),
        })
    }

    /// Looks for a counterexample among `count` random inputs.
    fn try_samples(&mut self, count: usize, formula: Term, wrong: Term) -> Option<Verdict> {
        let terms = self.pair.terms;
        for seed in 0..count {
            let mut values = samples::edge_cases(terms, seed as u64);
            if !values.holds(self.given) {
                continue;
            }
            if let Some(address) = self.suspect_byte(&mut values, seed) {
                values.assign(terms.unknown(Unknown::Probe, &[], 64), Int::new(64, address));
            }
            if let Some(verdict) = self.confirm(values, formula, wrong) {
                return Some(verdict);
            }
        }
        None
    }

    /// The old function may make any choices, so it may make those of the new one. Gives its
    /// choices, and `formula` restricted to that case.
    fn pair_choices(
        &self,
        mut formula: Term,
        unknowns: &[(Term, Unknown)],
        cone: &[Term],
    ) -> (Vec<Term>, Term) {
        let terms = self.pair.terms;
        let mut choices = Vec::new();
        for &(term, unknown) in unknowns {
            if let Unknown::Choice(choice @ Choice { side: Some(Side::Before), .. }) = unknown {
                choices.push(term);
                formula = terms.and(formula, terms.equal(term, self.counterpart(choice, cone)));
            }
        }
        (choices, formula)
    }

    /// Tries a model that z3 has already given, and then asks it for one of `formula`.
    fn find_counterexample(
        &mut self,
        model: &FxHashMap<Term, u128>,
        formula: Term,
        wrong: Term,
    ) -> Option<Verdict> {
        let terms = self.pair.terms;
        if let Some(verdict) = self.confirm(samples::of_model(terms, model.clone()), formula, wrong)
        {
            return Some(verdict);
        }
        let Answer::Sat(model) = self.ask(formula, &[]) else { return None };
        let verdict = self.confirm(samples::of_model(terms, model), formula, wrong);
        self.spurious_cause.get_or_insert(
            "it rests on floating-point arithmetic, which the solver is not told".into(),
        );
        verdict
    }

    /// The new function's choice that is most like one of the old, or else what that replaces.
    fn counterpart(&self, choice: Choice, cone: &[Term]) -> Term {
        let formulas = self.pair.formulas(None);
        let alike = [choice.is_undef, !choice.is_undef].map(|is_undef| {
            formulas.term_of(Choice { side: Some(Side::After), is_undef, ..choice })
        });
        let found = alike.into_iter().find(|term| cone.binary_search(term).is_ok());
        found.unwrap_or_else(|| match self.pair.terms.node(choice.replaced).kind {
            Kind::Unknown(Unknown::Choice(copied @ Choice { side: None, .. })) => {
                self.counterpart(copied, cone)
            }
            _ => choice.replaced,
        })
    }

    /// One on which a mismatch rests.
    fn broken_promise(&self, values: &mut Valuation) -> Option<PromiseId> {
        let mismatch = self.mismatches.iter().find(|mismatch| values.holds(mismatch.condition))?;
        values.relevant_terms(mismatch.condition).into_iter().find_map(|term| {
            let Kind::Unknown(unknown) = self.pair.terms.node(term).kind else { return None };
            unknown.promise().filter(|_| values.value(term).unsigned() != 0)
        })
    }

    /// An address at which the two end with different bytes, or else some address that is written.
    fn suspect_byte(&self, values: &mut Valuation, seed: usize) -> Option<u128> {
        let mut bytes = BTreeMap::<_, [Option<(bool, u8)>; 2]>::new();
        for (side, trace) in self.traces.into_iter().enumerate() {
            for access in trace.accesses.iter().filter(|access| access.place.region.is_shared()) {
                if let Some(value) = access.written
                    && values.holds(self.pair.guards.term(access.guard))
                {
                    let start = values.value(access.place.address);
                    let is_poison = values.holds(value.poison);
                    let written = values.value(value.bits).unsigned().to_le_bytes().into_iter();
                    for (address, byte) in
                        (start.unsigned()..).zip(written.take(access.place.size.into()))
                    {
                        bytes.entry(address).or_default()[side] = Some((is_poison, byte));
                    }
                }
            }
        }
        let differs =
            bytes.iter().find(|(_, [old, new])| old != new && !matches!(old, Some((true, _))));
        differs.or(bytes.iter().nth(seed.checked_rem(bytes.len())?)).map(|(&address, _)| address)
    }

    fn ask(&self, formula: Term, universal: &[Term]) -> Answer {
        match formula {
            Term::FALSE => Answer::Unsat,
            _ => self.z3.check(
                &Query::for_all(self.pair.terms, formula, Detail::Full, universal),
                self.pair.limits.effort,
            ),
        }
    }

    /// That variables and stack slots lie apart from each other and from what parameters point to.
    /// A proof does without this, but a counterexample must not rest on an overlap.
    fn layout(&self, unknowns: &[(Term, Unknown)]) -> Term {
        let terms = self.pair.terms;
        let placements = unknowns.iter().filter(|each| matches!(each.1, Unknown::Placement { .. }));
        let of_params = self.pair.objects.all().into_iter().filter(|(object, extent)| {
            matches!(object, Object::Param(_))
                && extent.provenance == Provenance::Outside
                && extent.space == AddrSpace::GENERIC
        });
        let below_windows = of_params.map(|(_, extent)| {
            terms.less(Extension::Zero, extent.anchor, terms.number(64, 1 << 52))
        });
        terms.all(placements.map(|&each| self.is_ordinary(each)).chain(below_windows))
    }

    /// That no input is poison, and that parameters point into large objects of their own. What
    /// goes wrong even then is easier to follow, and breaks no promise that the reader dropped.
    fn is_simple_input(&self, unknowns: &[(Term, Unknown)]) -> Term {
        let is_fixed = |each: &&(Term, Unknown)| match each.1 {
            Unknown::Bits(Input::Param { .. }) => self.pair.terms.width(each.0) == 64,
            unknown => matches!(
                unknown,
                Unknown::IsPoison(_) | Unknown::Offset | Unknown::Size | Unknown::IsInSpace(_)
            ),
        };
        self.pair.terms.all(unknowns.iter().filter(is_fixed).map(|&each| self.is_ordinary(each)))
    }

    fn is_ordinary(&self, (term, unknown): (Term, Unknown)) -> Term {
        let terms = self.pair.terms;
        samples::ordinary(unknown)
            .map_or(Term::TRUE, |value| terms.equal(term, terms.number(terms.width(term), value)))
    }

    /// A counterexample, if `formula` holds of these values and `wrong` cannot be spurious.
    fn confirm(&mut self, mut values: Valuation, formula: Term, wrong: Term) -> Option<Verdict> {
        if !values.holds(self.given) || !values.holds(formula) {
            return None;
        }
        let mismatch = self.mismatches.iter().find(|mismatch| values.holds(mismatch.condition))?;
        let relevant_terms = values.relevant_terms(wrong);
        if let Some(spurious_cause) =
            spurious::cause(self.pair, self.traces[0], &relevant_terms, &mut values)
        {
            self.spurious_cause = Some(spurious_cause);
            return None;
        }
        Some(Verdict::Refuted(report::counterexample(
            self.pair,
            self.traces,
            mismatch,
            &mut values,
        )))
    }
}
