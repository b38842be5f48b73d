//! Values in memory: the cells that their parts occupy.

use smallvec::SmallVec;
use warpline_ir::{Access, AddrSpace, CastOp, FactsId, InstId, Op, Type, Value};

use super::Selector;
use crate::expand::{Cell, Place, Scalars};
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
    fn cells(self) -> impl Iterator<Item = Cell> {
        let size = self.bits.div_ceil(8);
        (0..u32::from(self.count)).flat_map(move |index| {
            let start = self.offset + index * u32::from(size);
            (0..size).step_by(8).map(move |done| Cell {
                offset: start + u32::from(done),
                bytes: (size - done).min(8),
            })
        })
    }
}

impl Selector<'_> {
    fn runs(&self, ty: Type) -> SmallVec<[Run; 1]> {
        let run = |ty, offset| match self.spread(ty) {
            spread if spread.part_bits.is_multiple_of(8) => {
                Run { ty, offset, count: spread.parts, bits: spread.part_bits }
            }
            spread => Run { ty, offset, count: 1, bits: spread.parts * spread.part_bits },
        };
        match ty {
            Type::Aggregate(_) => {
                let leaves = self.function.types.leaves(ty);
                leaves.iter().map(|leaf| run(leaf.ty, leaf.offset as u32)).collect()
            }
            _ => smallvec::smallvec![run(ty, 0)],
        }
    }

    fn cells(runs: &[Run]) -> SmallVec<[Cell; 4]> {
        runs.iter().flat_map(|run| run.cells()).collect()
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
        let mut loaded = self.builder.load(place, &Self::cells(&runs)).into_iter();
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
            parts.extend(self.regroup(integers, self.spread(run.ty).part_bits));
        }
        parts
    }

    pub(super) fn write(&mut self, place: Place, ty: Type, parts: &[Scalar]) {
        if let Some(bits) = self.plain_width(place, ty) {
            return self.builder.store(place, &[Cell { offset: 0, bytes: bits / 8 }], parts);
        }
        let runs = self.runs(ty);
        let (mut parts, mut limbs) = (parts.iter().copied(), Scalars::new());
        for run in &runs {
            let own = parts.by_ref().take(self.spread(run.ty).parts.into()).collect();
            for integer in self.regroup(own, run.bits) {
                let bytes = self.builder.zero_extend(integer, run.bits.next_multiple_of(8));
                match bytes.is_wide() {
                    true => limbs.extend(self.builder.limbs(bytes)),
                    false => limbs.push(bytes),
                }
            }
        }
        self.builder.store(place, &Self::cells(&runs), &limbs);
    }

    pub(super) fn load(&mut self, id: InstId, pointer: Value, access: Access, facts: FactsId) {
        let ty = self.function[id].ty;
        let mut place = self.place(pointer, access.align);
        place.is_invariant = self.function.facts(facts).invariant
            || place.space == AddrSpace::GLOBAL
                && self.analyses.objects().is_read_only(self.function, pointer);
        let place = self.builder.ordered(place, access, false, |_, place| place);
        if let (Type::Int(bits @ (8 | 16)), &[user]) = (ty, self.uses.users(id))
            && let Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt), _) = self.function[user].op
            && self.function[user].ty == Type::I32
            && access.align.bytes() * 8 >= bits.into()
        {
            let extended = self.builder.fresh(32);
            self.builder.load_into(
                place,
                if cast == CastOp::SExt { "s" } else { "u" },
                bits,
                &[extended],
            );
            self.bind(user, &[extended]);
            let narrow = self.builder.any_resize(extended, bits);
            return self.bind(id, &[narrow]);
        }
        let parts = self.read(place, ty);
        self.bind(id, &parts);
    }

    pub(super) fn store(&mut self, pointer: Value, value: Value, access: Access) {
        let (ty, place) = (self.function.type_of(value), self.place(pointer, access.align));
        let place = self.builder.ordered(place, access, true, |_, place| place);
        let parts = self.parts(value);
        self.write(place, ty, &parts);
    }
}
