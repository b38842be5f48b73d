//! Atomic operations and fences. From sm_70 an instruction carries its ordering; before that,
//! `membar`s stand around it.
//!
//! PTX has no atomic instructions for local memory. Only its own thread can reach that, so plain
//! loads and stores serve.

mod update;

use warpline_ir::{Access, AddrSpace, IntPredicate, Ordering, Scope};

pub(crate) use self::update::Update;
use super::{Builder, Chunk, Place, inst, op};
use crate::Requirement;
use crate::machine::{Arg, Braces, Def, InstKind, Scalar};

/// An atomic access.
#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    pub(crate) place: Place,
    pub(crate) access: Access,
    /// Whether a generic address is that of local memory; `None` if it is known only at run time.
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

fn limb_chunks(bits: u16) -> Vec<Chunk> {
    let chunk = |limb| Chunk { offset: u32::from(limb) * 8, bytes: bits.min(64) / 8 };
    (0..bits.div_ceil(64)).map(chunk).collect()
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
        } else if self.try_use(ORDERINGS) {
            let strength = if ordering == Ordering::SeqCst { "sc" } else { "acq_rel" };
            inst!(self, Effect, "fence.{strength}{level}");
        } else {
            let level = if level == ".gpu" { ".gl" } else { level };
            inst!(self, Effect, "membar{level}");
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
        if !self.try_use(ORDERINGS) {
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
        let scope =
            if self.try_use(Requirement::new(60, 50)) { self.scope(access.scope) } else { "" };
        if !self.try_use(ORDERINGS) {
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
        let apply_update = |builder: &mut Builder, old| builder.apply_update(update, old);
        let shared = |builder: &mut Builder, place| {
            let native = builder.native_update(place, update);
            native.unwrap_or_else(|| builder.update_in_loop(place, bits, apply_update))
        };
        self.private_or_shared(
            atomic,
            |builder| [builder.update_privately(place, bits, apply_update)],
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
        let apply_update = |builder: &mut Builder, old| {
            let matches = builder.compare(IntPredicate::Eq, old, expected);
            builder.select(matches, new, old)
        };
        let shared = |builder: &mut Builder, place| match new.bits {
            32.. => builder.atom("cas", place, &[expected, new]),
            _ => builder.update_in_loop(place, new.bits, apply_update),
        };
        self.private_or_shared(
            atomic,
            |builder| [builder.update_privately(place, new.bits, apply_update)],
            |builder| [builder.atomically(place, access, shared)],
        )[0]
    }

    /// An `atom` on plain bits.
    fn atom(&mut self, name: &str, place: Place, args: &[Scalar]) -> Scalar {
        let [order, scope] = place.order;
        let space = self.space(place.space);
        let bits = args[0].bits;
        let opcode = format!("atom{order}{scope}{space}.{name}.b{bits}");
        let old = self.fresh(bits);
        match (bits, args) {
            (65.., _) => {
                let version = if scope == ".sys" { 84 } else { 83 };
                self.require(Requirement::new(90, version), "a 128-bit atomic operation");
                self.with_128_bits(&opcode, Some(old), place, args);
            }
            (_, &[expected, new]) => {
                inst!(self, Effect, "{opcode}", Def(old), place.address, expected, new)
            }
            _ => inst!(self, Effect, "{opcode}", Def(old), place.address, args[0]),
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
        let [order, scope] = place.order;
        let space = self.space(place.space);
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
        self.machine.add_with(InstKind::Opaque { is_pure: false }, |out| {
            out.push("{ .reg .b128 %q<3>; ");
            for (index, limbs) in args.iter().enumerate() {
                write!(out, "mov.b128 %q{}, ", index + 1);
                Braces(limbs).write(out);
                out.push("; ");
            }
            write!(out, "{opcode} {}", if result.is_some() { "%q0, " } else { "" });
            place.address.write(out);
            for index in 1..=args.len() {
                write!(out, ", %q{index}");
            }
            if let Some(limbs) = &result {
                out.push("; mov.b128 ");
                Braces(limbs).write(out);
                out.push(", %q0");
            }
            out.push("; }");
        });
    }

    fn load_whole(&mut self, place: Place, bits: u16) -> Scalar {
        let limbs = self.load(place, &limb_chunks(bits));
        self.concatenate(&limbs)
    }

    fn store_whole(&mut self, place: Place, value: Scalar) {
        let limbs = self.split(value, value.bits.min(64));
        self.store(place, &limb_chunks(value.bits), &limbs);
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
