//! How a value's lanes lie in memory, and in a value of another type.

use warpline_ir::{Extension, Type};

use super::{Domain, Lanes, Scalar, ScalarOf, Semantics};

impl<D: Domain> Semantics<'_, D> {
    /// Puts a value together from pieces of whole bytes, which `read` gives by offset and size.
    pub(crate) fn load(&self, ty: Type, mut read: impl FnMut(u64, u16) -> ScalarOf<D>) -> Lanes<D> {
        let d = self.domain;
        let types = &self.function.types;
        let mut lanes = Lanes::<D>::new();
        for leaf in types.leaves(ty) {
            let width = self.lane_width(leaf.ty);
            let total = types.bits_of(leaf.ty);
            if width.is_multiple_of(8) {
                let offsets = (0..u64::from(total / 8)).step_by((width / 8).into());
                let pieces = offsets.map(|offset| read(leaf.offset + offset, width / 8));
                lanes.extend(pieces.map(|piece| self.typed(leaf.ty, piece)));
            } else {
                let padded = read(leaf.offset, total.div_ceil(8) as u16);
                let packed = Scalar { bits: d.slice(padded.bits, 0, total as u16), ..padded };
                lanes.extend(self.regroup(&[packed], width));
            }
        }
        lanes
    }

    /// Bits from outside the function, as a lane of type `ty`.
    pub(crate) fn typed(&self, ty: Type, lane: ScalarOf<D>) -> ScalarOf<D> {
        match ty.scalar().space() {
            Some(space) => self.domain.pointer(space, lane),
            None => Scalar { object: self.domain.no_object(), ..lane },
        }
    }

    /// Hands a value to `write` in pieces of whole bytes, each with its offset.
    pub(crate) fn store(
        &self,
        ty: Type,
        mut value: &[ScalarOf<D>],
        mut write: impl FnMut(u64, ScalarOf<D>),
    ) {
        let d = self.domain;
        let types = &self.function.types;
        for leaf in types.leaves(ty) {
            let width = self.lane_width(leaf.ty);
            let total = types.bits_of(leaf.ty);
            let lanes = value.split_off(..lane_count(leaf.ty)).expect("the value has this type");
            if width.is_multiple_of(8) {
                let offsets = (leaf.offset..).step_by((width / 8).into());
                for (offset, &lane) in offsets.zip(lanes) {
                    write(offset, lane);
                }
            } else {
                let packed = self.regroup(lanes, total as u16)[0];
                let bits = d.resize(Extension::Zero, packed.bits, total.next_multiple_of(8) as u16);
                write(leaf.offset, Scalar { bits, ..packed });
            }
        }
    }

    /// The same bits in lanes of another width, each poison if any of its bits is.
    pub(crate) fn regroup(&self, lanes: &[ScalarOf<D>], width: u16) -> Lanes<D> {
        let d = self.domain;
        let old = usize::from(d.width(lanes[0].bits));
        let new = usize::from(width);
        let gather = |start: usize| {
            let parts = (start / old..(start + new).div_ceil(old)).map(|at| {
                let from = start.max(at * old);
                let to = (start + new).min((at + 1) * old);
                let bits = d.slice(lanes[at].bits, (from - at * old) as u16, (to - from) as u16);
                Scalar { bits, ..lanes[at] }
            });
            parts.reduce(|low, high| d.derived(d.concatenate(high.bits, low.bits), &[low, high]))
        };
        (0..lanes.len() * old).step_by(new).filter_map(gather).collect()
    }

    pub(crate) fn lane_width(&self, ty: Type) -> u16 {
        self.function.types.bits_of(ty.scalar()) as u16
    }

    pub(crate) fn lane_types(&self, ty: Type) -> Vec<Type> {
        let leaves = self.function.types.leaves(ty).into_iter();
        leaves.flat_map(|leaf| std::iter::repeat_n(leaf.ty.scalar(), lane_count(leaf.ty))).collect()
    }

    pub(super) fn lanes_before(&self, aggregate: Type, leaf: u32) -> usize {
        let leaves = self.function.types.leaves(aggregate);
        leaves[..leaf as usize].iter().map(|leaf| lane_count(leaf.ty)).sum()
    }
}

fn lane_count(leaf: Type) -> usize {
    leaf.lane_count().unwrap_or(1).into()
}
