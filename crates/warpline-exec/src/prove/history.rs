//! Memory as the list of all that may have changed it, each entry with the guard under which it
//! did.
//!
//! Lists are shared and kept in a normal order, so two functions that make the same changes, in any
//! order that cannot be told apart, end with the same [`History`].

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use warpline_ir::{AddrSpace, Int};

use super::formulas::{Formula, Formulas};
use super::guard::Guard;
use super::objects::ObjectId;
use super::term::{Input, Region, Term};
use super::{Method, Pair};
use crate::semantics::{Domain, Scalar};

/// How far back an entry may move to its normal position.
const MAX_MOVE_DISTANCE: usize = 256;
/// With [`Method::Matching`], a read looks at no more writes that it may overlap.
const MAX_MAY_ALIASES: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct History(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) region: Region,
    pub(super) object: ObjectId,
    /// The generic space, if its own is not known.
    pub(super) space: AddrSpace,
    /// Generic, or in a private region an offset.
    pub(super) address: Term,
    pub(super) size: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Write(Place, Formula),
    Event { identity: Term, reads: bool, writes: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub(super) guard: Guard,
    pub(super) change: Change,
}

/// Entry `n` ends the history `n + 1`, and comes after the history beside it.
#[derive(Default)]
pub(super) struct Histories(RefCell<IndexSet<(History, Entry), FxBuildHasher>>);

enum Overlap {
    None,
    /// The second starts so many bytes after the first.
    At(i128),
    Unknown,
}

impl History {
    pub(super) fn index(self) -> usize {
        self.0
    }
}

impl Pair<'_> {
    /// The entries from the last to the first, each with the history that it ends.
    pub(super) fn entries(&self, mut history: History) -> impl Iterator<Item = (History, Entry)> {
        std::iter::from_fn(move || {
            let (earlier, entry) = self.histories.0.borrow()[history.0.checked_sub(1)?];
            Some((std::mem::replace(&mut history, earlier), entry))
        })
    }

    pub(super) fn append(&self, history: History, new: Entry) -> History {
        let mut passed = Vec::new();
        let mut rest = history;
        for (_, old) in self.entries(history).take(MAX_MOVE_DISTANCE) {
            match (old.change, new.change) {
                (Change::Write(a, _), Change::Write(b, _))
                    if a == b && self.guards.implies(old.guard, new.guard) => {}
                _ if self.commute(old, new) => passed.push(old),
                _ => break,
            }
            rest = self.histories.0.borrow()[rest.0 - 1].0;
        }
        passed.reverse();
        let position = passed.iter().position(|&old| self.order(old) > self.order(new));
        passed.insert(position.unwrap_or(passed.len()), new);
        let mut table = self.histories.0.borrow_mut();
        passed
            .into_iter()
            .fold(rest, |earlier, entry| History(table.insert_full((earlier, entry)).0 + 1))
    }

    fn order(&self, entry: Entry) -> impl Ord + use<> {
        let (object, term) = match entry.change {
            Change::Write(place, _) => (Some(place.object), place.address),
            Change::Event { identity, .. } => (None, identity),
        };
        let (base, offset) = self.terms.split_constant(term);
        (object.is_none(), object, base, offset as i64, entry.guard)
    }

    fn commute(&self, a: Entry, b: Entry) -> bool {
        let are_independent = match (a.change, b.change) {
            (Change::Write(a, _), Change::Write(b, _)) => {
                matches!(self.overlap(a, b), Overlap::None)
            }
            (Change::Event { .. }, Change::Event { .. }) => false,
            (Change::Event { reads, writes, .. }, _) | (_, Change::Event { reads, writes, .. }) => {
                !reads && !writes
            }
        };
        are_independent || !self.guards.overlap(a.guard, b.guard)
    }

    fn overlap(&self, a: Place, b: Place) -> Overlap {
        let space = |place: Place| match place.space {
            AddrSpace::SHARED_CLUSTER => Some(AddrSpace::SHARED),
            AddrSpace::GENERIC | AddrSpace::PARAM => None,
            space => Some(space),
        };
        let are_in_different_spaces = space(a).zip(space(b)).is_some_and(|(a, b)| a != b);
        if a.region != b.region
            || are_in_different_spaces
            || self.objects.are_apart(a.object, b.object)
        {
            return Overlap::None;
        }
        let [(first, from), (second, to)] =
            [a, b].map(|place| self.terms.split_constant(place.address));
        match Int::new(64, to.wrapping_sub(from)).signed() {
            _ if first != second => Overlap::Unknown,
            distance if distance >= a.size.into() || -distance >= b.size.into() => Overlap::None,
            distance => Overlap::At(distance),
        }
    }
}

impl Formulas<'_> {
    /// What is at `place` after `history`, wherever `guard` holds.
    pub(super) fn read(
        &self,
        method: Method,
        history: History,
        place: Place,
        mut guard: Guard,
    ) -> Formula {
        let pair = self.pair;
        let terms = pair.terms;
        let guards = &pair.guards;
        // The values that may be read, newest first, each with the condition under which it is.
        let mut layers = Vec::new();
        let mut may_aliases = 0;
        for (history, entry) in pair.entries(history) {
            let overlap = match entry.change {
                Change::Write(written, _) => pair.overlap(written, place),
                Change::Event { writes: true, .. } if place.region.is_shared() => Overlap::Unknown,
                Change::Event { .. } => Overlap::None,
            };
            if matches!(overlap, Overlap::None) || !guards.overlap(guard, entry.guard) {
                continue;
            }
            let mut covered = entry.guard;
            let value = match (entry.change, overlap) {
                (Change::Event { identity, .. }, _) => {
                    self.read_unknown(place, Input::AfterEvent(place.region), &[identity])
                }
                (Change::Write(written, value), Overlap::At(at @ 0..))
                    if at as u16 + place.size <= written.size =>
                {
                    self.bytes_of(value, at as u16, place.size)
                }
                (_, Overlap::Unknown) if method == Method::Matching => {
                    may_aliases += 1;
                    if may_aliases >= MAX_MAY_ALIASES {
                        covered = guard;
                    }
                    self.read_unknown(
                        place,
                        Input::Snapshot(history.0),
                        &[terms.number(32, pair.region_number(place.region) as u128)],
                    )
                }
                (Change::Write(written, value), _) if place.size == 1 => {
                    let runs = guards.term_given(entry.guard, guard);
                    let distance = terms.subtract(place.address, written.address);
                    let hits = |at: u16| {
                        terms.and(runs, terms.equal(distance, terms.number(64, at.into())))
                    };
                    layers.extend(
                        (0..written.size).map(|at| (hits(at), self.bytes_of(value, at, 1))),
                    );
                    continue;
                }
                _ => {
                    covered = guard;
                    self.read_bytes(place, |byte| self.read(method, history, byte, guard))
                }
            };
            layers.push((guards.term_given(covered, guard), value));
            guard = guards.without(guard, covered);
            if guard == Guard::NEVER {
                break;
            }
        }
        let oldest = layers.pop_if(|_| guard == Guard::NEVER).map_or_else(
            || self.read_unknown(place, Input::Initial(place.region), &[]),
            |layer| layer.1,
        );
        layers
            .into_iter()
            .rfold(oldest, |older, (condition, newer)| self.choose(condition, newer, older))
    }

    /// The value of `place`, from that of each of its bytes.
    fn read_bytes(&self, place: Place, read: impl Fn(Place) -> Formula) -> Formula {
        let byte = |at: u16| {
            read(Place {
                address: self.pair.terms.linear(1, place.address, at.into()),
                size: 1,
                ..place
            })
        };
        (1..place.size).map(byte).fold(byte(0), |low, high| Scalar {
            object: low.object,
            ..self.derived(self.concatenate(high.bits, low.bits), &[low, high])
        })
    }

    /// The value of `place`, whose bytes are an unknown function of `identity` and their address.
    pub(super) fn read_unknown(&self, place: Place, input: Input, identity: &[Term]) -> Formula {
        self.read_bytes(place, |byte| {
            self.pair.input(input, &[identity, &[byte.address]].concat(), 8)
        })
    }

    fn bytes_of(&self, value: Formula, offset: u16, size: u16) -> Formula {
        Scalar { bits: self.pair.terms.slice(value.bits, 8 * offset, 8 * size), ..value }
    }
}
