//! The thorough way: one formula for all that could go wrong, which z3 refutes or satisfies.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use warpline_ir::{AddrSpace, Extension, Int, Origin};

use super::formulas::{Formula, Formulas};
use super::history::Place;
use super::objects::{Object, Origin as Provenance};
use super::promises::PromiseId;
use super::smt::{Detail, Query};
use super::term::{Choice, Input, Kind, Side, Term, Unknown, Valuation};
use super::walk::{self, Event, Trace, Unrolling};
use super::z3::{Answer, Z3};
use super::{Method, Pair, Stuck, Verdict, doubts, report, samples};

/// How many terms may be evaluated in trying inputs at random, before z3 is asked.
const SAMPLING_STEPS: usize = 1_000_000;
const MOST_SAMPLES: usize = 400;
/// z3 decides next to nothing that is larger.
const LARGEST_FORMULA: usize = 40_000;

/// One way in which the new function may fail to refine the old.
pub(super) struct Finding<'a> {
    pub(super) condition: Term,
    pub(super) origin: Origin,
    pub(super) difference: Difference<'a>,
}

pub(super) enum Difference<'a> {
    Undefined(&'static str),
    /// The old event, then the new; so too with the values.
    Action([&'a Event; 2]),
    Operand(&'a Event, usize, [Formula; 2]),
    Memory(&'a Event, Term, [Formula; 2]),
}

struct Search<'a> {
    pair: &'a Pair<'a>,
    z3: &'a Z3<'a>,
    traces: [&'a Trace; 2],
    findings: Vec<Finding<'a>>,
    /// That the old function is defined, and ends within the bound.
    given: Term,
    /// That there is a finding.
    failure: Term,
    /// Why a counterexample that was found is not believed.
    doubt: Option<String>,
}

pub(super) fn decide(pair: &Pair, unrolling: Unrolling, z3: &Z3) -> Result<Verdict, Stuck> {
    let (terms, guards) = (pair.terms, &pair.guards);
    let formulas = [Side::Before, Side::After].map(|side| pair.formulas(Some(side)));
    let before = walk::trace(&formulas[0], Side::Before, Method::Searching, unrolling, None)?;
    // A loop that is rotated tests once more for the same work.
    let longer = Unrolling { bound: unrolling.bound + 1, ..unrolling };
    let after = walk::trace(&formulas[1], Side::After, Method::Searching, longer, None)?;

    let is_cut = |trace: &Trace| trace.cut.map_or(Term::FALSE, |cut| guards.term(cut));
    let undefined = before.hazards.iter().map(|it| terms.and(guards.term(it.guard), it.condition));
    let findings = findings(&formulas[0], &before, &after)?;
    let given = terms.and(
        terms.all(pair.assumptions()),
        terms.not(terms.any(undefined.chain([is_cut(&before)]))),
    );
    let failure = terms.any(findings.iter().map(|finding| finding.condition));
    pair.spend()?;
    let mut search =
        Search { pair, z3, traces: [&before, &after], findings, given, failure, doubt: None };
    let verdict = search.run(is_cut(&after))?;
    Ok(match verdict {
        Some(verdict) => verdict,
        None if before.cut.is_none() => Verdict::Proved { bound: None },
        None if before.misses_code || !search.can_end() => return Err(Stuck::LongLoop),
        None => Verdict::Proved { bound: Some(unrolling.bound) },
    })
}

fn findings<'a>(
    formulas: &Formulas,
    before: &'a Trace,
    after: &'a Trace,
) -> Result<Vec<Finding<'a>>, Stuck> {
    let (pair, terms, guards) = (formulas.pair, formulas.pair.terms, &formulas.pair.guards);
    let is_worse = |[old, new]: [Formula; 2]| {
        terms.and(
            terms.not(old.poison),
            terms.or(new.poison, terms.not(terms.equal(old.bits, new.bits))),
        )
    };
    let excluded: FxHashSet<_> = before.hazards.iter().map(|it| (it.guard, it.condition)).collect();
    let hazards = after.hazards.iter().filter(|it| !excluded.contains(&(it.guard, it.condition)));
    let hazards = hazards.map(|hazard| Finding {
        condition: terms.and(guards.term(hazard.guard), hazard.condition),
        origin: hazard.origin,
        difference: Difference::Undefined(hazard.reason),
    });
    let mut findings: Vec<_> = hazards.collect();
    for (new, old) in
        after.events.iter().flat_map(|new| before.events.iter().map(move |old| (new, old)))
    {
        pair.spend()?;
        let guard = guards.and(old.guard, new.guard);
        let coincide = terms.and(guards.term(guard), terms.equal(old.identity, new.identity));
        let mut note = |condition, difference| {
            findings.push(Finding {
                condition: terms.and(coincide, condition),
                origin: new.origin,
                difference,
            });
        };
        if coincide == Term::FALSE {
            continue;
        }
        if old.action != new.action || !pair.are_comparable(&old.args, &new.args) {
            note(Term::TRUE, Difference::Action([old, new]));
            continue;
        }
        for (position, (&a, &b)) in old.args.iter().zip(&new.args).enumerate() {
            note(is_worse([a, b]), Difference::Operand(new, position, [a, b]));
        }
        let memories = match (old.memory, new.memory) {
            (Some(a), Some(b)) if a != b => [a, b],
            (Some(_), None) => {
                return Err(Stuck::Unsupported("a call that is promised to do less".into()));
            }
            _ => continue,
        };
        for realm in pair.objects.shared_realms() {
            let object = pair.objects.add(Object::Any { realm, outlives_call: new.is_return });
            let address = terms.unknown(Unknown::Probe, &[], 64);
            let place = Place { realm, object, space: AddrSpace::GENERIC, address, size: 1 };
            let bytes =
                memories.map(|history| formulas.read(Method::Searching, history, place, guard));
            note(is_worse(bytes), Difference::Memory(new, address, bytes));
        }
    }
    findings.retain(|finding| finding.condition != Term::FALSE);
    Ok(findings)
}

impl Search<'_> {
    /// `None` if nothing can go wrong. `runs_longer` is when the new function is cut.
    fn run(&mut self, runs_longer: Term) -> Result<Option<Verdict>, Stuck> {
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
        let plainly = terms.and(real, self.plainness(&unknowns));
        for seed in 0..MOST_SAMPLES.min(SAMPLING_STEPS / cone.len()) {
            let mut values = samples::awkward(terms, seed as u64);
            if !values.holds(self.given) {
                continue;
            }
            if let Some(address) = self.suspect_byte(&mut values, seed) {
                values.assign(terms.unknown(Unknown::Probe, &[], 64), Int::new(64, address));
            }
            if let Some(verdict) = self.confirm(values, plainly, wrong) {
                return Ok(Some(verdict));
            }
        }
        if cone.len() > LARGEST_FORMULA {
            return Err(Stuck::TooLarge);
        }

        // The old function may make any choices, so it may make those of the new one.
        let (mut choices, mut alike) = (Vec::new(), open);
        for &(term, unknown) in &unknowns {
            if let Unknown::Choice(choice @ Choice { side: Some(Side::Before), .. }) = unknown {
                choices.push(term);
                alike = terms.and(alike, terms.equal(term, self.counterpart(choice, &cone)));
            }
        }
        let first = match self.ask(alike, &[]) {
            Answer::Impossible => return Ok(None),
            Answer::Unknown => {
                return Err(self.doubt.take().map_or(Stuck::TooHard, Stuck::Doubtful));
            }
            Answer::Possible(model) => model,
        };
        let unread = doubts::unread_promises(self.pair);
        let candidates = [Some(plainly), unread.is_none().then_some(real)];
        for formula in candidates.into_iter().flatten() {
            let mut verdict = self.confirm(samples::of_model(terms, first.clone()), formula, wrong);
            if verdict.is_none()
                && let Answer::Possible(model) = self.ask(formula, &[])
            {
                verdict = self.confirm(samples::of_model(terms, model), formula, wrong);
                self.doubt.get_or_insert(
                    "it rests on floating-point arithmetic, which the solver is not told".into(),
                );
            }
            if verdict.is_some() {
                return Ok(verdict);
            }
        }
        if !choices.is_empty() && matches!(self.ask(open, &choices), Answer::Impossible) {
            return Ok(None);
        }
        let mut values = samples::of_model(terms, first);
        Err(match self.doubt.take() {
            Some(doubt) => Stuck::Doubtful(doubt),
            None if values.holds(runs_longer) => Stuck::LongLoop,
            None if let Some(promise) = self.broken_promise(&mut values) => {
                Stuck::Unproved(self.pair.promises.explain(promise))
            }
            None => unread.map_or(Stuck::TooHard, Stuck::Doubtful),
        })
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

    /// One on which a finding rests.
    fn broken_promise(&self, values: &mut Valuation) -> Option<PromiseId> {
        let finding = self.findings.iter().find(|finding| values.holds(finding.condition))?;
        values.grounds(finding.condition).into_iter().find_map(|term| {
            let Kind::Unknown(unknown) = self.pair.terms.node(term).kind else { return None };
            unknown.promise().filter(|_| values.value(term).unsigned() != 0)
        })
    }

    /// An address at which the two end with different bytes, or else some address that is written.
    fn suspect_byte(&self, values: &mut Valuation, seed: usize) -> Option<u128> {
        let mut bytes = BTreeMap::<_, [Option<(bool, u8)>; 2]>::new();
        for (side, trace) in self.traces.into_iter().enumerate() {
            for access in trace.accesses.iter().filter(|access| access.place.realm.is_shared()) {
                if let Some(value) = access.written
                    && values.holds(self.pair.guards.term(access.guard))
                {
                    let (start, is_poison) =
                        (values.value(access.place.address), values.holds(value.poison));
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
            Term::FALSE => Answer::Impossible,
            _ => self.z3.check(
                &Query::for_all(self.pair.terms, formula, Detail::Full, universal),
                self.pair.limits.effort,
            ),
        }
    }

    /// Whether the bound leaves any execution to speak of.
    fn can_end(&self) -> bool {
        let terms = self.pair.terms;
        (0..16).any(|seed| samples::awkward(terms, seed).holds(self.given))
            || matches!(self.ask(self.given, &[]), Answer::Possible(_))
    }

    /// That variables and stack slots lie apart from each other and from what parameters point to.
    /// A proof does without this, but a counterexample must not rest on an overlap.
    fn layout(&self, unknowns: &[(Term, Unknown)]) -> Term {
        let terms = self.pair.terms;
        let placements = unknowns.iter().filter(|each| matches!(each.1, Unknown::Placement { .. }));
        let of_params = self.pair.objects.all().into_iter().filter(|(object, extent)| {
            matches!(object, Object::Param(_))
                && extent.origin == Provenance::Outside
                && extent.space == AddrSpace::GENERIC
        });
        let below_windows = of_params.map(|(_, extent)| {
            terms.less(Extension::Zero, extent.anchor, terms.number(64, 1 << 52))
        });
        terms.all(placements.map(|&each| self.is_ordinary(each)).chain(below_windows))
    }

    /// That no input is poison, and that parameters point into large objects of their own. What
    /// goes wrong even then is easier to follow, and breaks no promise that the reader dropped.
    fn plainness(&self, unknowns: &[(Term, Unknown)]) -> Term {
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

    /// A counterexample, if `formula` holds of these values and `wrong` rests on nothing doubtful.
    fn confirm(&mut self, mut values: Valuation, formula: Term, wrong: Term) -> Option<Verdict> {
        if !values.holds(self.given) || !values.holds(formula) {
            return None;
        }
        let finding = self.findings.iter().find(|finding| values.holds(finding.condition))?;
        let grounds = values.grounds(wrong);
        if let Some(doubt) = doubts::about(self.pair, &grounds, &mut values) {
            self.doubt = Some(doubt);
            return None;
        }
        Some(Verdict::Refuted(report::counterexample(self.pair, finding, &mut values)))
    }
}
