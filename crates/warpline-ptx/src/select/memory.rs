//! Values in memory: the chunks that their parts occupy.

use smallvec::SmallVec;
use warpline_ir::{Access, AddrSpace, CastOp, FactsId, InstId, Op, Type, Value};

use super::Selector;
use crate::expand::{Chunk, Place, Scalars};
use crate::machine::Scalar;

/// A scalar or a vector in memory, as integers of equal width that follow one another.
#[derive(Clone, Copy)]
struct Run {
    ty: Type,
    offset: u32,
    count: u16,
    bits: u16,
}

impl Run {
    fn chunks(self) -> impl Iterator<Item = Chunk> {
        let size = self.bits.div_ceil(8);
        (0..u32::from(self.count)).flat_map(move |index| {
            let start = self.offset + index * u32::from(size);
            (0..size).step_by(8).map(move |done| Chunk {
                offset: start + u32::from(done),
                bytes: (size - done).min(8),
            })
        })
    }
}

impl Selector<'_> {
    fn runs(&self, ty: Type) -> SmallVec<[Run; 1]> {
        let run = |ty, offset| match self.part_layout(ty) {
            layout if layout.part_bits.is_multiple_of(8) => {
                Run { ty, offset, count: layout.parts, bits: layout.part_bits }
            }
            layout => Run { ty, offset, count: 1, bits: layout.parts * layout.part_bits },
        };
        match ty {
            Type::Aggregate(_) => {
                let leaves = self.function.types.leaves(ty);
                leaves.iter().map(|leaf| run(leaf.ty, leaf.offset as u32)).collect()
            }
            _ => smallvec::smallvec![run(ty, 0)],
        }
    }

    fn chunks(runs: &[Run]) -> SmallVec<[Chunk; 4]> {
        runs.iter().flat_map(|run| run.chunks()).collect()
    }

    /// The width of a scalar that one instruction moves just as it is, as nearly all are.
    fn plain_width(&self, place: Place, ty: Type) -> Option<u16> {
        self.register_width(ty)
            .filter(|&bits| matches!(bits, 16 | 32 | 64) && place.align.bytes() * 8 >= bits.into())
    }

    pub(super) fn read(&mut self, place: Place, ty: Type) -> Scalars {
        if let Some(bits) = self.plain_width(place, ty) {
            let value = self.builder.fresh(bits);
            self.builder.load_into(place, "b", bits, &[value]);
            return smallvec::smallvec![value];
        }
        let runs = self.runs(ty);
        let mut loaded = self.builder.load(place, &Self::chunks(&runs)).into_iter();
        let mut parts = Scalars::new();
        for run in runs {
            let integers = (0..run.count).map(|_| {
                let limbs: Scalars = loaded.by_ref().take(run.bits.div_ceil(64).into()).collect();
                if run.bits <= 64 {
                    return self.builder.any_resize(limbs[0], run.bits);
                }
                let limbs: Scalars =
                    limbs.into_iter().map(|x| self.builder.any_resize(x, 64)).collect();
                self.builder.join(run.bits, &limbs)
            });
            let integers = integers.collect();
            parts.extend(self.regroup(integers, self.part_layout(run.ty).part_bits));
        }
        parts
    }

    pub(super) fn write(&mut self, place: Place, ty: Type, parts: &[Scalar]) {
        if let Some(bits) = self.plain_width(place, ty) {
            return self.builder.store(place, &[Chunk { offset: 0, bytes: bits / 8 }], parts);
        }
        let runs = self.runs(ty);
        let mut parts = parts.iter().copied();
        let mut limbs = Scalars::new();
        for run in &runs {
            let own = parts.by_ref().take(self.part_layout(run.ty).parts.into()).collect();
            for integer in self.regroup(own, run.bits) {
                let bytes = self.builder.zero_extend(integer, run.bits.next_multiple_of(8));
                if bytes.is_wide() {
                    limbs.extend(self.builder.limbs(bytes))
                } else {
                    limbs.push(bytes)
                }
            }
        }
        self.builder.store(place, &Self::chunks(&runs), &limbs);
    }

    pub(super) fn load(&mut self, id: InstId, pointer: Value, access: Access, facts: FactsId) {
        let ty = self.function[id].ty;
        let mut place = self.place(pointer, access.align);
        place.is_invariant = self.function.facts(facts).invariant
            || place.space == AddrSpace::GLOBAL
                && self.analyses.aliases().is_read_only(self.function, pointer);
        let place = self.builder.ordered(place, access, false, |_, place| place);
        if self.extending_load(id, place, access) {
            return;
        }
        let parts = self.read(place, ty);
        self.bind(id, &parts);
    }

    /// Selects a narrow load together with its only user, if that extends it to 32 bits.
    fn extending_load(&mut self, id: InstId, place: Place, access: Access) -> bool {
        let Type::Int(bits @ (8 | 16)) = self.function[id].ty else { return false };
        let &[user] = self.uses.users(id) else { return false };
        let letter = match self.function[user].op {
            Op::Cast(CastOp::ZExt, _) => "u",
            Op::Cast(CastOp::SExt, _) => "s",
            _ => return false,
        };
        if self.function[user].ty != Type::I32 || access.align.bytes() * 8 < bits.into() {
            return false;
        }
        let extended = self.builder.fresh(32);
        self.builder.load_into(place, letter, bits, &[extended]);
        self.bind(user, &[extended]);
        let narrow = self.builder.any_resize(extended, bits);
        self.bind(id, &[narrow]);
        true
    }

    pub(super) fn store(&mut self, pointer: Value, value: Value, access: Access) {
        let ty = self.function.type_of(value);
        let place = self.place(pointer, access.align);
        let place = self.builder.ordered(place, access, true, |_, place| place);
        let parts = self.parts(value);
        self.write(place, ty, &parts);
    }
}
