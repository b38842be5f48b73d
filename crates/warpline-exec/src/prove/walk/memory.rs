//! Stack slots, and the loads and stores that no other thread needs to see one by one.

use smallvec::smallvec;
use warpline_ir::{AddrSpace, Align, Extension, InstId, Intrinsic, Op, Type, Value};

use super::{Access, Values, Walk};
use crate::prove::Stuck;
use crate::prove::escape::bulk_length;
use crate::prove::formulas::Formula;
use crate::prove::guard::Guard;
use crate::prove::history::{Change, Entry, History, Place};
use crate::prove::objects::{Extent, Object, ObjectId};
use crate::prove::term::{Realm, Term, Unknown};
use crate::semantics::{Domain, Scalar};

/// A pointer that is about to be used.
struct Target {
    space: AddrSpace,
    address: Term,
    align: Align,
    /// The objects that it may be based on, each with the guard under which it is.
    cases: Vec<(Guard, ObjectId)>,
}

impl Walk<'_, '_> {
    /// `None` for any other instruction.
    pub(super) fn plain_memory(
        &mut self,
        id: InstId,
        sources: &[Value],
        operands: &[Values],
    ) -> Result<Option<Values>, Stuck> {
        let (function, semantics, d) = (self.function, self.semantics(), self.formulas);
        let inst = &function[id];
        let target = |walk: &Self, at: usize, align| {
            walk.target(function.type_of(sources[at]), operands[at][0], align)
        };
        Ok(Some(match inst.op {
            Op::Alloca { size, align, .. } => {
                d.undefined_if(operands[0][0].poison, "the size of an `alloca` is poison");
                let count = d.resize(Extension::Zero, operands[0][0].bits, 64);
                let (size, escapes) =
                    (self.pair.terms.linear(size.into(), count, 0), self.escapes.escapes(id));
                let nth =
                    *self.slots.entry((size, escapes)).and_modify(|count| *count += 1).or_default();
                let object = self.pair.objects.add(Object::Slot { size, align, escapes, nth });
                let (space, start) = (
                    inst.ty.space().unwrap_or(AddrSpace::GENERIC),
                    self.pair.objects.extent(object).start,
                );
                smallvec![Scalar {
                    object,
                    ..d.defined(d.address_in(space, start, semantics.lane_width(inst.ty)))
                }]
            }
            Op::Load { access, facts, .. } if access.is_plain() => {
                let (target, is_invariant) =
                    (target(self, 0, access.align)?, function.facts(facts).invariant);
                let is_from_host = function.header.is_kernel
                    && target.cases.iter().all(|&(_, object)| {
                        self.pair.objects.extent(object).space == AddrSpace::PARAM
                    });
                let mut types = semantics.lane_types(inst.ty).into_iter();
                let mut loaded = semantics.load(inst.ty, |offset, size| {
                    let piece = self.read(&target, offset, size, is_invariant);
                    self.typed(types.next().unwrap_or(Type::Void), piece, is_from_host)
                });
                d.choose_again(&mut loaded);
                semantics.promised(inst, loaded)
            }
            Op::Store { value, access, .. } if access.is_plain() => {
                let target = target(self, 0, access.align)?;
                semantics.store(function.type_of(value), &operands[1], |offset, piece| {
                    self.write(&target, offset, piece)
                });
                Values::new()
            }
            Op::Intrinsic { intrinsic, facts, .. }
                if let Some(length) = bulk_length(function, intrinsic, sources) =>
            {
                let aligns = function.facts(facts).aligns;
                if length == 0 {
                    return Ok(Some(Values::new()));
                }
                let bytes: Vec<_> = match intrinsic {
                    Intrinsic::Memset => vec![operands[1][0]; length as usize],
                    _ => {
                        let from = target(self, 1, aligns[1])?;
                        (0..length).map(|offset| self.read(&from, offset, 1, false)).collect()
                    }
                };
                let to = target(self, 0, aligns[0])?;
                if intrinsic == Intrinsic::Memcpy {
                    self.forbid_overlap(&to, &target(self, 1, aligns[1])?, length);
                }
                (0..).zip(bytes).for_each(|(offset, byte)| self.write(&to, offset, byte));
                Values::new()
            }
            _ => return Ok(None),
        }))
    }

    fn forbid_overlap(&self, a: &Target, b: &Target, length: u64) {
        let (terms, objects) = (self.pair.terms, &self.pair.objects);
        if let ([(_, first)], [(_, second)]) = (&a.cases[..], &b.cases[..])
            && (objects.extent(*first).realm != objects.extent(*second).realm
                || objects.are_apart(*first, *second))
        {
            return;
        }
        let is_near = |from, to| {
            let beyond = terms.linear(1, terms.subtract(to, from), -1);
            terms.less(Extension::Zero, beyond, terms.number(64, (length - 1).into()))
        };
        let overlaps = terms.or(is_near(a.address, b.address), is_near(b.address, a.address));
        self.formulas.undefined_if(overlaps, "`memcpy` is given memory that overlaps");
    }

    fn target(&self, ty: Type, pointer: Formula, align: Align) -> Result<Target, Stuck> {
        const MOST_CASES: usize = 32;
        let (guards, space) = (&self.pair.guards, ty.space().unwrap_or(AddrSpace::GENERIC));
        self.formulas.undefined_if(pointer.poison, "an address is poison");
        let (mut cases, mut pending) =
            (Vec::<(Guard, ObjectId)>::new(), vec![(Guard::ALWAYS, pointer.object)]);
        while let Some((guard, object)) = pending.pop() {
            self.pair.spend()?;
            match (self.pair.objects.get(object), cases.iter_mut().find(|case| case.1 == object)) {
                _ if !guards.overlap(guard, self.guard) => {}
                (Object::Either(which, a, b), _) => {
                    pending.extend([
                        (guards.and(guard, guards.of(which)), a),
                        (guards.without(guard, guards.of(which)), b),
                    ]);
                }
                (_, Some(case)) => case.0 = guards.or(case.0, guard),
                (_, None) => cases.push((guard, object)),
            }
        }
        if cases.is_empty() || cases.len() > MOST_CASES {
            return Err(Stuck::TooLarge);
        }
        Ok(Target { space, address: self.pair.objects.generic(space, pointer.bits), align, cases })
    }

    /// Carries out one case of one piece of an access, as far as to say where and under what guard.
    fn access(
        &mut self,
        target: &Target,
        (case, object): (Guard, ObjectId),
        offset: u64,
        size: u16,
        written: Option<Formula>,
    ) -> Access {
        let (terms, objects, d) = (self.pair.terms, &self.pair.objects, self.formulas);
        let extent = objects.extent(object);
        let realm = if target.space == AddrSpace::CONSTANT && extent.realm == Realm::World {
            Realm::Constant
        } else {
            extent.realm
        };
        let zero = if realm.is_private() { extent.start } else { terms.number(64, 0) };
        let address = terms.linear(1, terms.subtract(target.address, zero), offset.into());
        let place = match realm.is_private() {
            true => {
                Place { realm, object: ObjectId::NONE, space: AddrSpace::GENERIC, address, size }
            }
            false if extent.space == AddrSpace::GENERIC => {
                Place { realm, object, space: target.space, address, size }
            }
            false => Place { realm, object, space: extent.space, address, size },
        };
        let mut access = Access { guard: self.pair.guards.and(self.guard, case), place, written };
        if let Some(guide) = &mut self.guide {
            access = guide.access(access);
        }
        self.trace.accesses.push(access);
        self.promise_of_access(access, extent);

        self.note_hazards();
        let whole = std::mem::replace(&mut self.guard, access.guard);
        let start = terms.add(zero, access.place.address);
        for end in [start, terms.linear(1, start, size.into())] {
            d.undefined_if(
                objects.is_outside(extent, end),
                "memory is accessed outside its object",
            );
        }
        d.undefined_if(d.is_misaligned(start, target.align.at(offset)), "an access is misaligned");
        d.undefined_if(
            self.is_in_other_space(extent, target.space),
            "memory is accessed in the wrong space",
        );
        let is_constant = !realm.is_shared() && !realm.is_private();
        d.undefined_if(d.truth(is_constant && written.is_some()), "constant memory is written");
        self.note_hazards();
        self.guard = whole;
        access
    }

    fn is_in_other_space(&self, extent: Extent, claimed: AddrSpace) -> Term {
        let terms = self.pair.terms;
        match (extent.space, claimed) {
            (_, AddrSpace::GENERIC) | (AddrSpace::PARAM, AddrSpace::LOCAL) => Term::FALSE,
            (
                AddrSpace::SHARED | AddrSpace::SHARED_CLUSTER,
                AddrSpace::SHARED | AddrSpace::SHARED_CLUSTER,
            ) => Term::FALSE,
            (AddrSpace::GENERIC, _) => {
                terms.not(terms.unknown(Unknown::IsInSpace(claimed), &[extent.anchor], 1))
            }
            (actual, _) => self.formulas.truth(actual != claimed),
        }
    }

    fn history(&mut self, realm: Realm) -> &mut History {
        if realm.is_shared() {
            &mut self.trace.history
        } else {
            self.private.entry(realm).or_default()
        }
    }

    fn read(&mut self, target: &Target, offset: u64, size: u16, is_invariant: bool) -> Formula {
        let (d, method, mut values) = (self.formulas, self.method, Vec::new());
        for &case in &target.cases {
            let Access { guard, place, .. } = self.access(target, case, offset, size, None);
            let mut value = d.read(method, *self.history(place.realm), place, guard);
            if is_invariant && place.realm.is_shared() {
                let now =
                    std::mem::replace(&mut value, d.read(method, History::default(), place, guard));
                let has_changed =
                    d.or(d.differ(now.bits, value.bits), d.differ(now.poison, value.poison));
                d.undefined_if(
                    d.and(self.pair.guards.term(case.0), has_changed),
                    "invariant memory has changed",
                );
            }
            values.push((guard, smallvec![value]));
        }
        self.merge(values.iter().map(|(guard, value)| (*guard, value)))[0]
    }

    fn write(&mut self, target: &Target, offset: u64, value: Formula) {
        for &case in &target.cases {
            let size = self.formulas.width(value.bits) / 8;
            let Access { guard, place, written } =
                self.access(target, case, offset, size, Some(value));
            let (pair, change) = (self.pair, Change::Write(place, written.unwrap_or(value)));
            let history = self.history(place.realm);
            *history = pair.append(*history, Entry { guard, change });
        }
    }
}
