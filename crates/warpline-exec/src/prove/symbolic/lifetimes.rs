//! Lifetime markers: on which paths each stack slot is dead, and what that does to accesses.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use warpline_ir::{AddrSpace, Extension, Function, InstId, Int, Intrinsic};

use super::Executor;
use crate::prove::guard::Guard;
use crate::prove::history::{Change, Entry, Place};
use crate::prove::objects::{ObjectId, Provenance};
use crate::prove::term::{Input, PromiseId, Term};
use crate::prove::{Method, Pair, ProofError};
use crate::semantics::Domain;

/// Starting a slot again overwrites it, piece by piece.
const MAX_RESTARTED_BYTES: u128 = 1024;
const PIECE_BYTES: u128 = 8;

#[derive(Default)]
pub(super) struct Lifetimes {
    is_enabled: bool,
    started_slots: FxHashSet<InstId>,
    slots: IndexMap<ObjectId, Lifetime, FxBuildHasher>,
}

#[derive(Clone, Copy)]
struct Lifetime {
    dead: Guard,
    /// Where it has been alive, and so may hold something.
    has_lived: Guard,
    restarts: usize,
}

impl Lifetime {
    const UNSTARTED: Lifetime =
        Lifetime { dead: Guard::ALWAYS, has_lived: Guard::NEVER, restarts: 0 };
    const ALIVE: Lifetime = Lifetime { dead: Guard::NEVER, has_lived: Guard::ALWAYS, restarts: 0 };
}

impl Lifetimes {
    pub(super) fn new(pair: &Pair, function: &Function, method: Method) -> Lifetimes {
        // Markers only make the old function less defined, so a proof can do without them. A
        // counterexample cannot.
        let new = pair.after;
        let keeps_markers = new.insts().any(|(_, inst)| new.lifetime_marker(inst.op).is_some());
        if !keeps_markers && method == Method::Matching {
            return Lifetimes::default();
        }
        let started_slots = function.started_slots().collect();
        Lifetimes { is_enabled: true, started_slots, slots: IndexMap::default() }
    }

    pub(super) fn allocate(&mut self, alloca: InstId, object: ObjectId) {
        if self.started_slots.contains(&alloca) {
            self.slots.insert(object, Lifetime::UNSTARTED);
        }
    }
}

impl Executor<'_, '_> {
    pub(super) fn lifetime_marker(
        &mut self,
        intrinsic: Intrinsic,
        slot: ObjectId,
    ) -> Result<(), ProofError> {
        if !self.lifetimes.is_enabled {
            return Ok(());
        }
        let guards = &self.pair.guards;
        let mut lifetime = self.lifetimes.slots.get(&slot).copied().unwrap_or(Lifetime::ALIVE);
        if intrinsic == Intrinsic::LifetimeEnd {
            lifetime.dead = guards.or(lifetime.dead, self.guard);
        } else {
            if guards.overlap(lifetime.has_lived, self.guard) {
                lifetime.restarts += 1;
                self.forget_contents(slot, lifetime.restarts)?;
            }
            lifetime.dead = guards.without(lifetime.dead, self.guard);
            lifetime.has_lived = guards.or(lifetime.has_lived, self.guard);
        }
        self.lifetimes.slots.insert(slot, lifetime);
        Ok(())
    }

    fn forget_contents(&mut self, slot: ObjectId, restarts: usize) -> Result<(), ProofError> {
        let pair = self.pair;
        let terms = pair.terms;
        let extent = pair.objects.extent(slot);
        let size = terms.constant(extent.size).map(Int::unsigned);
        let size = size.filter(|&size| size <= MAX_RESTARTED_BYTES).ok_or_else(|| {
            ProofError::Unsupported("a large stack slot whose lifetime starts again".into())
        })?;
        let region = extent.region;
        let (object, space, start) = if region.is_private() {
            (ObjectId::NONE, AddrSpace::GENERIC, terms.number(64, 0))
        } else {
            (slot, extent.space, extent.start)
        };
        let identity = [terms.number(32, restarts as u128)];
        for offset in (0..size).step_by(PIECE_BYTES as usize) {
            let address = terms.linear(1, start, offset as _);
            let size = PIECE_BYTES.min(size - offset) as u16;
            let place = Place { region, object, space, address, size };
            let value = self.formulas.read_unknown(place, Input::Restarted(region), &identity);
            let entry = Entry { guard: self.guard, change: Change::Write(place, value) };
            let history = self.history(region);
            *history = pair.append(*history, entry);
        }
        Ok(())
    }

    /// Whether an access at `address`, through a pointer based on `object`, is to a dead slot.
    pub(super) fn is_dead(&self, object: ObjectId, address: Term, guard: Guard) -> Term {
        let Pair { terms, guards, objects, .. } = self.pair;
        if let Some(lifetime) = self.lifetimes.slots.get(&object) {
            return guards.term_given(lifetime.dead, guard);
        }
        if objects.extent(object).provenance != Provenance::Unknown {
            return Term::FALSE;
        }
        self.formulas.any(self.dead_escaped_slots(guard).map(|(slot, dead)| {
            let extent = objects.extent(slot);
            let offset = terms.subtract(address, extent.start);
            let is_inside = terms.less(Extension::Zero, offset, extent.size);
            terms.and(guards.term_given(dead, guard), is_inside)
        }))
    }

    /// An event may use any slot that has escaped, so none may be dead there that was not before.
    pub(super) fn require_live_slots(&mut self, guard: Guard, identity: Term) {
        for (slot, dead) in self.dead_escaped_slots(guard).collect::<Vec<_>>() {
            let about = [identity, self.pair.objects.extent(slot).start];
            self.require(PromiseId::SLOT_IS_ALIVE, self.pair.guards.and(guard, dead), &about);
        }
    }

    fn dead_escaped_slots(&self, guard: Guard) -> impl Iterator<Item = (ObjectId, Guard)> {
        let slots = self.lifetimes.slots.iter().map(|(&slot, lifetime)| (slot, lifetime.dead));
        slots.filter(move |&(slot, dead)| {
            self.pair.objects.extent(slot).region.is_shared()
                && self.pair.guards.overlap(dead, guard)
        })
    }
}
