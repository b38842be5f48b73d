//! Pairs each branch, access and event of the new function with one in the old function's trace.

use rustc_hash::FxHashMap;
use warpline_ir::Int;

use super::guard::Guard;
use super::history::Place;
use super::lemmas::Lemmas;
use super::term::{Region, Term};
use super::trace::{Access, Event, Trace};
use super::z3::Z3;
use super::{Pair, ProofError};

/// How many partners are tried for one step.
const MAX_TRIES: usize = 3;

pub(super) struct Matcher<'a> {
    pair: &'a Pair<'a>,
    before: &'a Trace,
    pub(super) lemmas: Lemmas<'a>,
    /// Positions in the trace, by guard.
    branches: FxHashMap<Guard, Vec<usize>>,
    /// Positions in the trace, by their fingerprint on the sample input.
    accesses: FxHashMap<(Region, Int, u16, bool), Vec<usize>>,
    is_branch_taken: Vec<bool>,
    is_access_taken: Vec<bool>,
    is_event_taken: Vec<bool>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(pair: &'a Pair<'a>, before: &'a Trace, z3: &'a Z3) -> Matcher<'a> {
        let mut matcher = Matcher {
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
            matcher.branches.entry(guard).or_default().push(position);
        }
        for (position, access) in before.accesses.iter().enumerate() {
            let fingerprint = matcher.fingerprint(access);
            matcher.accesses.entry(fingerprint).or_default().push(position);
        }
        matcher
    }

    fn fingerprint(&mut self, Access { place, written, .. }: &Access) -> (Region, Int, u16, bool) {
        (place.region, self.lemmas.sample(place.address), place.size, written.is_some())
    }

    /// A condition that is as good as this one, and that the old function tests if there is any.
    pub(super) fn branch(&mut self, guard: Guard, condition: Term) -> Term {
        let terms = self.pair.terms;
        let guards = &self.pair.guards;
        let before = self.before;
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
        for at in open.filter(is_related).take(MAX_TRIES).collect::<Vec<_>>() {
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
        let guards = &self.pair.guards;
        let before = self.before;
        let partners = self.partners(&access);
        for at in partners.into_iter().take(MAX_TRIES) {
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

    /// The positions of the old function's accesses that may correspond to this one, best first.
    fn partners(&mut self, access: &Access) -> Vec<usize> {
        let guards = &self.pair.guards;
        let before = self.before;
        let fingerprint = self.fingerprint(access);
        let is_fit = |at: &usize| {
            let theirs = &before.accesses[*at];
            guards.overlap(theirs.guard, access.guard)
                && !(access.written.is_some() && self.is_access_taken[*at])
        };
        let mut partners: Vec<_> =
            self.accesses.get(&fingerprint).into_iter().flatten().copied().filter(is_fit).collect();
        partners.sort_by_key(|&at| {
            (self.is_access_taken[at], before.accesses[at].guard != access.guard)
        });
        if partners.is_empty() && !access.place.region.is_private() {
            // Off the sample's own path, equal addresses need not have equal fingerprints.
            let is_like = |&at: &usize| {
                let theirs = &before.accesses[at];
                let key =
                    |it: &Access| (it.guard, it.place.object, it.place.size, it.written.is_some());
                !self.is_access_taken[at] && key(theirs) == key(access)
            };
            partners.extend((0..before.accesses.len()).find(is_like));
        }
        partners
    }

    pub(super) fn event(&mut self, event: &mut Event) -> Result<(), ProofError> {
        let guards = &self.pair.guards;
        let before = self.before;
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
                self.is_event_taken[at] = true;
                event.guard = theirs.guard;
                event.identity = theirs.identity;
                return Ok(());
            }
        }
        tracing::debug!(event.action, origin = event.origin.0, "an event has no partner");
        Err(ProofError::Unmatched)
    }
}
