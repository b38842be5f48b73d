//! The quick way to a proof: shows that the two functions do the same things, one by one.
//!
//! Each branch, access and event of the new function is paired with one of the old, and if a small
//! lemma shows that it does as well, the old one takes its place. What is computed from it is then
//! the same term in both, so differences never pile up. Failing to find a proof says nothing.

use rustc_hash::FxHashMap;
use warpline_ir::Int;

use super::guard::Guard;
use super::history::Place;
use super::lemmas::Lemmas;
use super::term::{Realm, Side, Term};
use super::walk::{self, Access, Event, Trace, Unrolling};
use super::z3::Z3;
use super::{Method, Pair, Stuck};

/// How many partners are tried for one step.
const MOST_TRIES: usize = 3;

pub(super) struct Guide<'a> {
    pair: &'a Pair<'a>,
    before: &'a Trace,
    lemmas: Lemmas<'a>,
    /// Positions in the trace, by guard.
    branches: FxHashMap<Guard, Vec<usize>>,
    /// Positions in the trace, by what they look like on the sample input.
    accesses: FxHashMap<(Realm, Int, u16, bool), Vec<usize>>,
    is_branch_taken: Vec<bool>,
    is_access_taken: Vec<bool>,
    is_event_taken: Vec<bool>,
}

/// Gives the old function's trace.
pub(super) fn prove(pair: &Pair, unrolling: Unrolling, z3: &Z3) -> Result<Trace, Stuck> {
    let formulas = [(); 2].map(|()| pair.formulas(None));
    let before = walk::trace(&formulas[0], Side::Before, Method::Matching, unrolling, None);
    let before = before.map_err(Stuck::blame_old)?;
    if before.misses_code {
        return Err(Stuck::LongLoop);
    }
    let mut guide = Guide::new(pair, &before, z3);
    let after =
        walk::trace(&formulas[1], Side::After, Method::Matching, unrolling, Some(&mut guide))?;
    if after.history != before.history {
        let pairs = pair.entries(before.history).zip(pair.entries(after.history));
        tracing::debug!(earliest = ?pairs.filter(|(a, b)| a.1 != b.1).last(), "the histories differ");
        return Err(Stuck::Unmatched);
    }
    for hazard in &after.hazards {
        if !guide.lemmas.never(hazard.condition, hazard.guard) {
            tracing::debug!(hazard.reason, origin = hazard.origin.0, "a hazard is not ruled out");
            return Err(Stuck::Unmatched);
        }
    }
    drop(guide);
    pair.spend().map(|()| before)
}

impl<'a> Guide<'a> {
    fn new(pair: &'a Pair<'a>, before: &'a Trace, z3: &'a Z3) -> Guide<'a> {
        let mut guide = Guide {
            pair,
            before,
            lemmas: Lemmas::new(pair, before, z3),
            branches: FxHashMap::default(),
            accesses: FxHashMap::default(),
            is_branch_taken: vec![false; before.branches.len()],
            is_access_taken: vec![false; before.accesses.len()],
            is_event_taken: vec![false; before.events.len()],
        };
        for (position, &(guard, _)) in before.branches.iter().enumerate() {
            guide.branches.entry(guard).or_default().push(position);
        }
        for (position, access) in before.accesses.iter().enumerate() {
            let look = guide.look(access);
            guide.accesses.entry(look).or_default().push(position);
        }
        guide
    }

    fn look(&mut self, Access { place, written, .. }: &Access) -> (Realm, Int, u16, bool) {
        (place.realm, self.lemmas.sample(place.address), place.size, written.is_some())
    }

    /// A condition that is as good as this one, and that the old function tests if there is any.
    pub(super) fn branch(&mut self, guard: Guard, condition: Term) -> Term {
        let (terms, guards, before) = (self.pair.terms, &self.pair.guards, self.before);
        let taken = guards.and(guard, guards.of(condition));
        let partners = self.branches.get(&guard).map_or(&[][..], Vec::as_slice);
        let open = partners.iter().copied().filter(|&at| !self.is_branch_taken[at]);
        let is_same = |&at: &usize| {
            let theirs = guards.and(guard, guards.of(before.branches[at].1));
            taken == theirs || taken == guards.without(guard, theirs)
        };
        if let Some(at) = open.clone().find(is_same) {
            self.is_branch_taken[at] = true;
            return condition;
        }
        let is_related =
            |&at: &usize| terms.support(before.branches[at].1) & terms.support(condition) != 0;
        for at in open.filter(is_related).take(MOST_TRIES).collect::<Vec<_>>() {
            let theirs = before.branches[at].1;
            let agrees = self.lemmas.sample(theirs) == self.lemmas.sample(condition);
            let mut forms =
                if agrees { [theirs, terms.not(theirs)] } else { [terms.not(theirs), theirs] }
                    .into_iter();
            if let Some(form) = forms.find(|&form| self.lemmas.equal(form, condition, guard)) {
                self.is_branch_taken[at] = true;
                return form;
            }
        }
        condition
    }

    /// An access of the old function that this one refines, or else this one.
    pub(super) fn access(&mut self, access: Access) -> Access {
        let (guards, before, look) = (&self.pair.guards, self.before, self.look(&access));
        let is_fit = |at: &usize| {
            let theirs = &before.accesses[*at];
            guards.overlap(theirs.guard, access.guard)
                && !(access.written.is_some() && self.is_access_taken[*at])
        };
        let mut partners: Vec<_> =
            self.accesses.get(&look).into_iter().flatten().copied().filter(is_fit).collect();
        partners.sort_by_key(|&at| {
            (self.is_access_taken[at], before.accesses[at].guard != access.guard)
        });
        if partners.is_empty() && !access.place.realm.is_private() {
            // Off the sample's own path, equal addresses need not look alike.
            let is_like = |&at: &usize| {
                let theirs = &before.accesses[at];
                let key =
                    |it: &Access| (it.guard, it.place.object, it.place.size, it.written.is_some());
                !self.is_access_taken[at] && key(theirs) == key(&access)
            };
            partners.extend((0..before.accesses.len()).find(is_like));
        }
        for at in partners.into_iter().take(MOST_TRIES) {
            let theirs = before.accesses[at];
            let holds = self.lemmas.equal(theirs.place.address, access.place.address, access.guard)
                && theirs.written.zip(access.written).is_none_or(|(old, new)| {
                    self.lemmas.same_guard(theirs.guard, access.guard)
                        && self.lemmas.refines(old, new, theirs.guard)
                });
            if holds {
                self.is_access_taken[at] = true;
                return match access.written {
                    Some(_) => theirs,
                    None if guards.implies(access.guard, theirs.guard) => {
                        Access { place: theirs.place, ..access }
                    }
                    // Where the old function does not read, its object says nothing.
                    None => Access {
                        place: Place { address: theirs.place.address, ..access.place },
                        ..access
                    },
                };
            }
        }
        tracing::trace!(place = ?access.place, is_write = access.written.is_some(), "an access has no partner");
        access
    }

    pub(super) fn event(&mut self, event: &mut Event) -> Result<(), Stuck> {
        let (guards, before) = (&self.pair.guards, self.before);
        let is_fit = |&at: &usize| {
            let theirs = &before.events[at];
            !self.is_event_taken[at]
                && theirs.action == event.action
                && guards.overlap(theirs.guard, event.guard)
        };
        if let Some(at) = (0..before.events.len()).find(is_fit) {
            let theirs = &before.events[at];
            let mut args = theirs.args.iter().zip(&event.args);
            if self.pair.are_comparable(&theirs.args, &event.args)
                && self.lemmas.same_guard(theirs.guard, event.guard)
                && args.all(|(&old, &new)| self.lemmas.refines(old, new, theirs.guard))
            {
                (self.is_event_taken[at], event.guard, event.identity) =
                    (true, theirs.guard, theirs.identity);
                return Ok(());
            }
        }
        tracing::debug!(event.action, origin = event.origin.0, "an event has no partner");
        Err(Stuck::Unmatched)
    }
}
