//! Stack slots, and the loads and stores that no other thread needs to see one by one.

use smallvec::smallvec;
use warpline_ir::{AddrSpace, Align, Extension, Inst, InstId, Intrinsic, Op, Type, Value};

use super::{Access, Executor, Values};
use crate::prove::escape::bulk_length;
use crate::prove::formulas::Formula;
use crate::prove::guard::Guard;
use crate::prove::history::{Change, Entry, History, Place};
use crate::prove::objects::{Extent, Object, ObjectId};
use crate::prove::term::{Region, Term, Unknown};
use crate::prove::trace::{Trace, TypedAccess};
use crate::prove::{Method, ProofError};
use crate::semantics::{Domain, Scalar};

/// A pointer that is about to be used.
struct Target {
    space: AddrSpace,
    address: Term,
    align: Align,
    /// The objects that it may be based on, each with the guard under which it is.
    cases: Vec<(Guard, ObjectId)>,
}

impl Executor<'_, '_> {
    /// `None` for any other instruction.
    pub(super) fn plain_memory(
        &mut self,
        id: InstId,
        sources: &[Value],
        operands: &[Values],
    ) -> Result<Option<Values>, ProofError> {
        let function = self.function;
        let semantics = self.semantics();
        let inst = &function[id];
        let target = |executor: &Self, at: usize, align| {
            executor.target(function.type_of(sources[at]), operands[at][0], align)
        };
        let first_access = self.trace.accesses.len();
        let result = match inst.op {
            Op::Alloca { size, align, .. } => {
                smallvec![self.alloca(id, size, operands[0][0], align)]
            }
            Op::Load { access, facts, .. } if access.is_plain() => {
                let target = target(self, 0, access.align)?;
                let is_invariant = function.facts(facts).invariant;
                self.load(inst, &target, is_invariant)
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
                if length > 0 {
                    self.bulk_memory(
                        intrinsic,
                        sources,
                        operands,
                        function.facts(facts).aligns,
                        length,
                    )?;
                }
                Values::new()
            }
            Op::Intrinsic { intrinsic, .. } if intrinsic.is_lifetime_marker() => {
                self.lifetime_marker(intrinsic, operands[0][0].object)?;
                Values::new()
            }
            _ => return Ok(None),
        };
        match inst.op {
            Op::Load { .. } => self.record_type(first_access, inst.ty.scalar()),
            Op::Store { value, .. } => {
                self.record_type(first_access, function.type_of(value).scalar())
            }
            _ => {}
        }
        Ok(Some(result))
    }

    fn record_type(&mut self, first_access: usize, ty: Type) {
        if self.method != Method::Searching || matches!(ty, Type::Aggregate(_)) {
            return;
        }
        let Trace { accesses, typed_accesses, .. } = &mut self.trace;
        let bits = self.function.types.bits_of(ty);
        let is_whole =
            |it: &&Access| it.place.region.is_shared() && u32::from(it.place.size) * 8 == bits;
        let whole = accesses[first_access..].iter().filter(is_whole);
        typed_accesses.extend(whole.map(|&access| TypedAccess { access, ty, origin: self.origin }));
    }

    fn alloca(&mut self, id: InstId, element_size: u32, count: Formula, align: Align) -> Formula {
        let d = self.formulas;
        d.undefined_if(count.poison, "the size of an `alloca` is poison");
        let count = d.resize(Extension::Zero, count.bits, 64);
        let size = self.pair.terms.linear(element_size.into(), count, 0);
        let escapes = self.escapes.escapes(id);
        let nth = *self.slots.entry((size, escapes)).and_modify(|count| *count += 1).or_default();
        let object = self.pair.objects.add(Object::StackSlot { size, align, escapes, nth });
        self.lifetimes.allocate(id, object);

        let ty = self.function[id].ty;
        let space = ty.space().unwrap_or(AddrSpace::GENERIC);
        let start = self.pair.objects.extent(object).start;
        let address = d.address_in(space, start, self.semantics().lane_width(ty));
        Scalar { object, ..d.defined(address) }
    }

    fn load(&mut self, inst: &Inst, target: &Target, is_invariant: bool) -> Values {
        let semantics = self.semantics();
        let is_from_host = self.function.header.is_kernel
            && target
                .cases
                .iter()
                .all(|&(_, object)| self.pair.objects.extent(object).space == AddrSpace::PARAM);
        let mut types = semantics.lane_types(inst.ty).into_iter();
        let mut loaded = semantics.load(inst.ty, |offset, size| {
            let piece = self.read(target, offset, size, is_invariant);
            self.typed(types.next().unwrap_or(Type::Void), piece, is_from_host)
        });
        self.formulas.choose_again(&mut loaded);
        semantics.promised(inst, loaded)
    }

    /// A `memcpy`, `memmove` or `memset`, byte by byte.
    fn bulk_memory(
        &mut self,
        intrinsic: Intrinsic,
        sources: &[Value],
        operands: &[Values],
        aligns: [Align; 2],
        length: u64,
    ) -> Result<(), ProofError> {
        let target = |executor: &Self, at: usize| {
            executor.target(executor.function.type_of(sources[at]), operands[at][0], aligns[at])
        };
        let bytes = if intrinsic == Intrinsic::Memset {
            vec![operands[1][0]; length as usize]
        } else {
            let from = target(self, 1)?;
            (0..length).map(|offset| self.read(&from, offset, 1, false)).collect()
        };
        let to = target(self, 0)?;
        if intrinsic == Intrinsic::Memcpy {
            self.forbid_overlap(&to, &target(self, 1)?, length);
        }
        for (offset, byte) in (0..).zip(bytes) {
            self.write(&to, offset, byte);
        }
        Ok(())
    }

    fn forbid_overlap(&self, a: &Target, b: &Target, length: u64) {
        let terms = self.pair.terms;
        let objects = &self.pair.objects;
        if let ([(_, first)], [(_, second)]) = (&a.cases[..], &b.cases[..])
            && (objects.extent(*first).region != objects.extent(*second).region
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

    fn target(&self, ty: Type, pointer: Formula, align: Align) -> Result<Target, ProofError> {
        const MAX_CASES: usize = 32;
        let guards = &self.pair.guards;
        let space = ty.space().unwrap_or(AddrSpace::GENERIC);
        self.formulas.undefined_if(pointer.poison, "an address is poison");
        let mut cases = Vec::<(Guard, ObjectId)>::new();
        let mut worklist = vec![(Guard::ALWAYS, pointer.object)];
        while let Some((guard, object)) = worklist.pop() {
            self.pair.spend()?;
            match (self.pair.objects.get(object), cases.iter_mut().find(|case| case.1 == object)) {
                _ if !guards.overlap(guard, self.guard) => {}
                (Object::Either(which, a, b), _) => {
                    worklist.extend([
                        (guards.and(guard, guards.of(which)), a),
                        (guards.without(guard, guards.of(which)), b),
                    ]);
                }
                (_, Some(case)) => case.0 = guards.or(case.0, guard),
                (_, None) => cases.push((guard, object)),
            }
        }
        if cases.is_empty() || cases.len() > MAX_CASES {
            return Err(ProofError::TooLarge);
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
        let terms = self.pair.terms;
        let objects = &self.pair.objects;
        let d = self.formulas;
        let extent = objects.extent(object);
        let region = if target.space == AddrSpace::CONSTANT && extent.region == Region::World {
            Region::Constant
        } else {
            extent.region
        };
        let zero = if region.is_private() { extent.start } else { terms.number(64, 0) };
        let address = terms.linear(1, terms.subtract(target.address, zero), offset.into());
        let place = if region.is_private() {
            Place { region, object: ObjectId::NONE, space: AddrSpace::GENERIC, address, size }
        } else {
            let space =
                if extent.space == AddrSpace::GENERIC { target.space } else { extent.space };
            Place { region, object, space, address, size }
        };
        let mut access = Access { guard: self.pair.guards.and(self.guard, case), place, written };
        if let Some(matcher) = &mut self.matcher {
            access = matcher.access(access);
        }
        self.trace.accesses.push(access);
        self.promise_of_access(access, extent);

        self.record_ub();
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
        let is_constant = !region.is_shared() && !region.is_private();
        d.undefined_if(d.truth(is_constant && written.is_some()), "constant memory is written");
        if written.is_some() {
            d.undefined_if(
                self.is_dead(object, start, access.guard),
                "a dead stack slot is written",
            );
        }
        self.record_ub();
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

    pub(super) fn history(&mut self, region: Region) -> &mut History {
        if region.is_shared() {
            &mut self.trace.history
        } else {
            self.private.entry(region).or_default()
        }
    }

    fn read(&mut self, target: &Target, offset: u64, size: u16, is_invariant: bool) -> Formula {
        let d = self.formulas;
        let method = self.method;
        let mut values = Vec::new();
        for &case in &target.cases {
            let Access { guard, place, .. } = self.access(target, case, offset, size, None);
            let mut value = d.read(method, *self.history(place.region), place, guard);
            if is_invariant && place.region.is_shared() {
                let now =
                    std::mem::replace(&mut value, d.read(method, History::default(), place, guard));
                let has_changed =
                    d.or(d.differ(now.bits, value.bits), d.differ(now.poison, value.poison));
                d.undefined_if(
                    d.and(self.pair.guards.term(case.0), has_changed),
                    "invariant memory has changed",
                );
            }
            let value = d.poison_if(self.is_dead(case.1, place.address, guard), value);
            values.push((guard, smallvec![value]));
        }
        self.merge(values.iter().map(|(guard, value)| (*guard, value)))[0]
    }

    fn write(&mut self, target: &Target, offset: u64, value: Formula) {
        for &case in &target.cases {
            let size = self.formulas.width(value.bits) / 8;
            let Access { guard, place, written } =
                self.access(target, case, offset, size, Some(value));
            let pair = self.pair;
            let change = Change::Write(place, written.unwrap_or(value));
            let history = self.history(place.region);
            *history = pair.append(*history, Entry { guard, change });
        }
    }
}
