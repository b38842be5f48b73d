//! The conditions under which the new function's trace fails to refine the old one's.

use rustc_hash::FxHashSet;
use warpline_ir::{AddrSpace, Origin};

use super::formulas::{Formula, Formulas};
use super::history::Place;
use super::objects::Object;
use super::term::{Term, Terms, Unknown};
use super::trace::{Event, Trace};
use super::{Method, Pair, ProofError};

/// One way in which the new function may fail to refine the old.
pub(super) struct Mismatch<'a> {
    pub(super) condition: Term,
    pub(super) origin: Origin,
    pub(super) difference: Difference<'a>,
}

pub(super) enum Difference<'a> {
    Undefined(&'static str),
    /// The old event, then the new; so too with the values.
    Action([&'a Event; 2]),
    Operand(&'a Event, usize, [Formula; 2]),
    /// At an address.
    Memory([&'a Event; 2], Term, [Formula; 2]),
}

pub(super) fn find_all<'a>(
    formulas: &Formulas,
    before: &'a Trace,
    after: &'a Trace,
) -> Result<Vec<Mismatch<'a>>, ProofError> {
    let mut mismatches = new_undefined_behaviour(formulas.pair, before, after);
    for new in &after.events {
        for old in &before.events {
            formulas.pair.spend()?;
            compare_events(formulas, old, new, &mut mismatches)?;
        }
    }
    mismatches.retain(|mismatch| mismatch.condition != Term::FALSE);
    Ok(mismatches)
}

fn new_undefined_behaviour<'a>(pair: &Pair, before: &Trace, after: &Trace) -> Vec<Mismatch<'a>> {
    let old: FxHashSet<_> =
        before.ub_conditions.iter().map(|it| (it.guard, it.condition)).collect();
    let new = after.ub_conditions.iter().filter(|it| !old.contains(&(it.guard, it.condition)));
    new.map(|ub| Mismatch {
        condition: pair.terms.and(pair.guards.term(ub.guard), ub.condition),
        origin: ub.origin,
        difference: Difference::Undefined(ub.reason),
    })
    .collect()
}

/// Adds the ways in which two events may differ, on the paths where they correspond.
fn compare_events<'a>(
    formulas: &Formulas,
    old: &'a Event,
    new: &'a Event,
    mismatches: &mut Vec<Mismatch<'a>>,
) -> Result<(), ProofError> {
    let pair = formulas.pair;
    let terms = pair.terms;
    let guard = pair.guards.and(old.guard, new.guard);
    let correspond = terms.and(pair.guards.term(guard), terms.equal(old.identity, new.identity));
    if correspond == Term::FALSE {
        return Ok(());
    }
    let mut add = |condition, difference| {
        let condition = terms.and(correspond, condition);
        mismatches.push(Mismatch { condition, origin: new.origin, difference });
    };

    if old.action != new.action || !pair.are_comparable(&old.args, &new.args) {
        add(Term::TRUE, Difference::Action([old, new]));
        return Ok(());
    }
    for (position, (&a, &b)) in old.args.iter().zip(&new.args).enumerate() {
        add(fails_to_refine(terms, [a, b]), Difference::Operand(new, position, [a, b]));
    }

    let memories = match (old.memory, new.memory) {
        (Some(a), Some(b)) if a != b => [a, b],
        (Some(_), None) => {
            return Err(ProofError::Unsupported("a call that is promised to do less".into()));
        }
        _ => return Ok(()),
    };
    for region in pair.objects.shared_regions() {
        let object = pair.objects.add(Object::Any { region, outlives_call: new.is_return });
        let address = terms.unknown(Unknown::Probe, &[], 64);
        let place = Place { region, object, space: AddrSpace::GENERIC, address, size: 1 };
        let bytes = memories.map(|history| formulas.read(Method::Searching, history, place, guard));
        add(fails_to_refine(terms, bytes), Difference::Memory([old, new], address, bytes));
    }
    Ok(())
}

fn fails_to_refine(terms: &Terms, [old, new]: [Formula; 2]) -> Term {
    let is_defined = terms.not(old.poison);
    let differs = terms.not(terms.equal(old.bits, new.bits));
    terms.and(is_defined, terms.or(new.poison, differs))
}
