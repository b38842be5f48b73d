//! Atomic operations and fences. From sm_70 an instruction carries its ordering; before that,
//! `membar`s stand around it. What `atom` lacks becomes a loop of compare-and-swap.

use warpline_ir::BinOp::{self, *};
use warpline_ir::{Access, AddrSpace, Align, Float, IntPredicate, Ordering, RmwOp, Scope};

use super::float::suffix;
use super::{Builder, Cell, FloatOp, Place, Scalars, put};
use crate::Requirement;
use crate::machine::{Arg, Base, Braces, Def, FloatArg, Kind, Scalar};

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

    /// `float` is the format of the value's lanes, if they are floats. Gives the old value.
    pub(crate) fn read_modify_write(
        &mut self,
        op: RmwOp,
        float: Option<Float>,
        place: Place,
        access: Access,
        value: Scalar,
    ) -> Scalar {
        let update = |builder: &mut Builder, old| builder.updated(op, float, old, value);
        if !is_shareable(place.space) {
            return self.update_privately(place, value.bits, update);
        }
        self.atomically(place, access, |builder, place| {
            builder
                .native_update(op, float, place, value)
                .unwrap_or_else(|| builder.update_in_loop(place, value.bits, update))
        })
    }

    /// Gives the old value.
    pub(crate) fn compare_and_swap(
        &mut self,
        place: Place,
        access: Access,
        [expected, new]: [Scalar; 2],
    ) -> Scalar {
        let update = |builder: &mut Builder, old| {
            let matches = builder.compare(IntPredicate::Eq, old, expected);
            builder.select(matches, new, old)
        };
        if !is_shareable(place.space) {
            return self.update_privately(place, new.bits, update);
        }
        self.atomically(place, access, |builder, place| match new.bits {
            32.. => builder.atom("cas", place, &[expected, new]),
            _ => builder.update_in_loop(place, new.bits, update),
        })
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

    pub(crate) fn load_atomically(&mut self, place: Place, bits: u16) -> Scalar {
        if bits <= 64 || place.order[0].is_empty() {
            return self.load_whole(place, bits);
        }
        let result = self.fresh(bits);
        self.access_128_bits("ld", Some(result), place, &[]);
        result
    }

    pub(crate) fn store_atomically(&mut self, place: Place, value: Scalar) {
        match value.bits <= 64 || place.order[0].is_empty() {
            true => self.store_whole(place, value),
            false => self.access_128_bits("st", None, place, &[value]),
        }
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

    fn native_update(
        &mut self,
        op: RmwOp,
        float: Option<Float>,
        place: Place,
        value: Scalar,
    ) -> Option<Scalar> {
        let ([order, scope], space, bits) = (place.order, self.space(place.space), value.bits);
        let old = self.fresh(bits);
        if let (RmwOp::FAdd, Some(float)) = (op, float) {
            let (needs, lanes) = match (float, bits) {
                (Float::Single, 32) => (Requirement::NONE, ""),
                (Float::Double, 64) => (Requirement::new(60, 50), ""),
                (Float::Half, 16) => (Requirement::new(70, 63), ""),
                (Float::Half, 32) => (Requirement::new(60, 62), "x2"),
                (Float::BFloat, 16 | 32) => {
                    (Requirement::new(90, 78), if bits == 32 { "x2" } else { "" })
                }
                _ => return None,
            };
            let (keep, ty) = (if float.bits() == 16 { ".noftz" } else { "" }, suffix(float));
            return self.has(needs).then(|| {
                let value: FloatArg = self.float_arg(float, value);
                put!(
                    self,
                    Effect,
                    "atom{order}{scope}{space}.add{keep}.{ty}{lanes}",
                    Def(old),
                    place.address,
                    value
                );
                old
            });
        }
        let (name, value) = match (op, bits) {
            (RmwOp::Xchg, 32..) => return Some(self.atom("exch", place, &[value])),
            (RmwOp::UIncWrap, 32) => ("inc.u", value),
            (RmwOp::UDecWrap, 32) => ("dec.u", value),
            (_, ..32 | 65..) => return None,
            (RmwOp::Add, _) => ("add.u", value),
            (RmwOp::Sub, _) => ("add.u", self.binary(Sub, value.like(0), value)),
            (_, 64) if !self.has(Requirement::new(32, 32)) => return None,
            (RmwOp::And, _) => ("and.b", value),
            (RmwOp::Or, _) => ("or.b", value),
            (RmwOp::Xor, _) => ("xor.b", value),
            (RmwOp::Max, _) => ("max.s", value),
            (RmwOp::Min, _) => ("min.s", value),
            (RmwOp::UMax, _) => ("max.u", value),
            (RmwOp::UMin, _) => ("min.u", value),
            _ => return None,
        };
        put!(
            self,
            Effect,
            "atom{order}{scope}{space}.{name}{bits}",
            Def(old),
            place.address,
            value
        );
        Some(old)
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

    /// A value narrower than 32 bits is updated within the word that holds it.
    fn update_in_loop(
        &mut self,
        place: Place,
        bits: u16,
        update: impl Fn(&mut Builder, Scalar) -> Scalar,
    ) -> Scalar {
        let (mut word_place, mut position) = (place, Scalar::immediate(32, 0));
        if bits < 32 && place.align.bytes() < 4 {
            let pointer = self.pointer(place.address, 64);
            word_place.address = Base::Pointer(self.binary_with(And, pointer, -4)).into();
            word_place.align = Align::of(4);
            let byte = self.any_resize(pointer, 32);
            let byte = self.binary_with(And, byte, 3);
            position = self.binary_with(Shl, byte, 3);
        }
        let word_bits = bits.max(32);
        let guess = self.load_whole(Place { order: [".volatile", ""], ..word_place }, word_bits);
        let part_of = |builder: &mut Builder, word| {
            let lowered = builder.shift(LShr, word, position);
            builder.any_resize(lowered, bits)
        };
        let [seen] = self.repeat([guess], |builder, [word]| {
            let old = part_of(builder, word);
            let mut new = update(builder, old);
            if bits < word_bits {
                let change = builder.binary(Xor, old, new);
                let change = builder.zero_extend(change, word_bits);
                let change = builder.shift(Shl, change, position);
                new = builder.binary(Xor, word, change);
            }
            let seen = builder.atom("cas", word_place, &[word, new]);
            ([seen], builder.compare(IntPredicate::Ne, seen, word))
        });
        part_of(self, seen)
    }

    fn updated(&mut self, op: RmwOp, float: Option<Float>, old: Scalar, value: Scalar) -> Scalar {
        use IntPredicate::{Uge, Ult};
        let integer = |builder: &mut Builder, op: BinOp| builder.binary(op, old, value);
        let lanewise = |builder: &mut Builder, op| {
            let float = float.expect("the verifier gives float operations floats");
            let [olds, values] = [old, value].map(|x| builder.cut(x, float.bits()));
            let pairs = olds.into_iter().zip(values);
            let lanes: Scalars = pairs.map(|(a, b)| builder.float(op, float, &[a, b])).collect();
            builder.concatenate(&lanes)
        };
        match op {
            RmwOp::Xchg => value,
            RmwOp::Add => integer(self, Add),
            RmwOp::Sub => integer(self, Sub),
            RmwOp::And => integer(self, And),
            RmwOp::Or => integer(self, Or),
            RmwOp::Xor => integer(self, Xor),
            RmwOp::Max => integer(self, SMax),
            RmwOp::Min => integer(self, SMin),
            RmwOp::UMax => integer(self, UMax),
            RmwOp::UMin => integer(self, UMin),
            RmwOp::Nand => {
                let both = integer(self, And);
                self.not(both)
            }
            RmwOp::UIncWrap => {
                let (wraps, next) = (self.compare(Uge, old, value), self.binary_with(Add, old, 1));
                self.select(wraps, old.like(0), next)
            }
            RmwOp::UDecWrap => {
                // From zero, `next` wraps to the largest value, so one test covers both cases.
                let next = self.binary_with(Add, old, -1);
                let stays = self.compare(Ult, next, value);
                self.select(stays, next, value)
            }
            RmwOp::USubCond | RmwOp::USubSat => {
                let (fits, difference) = (self.compare(Uge, old, value), integer(self, Sub));
                self.select(fits, difference, if op == RmwOp::USubSat { old.like(0) } else { old })
            }
            RmwOp::FAdd => lanewise(self, FloatOp::rounded("add")),
            RmwOp::FSub => lanewise(self, FloatOp::rounded("sub")),
            RmwOp::FMax => lanewise(self, FloatOp::Extreme("max")),
            RmwOp::FMin => lanewise(self, FloatOp::Extreme("min")),
            RmwOp::FMaximum => lanewise(self, FloatOp::ExtremeOrNan("max")),
            RmwOp::FMinimum => lanewise(self, FloatOp::ExtremeOrNan("min")),
        }
    }
}
