//! Atomic operations and fences. From sm_70 an instruction carries its ordering; before that,
//! `membar`s stand around it.
//!
//! PTX has no atomic instructions for local memory. Only its own thread can reach that, so plain
//! loads and stores serve.

mod update;

use warpline_ir::{Access, AddrSpace, IntPredicate, Ordering, Scope};

pub(crate) use self::update::Update;
use super::{Builder, Cell, Place, op, put};
use crate::Requirement;
use crate::machine::{Arg, Braces, Def, Kind, Scalar};

/// An atomic access.
#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    pub(crate) place: Place,
    pub(crate) access: Access,
    /// Whether a generic address is that of local memory; `None` if only the run can tell.
    pub(crate) is_local: Option<bool>,
}

const ORDERINGS: Requirement = Requirement::new(70, 60);

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}

/// Whether other threads can reach the space, so that PTX has atomic and volatile access to it.
fn is_shareable(space: AddrSpace) -> bool {
    !matches!(space, AddrSpace::LOCAL | AddrSpace::CONSTANT | AddrSpace::PARAM)
}

fn limb_cells(bits: u16) -> Vec<Cell> {
    let cell = |limb| Cell { offset: u32::from(limb) * 8, bytes: bits.min(64) / 8 };
    (0..bits.div_ceil(64)).map(cell).collect()
}

impl Builder {
    fn scope(&mut self, scope: Scope) -> &'static str {
        match scope {
            Scope::Thread | Scope::Block => ".cta",
            Scope::Cluster => {
                self.require(Requirement::new(90, 78), "the scope `cluster`");
                ".cluster"
            }
            Scope::Device => ".gpu",
            Scope::System => ".sys",
        }
    }

    pub(crate) fn fence(&mut self, ordering: Ordering, scope: Scope) {
        let level = self.scope(scope);
        if scope == Scope::Thread {
            // Order within a thread is all that is asked, and instructions are never moved here.
        } else if self.has(ORDERINGS) {
            let strength = if ordering == Ordering::SeqCst { "sc" } else { "acq_rel" };
            put!(self, Effect, "fence.{strength}{level}");
        } else {
            let level = if level == ".gpu" { ".gl" } else { level };
            put!(self, Effect, "membar{level}");
        }
    }

    /// Runs a load or a store with what `access` asks of it.
    pub(crate) fn ordered<T>(
        &mut self,
        mut place: Place,
        access: Access,
        is_store: bool,
        run: impl FnOnce(&mut Builder, Place) -> T,
    ) -> T {
        if access.is_plain() || !is_shareable(place.space) {
            return run(self, place);
        }
        place.order = [".volatile", ""];
        let Some(ordering) = access.ordering.filter(|_| access.scope != Scope::Thread) else {
            return run(self, place);
        };
        if !self.has(ORDERINGS) {
            return self.between_fences(ordering, access.scope, |builder| run(builder, place));
        }
        if ordering == Ordering::SeqCst {
            self.fence(ordering, access.scope);
        }
        let scope = self.scope(access.scope);
        place.order = match is_store {
            true if releases(ordering) => [".release", scope],
            false if acquires(ordering) => [".acquire", scope],
            _ if access.volatile => place.order,
            _ => [".relaxed", scope],
        };
        run(self, place)
    }

    fn between_fences<T>(
        &mut self,
        ordering: Ordering,
        scope: Scope,
        run: impl FnOnce(&mut Builder) -> T,
    ) -> T {
        if releases(ordering) {
            self.fence(ordering, scope);
        }
        let result = run(self);
        if acquires(ordering) {
            self.fence(Ordering::Acquire, scope);
        }
        result
    }

    /// Runs `atom` instructions with what `access` asks of them.
    fn atomically(
        &mut self,
        mut place: Place,
        access: Access,
        run: impl FnOnce(&mut Builder, Place) -> Scalar,
    ) -> Scalar {
        let ordering = access.ordering.unwrap_or(Ordering::Monotonic);
        let scope = if self.has(Requirement::new(60, 50)) { self.scope(access.scope) } else { "" };
        if !self.has(ORDERINGS) {
            place.order = ["", scope];
            return self.between_fences(ordering, access.scope, |builder| run(builder, place));
        }
        if ordering == Ordering::SeqCst {
            self.fence(ordering, access.scope);
        }
        // That fence has released already.
        let order = match (acquires(ordering), releases(ordering) && ordering != Ordering::SeqCst) {
            (true, true) => ".acq_rel",
            (true, false) => ".acquire",
            (false, true) => ".release",
            (false, false) => ".relaxed",
        };
        place.order = [order, scope];
        run(self, place)
    }

    /// Runs `private` if only this thread can reach the place, and else `shared`.
    fn private_or_shared<const N: usize>(
        &mut self,
        Atomic { place, is_local, .. }: Atomic,
        private: impl FnOnce(&mut Builder) -> [Scalar; N],
        shared: impl FnOnce(&mut Builder) -> [Scalar; N],
    ) -> [Scalar; N] {
        let is_private = match (place.space, is_local) {
            (AddrSpace::GENERIC, Some(is_local)) => Scalar::immediate(1, is_local.into()),
            (AddrSpace::GENERIC, None) => {
                let pointer = self.pointer(place.address, 64);
                op!(self, 1, "isspacep.local", pointer)
            }
            (space, _) => Scalar::immediate(1, (!is_shareable(space)).into()),
        };
        self.if_else(is_private, private, shared)
    }

    /// Gives the old value.
    pub(crate) fn read_modify_write(&mut self, atomic: Atomic, update: Update) -> Scalar {
        let Atomic { place, access, .. } = atomic;
        let bits = update.value.bits;
        let updated = |builder: &mut Builder, old| builder.updated(update, old);
        let shared = |builder: &mut Builder, place| {
            let native = builder.native_update(place, update);
            native.unwrap_or_else(|| builder.update_in_loop(place, bits, updated))
        };
        self.private_or_shared(
            atomic,
            |builder| [builder.update_privately(place, bits, updated)],
            |builder| [builder.atomically(place, access, shared)],
        )[0]
    }

    /// Gives the old value.
    pub(crate) fn compare_and_swap(
        &mut self,
        atomic: Atomic,
        [expected, new]: [Scalar; 2],
    ) -> Scalar {
        let Atomic { place, access, .. } = atomic;
        let updated = |builder: &mut Builder, old| {
            let matches = builder.compare(IntPredicate::Eq, old, expected);
            builder.select(matches, new, old)
        };
        let shared = |builder: &mut Builder, place| match new.bits {
            32.. => builder.atom("cas", place, &[expected, new]),
            _ => builder.update_in_loop(place, new.bits, updated),
        };
        self.private_or_shared(
            atomic,
            |builder| [builder.update_privately(place, new.bits, updated)],
            |builder| [builder.atomically(place, access, shared)],
        )[0]
    }

    /// An `atom` on plain bits.
    fn atom(&mut self, name: &str, place: Place, args: &[Scalar]) -> Scalar {
        let ([order, scope], space, bits) = (place.order, self.space(place.space), args[0].bits);
        let opcode = format!("atom{order}{scope}{space}.{name}.b{bits}");
        let old = self.fresh(bits);
        match (bits, args) {
            (65.., _) => {
                self.require(Requirement::new(90, 83), "a 128-bit atomic operation");
                self.with_128_bits(&opcode, Some(old), place, args);
            }
            (_, &[expected, new]) => {
                put!(self, Effect, "{opcode}", Def(old), place.address, expected, new)
            }
            _ => put!(self, Effect, "{opcode}", Def(old), place.address, args[0]),
        }
        old
    }

    pub(crate) fn load_atomically(&mut self, atomic: Atomic, bits: u16) -> Scalar {
        let Atomic { place, access, .. } = atomic;
        let shared = |builder: &mut Builder, place| {
            if bits <= 64 {
                return builder.load_whole(place, bits);
            }
            let result = builder.fresh(bits);
            builder.access_128_bits("ld", Some(result), place, &[]);
            result
        };
        self.private_or_shared(
            atomic,
            |builder| [builder.load_whole(place, bits)],
            |builder| [builder.ordered(place, access, false, shared)],
        )[0]
    }

    pub(crate) fn store_atomically(&mut self, atomic: Atomic, value: Scalar) {
        let Atomic { place, access, .. } = atomic;
        let shared = |builder: &mut Builder, place| match value.bits {
            ..=64 => builder.store_whole(place, value),
            _ => builder.access_128_bits("st", None, place, &[value]),
        };
        self.private_or_shared(
            atomic,
            |builder| {
                builder.store_whole(place, value);
                []
            },
            |builder| {
                builder.ordered(place, access, true, shared);
                []
            },
        );
    }

    fn access_128_bits(
        &mut self,
        name: &str,
        result: Option<Scalar>,
        place: Place,
        args: &[Scalar],
    ) {
        self.require(Requirement::new(70, 84), "a 128-bit atomic access");
        let ([order, scope], space) = (place.order, self.space(place.space));
        self.with_128_bits(&format!("{name}{order}{scope}{space}.b128"), result, place, args);
    }

    /// The few instructions that need 128-bit registers declare their own.
    fn with_128_bits(
        &mut self,
        opcode: &str,
        result: Option<Scalar>,
        place: Place,
        args: &[Scalar],
    ) {
        let args: Vec<_> = args.iter().map(|&arg| self.limbs(arg)).collect();
        let result: Option<Vec<_>> = result.map(|x| self.limbs(x).into_iter().map(Def).collect());
        self.machine.line(Kind::Opaque { is_pure: false }, |line| {
            line.push("{ .reg .b128 %q<3>; ");
            for (index, limbs) in args.iter().enumerate() {
                write!(line, "mov.b128 %q{}, ", index + 1);
                Braces(limbs).write(line);
                line.push("; ");
            }
            write!(line, "{opcode} {}", if result.is_some() { "%q0, " } else { "" });
            place.address.write(line);
            (1..=args.len()).for_each(|index| write!(line, ", %q{index}"));
            if let Some(limbs) = &result {
                line.push("; mov.b128 ");
                Braces(limbs).write(line);
                line.push(", %q0");
            }
            line.push("; }");
        });
    }

    fn load_whole(&mut self, place: Place, bits: u16) -> Scalar {
        let limbs = self.load(place, &limb_cells(bits));
        self.concatenate(&limbs)
    }

    fn store_whole(&mut self, place: Place, value: Scalar) {
        let limbs = self.cut(value, value.bits.min(64));
        self.store(place, &limb_cells(value.bits), &limbs);
    }

    fn update_privately(
        &mut self,
        place: Place,
        bits: u16,
        update: impl Fn(&mut Builder, Scalar) -> Scalar,
    ) -> Scalar {
        let old = self.load_whole(place, bits);
        let new = update(self, old);
        self.store_whole(place, new);
        old
    }
}
