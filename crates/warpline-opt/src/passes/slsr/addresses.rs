//! Addresses that lie a multiple of some value away from an earlier one.

use std::cell::LazyCell;

use smallvec::SmallVec;
use warpline_ir::{BinOp, InstId, Op, Value};

use super::Reducer;
use crate::analysis::Polynomial;
use crate::utils::{Cursor, Expander, ScopedMap, Stride, expansion_cost, is_final_address};
use crate::{Remark, cost};

/// How many earlier addresses into the same object are tried.
const MAX_BASES: usize = 6;
/// How many steps of an address are followed back to its object.
const MAX_STEPS: usize = 8;

type Bases = SmallVec<[InstId; MAX_BASES]>;

impl Reducer<'_> {
    pub(super) fn reduce_addresses(&mut self) {
        let function = self.function;
        let blocks = self.cx.dominators().preorder().iter();
        let candidates: Vec<_> = blocks
            .flat_map(|&block| function.insts_in(block))
            .filter(|&id| is_final_address(function, self.cx, id))
            .map(|id| (id, self.object(id)))
            .collect();
        let mut seen = ScopedMap::new(self.cx.dominators(), candidates.len());
        for (position, &(id, object)) in candidates.iter().enumerate() {
            let block = function.block_of(id);
            let nearest: Bases = seen.all(&object, block).take(MAX_BASES).collect();
            seen.insert(object, block, id);
            // One instruction is the least that a step can cost.
            if nearest.is_empty() || self.savings.upper_bound(id) <= 1 {
                continue;
            }
            let is_sound = |&basis: &InstId| self.cx.poison().poison_is_ub(basis);
            let sound: Bases = nearest.iter().copied().filter(is_sound).collect();
            if sound.is_empty() {
                let next = candidates[position..].iter().take(2 * MAX_BASES);
                let followers = next.filter(|(_, other)| *other == object).count();
                if self.reduce_from_guarded(id, nearest[0], followers as u32).is_none() {
                    self.cx
                        .remark(id, Remark::Declined("the basis may be poison outside its guard"));
                }
            } else if self.reduce_address(id, &sound).is_none() {
                self.reduce_index(id, &sound);
            }
        }
    }

    /// The pointer that an address starts from.
    fn object(&self, address: InstId) -> Option<Value> {
        let base_of = |&pointer: &Value| match self.function.op_of(pointer)? {
            Op::Gep { base, .. } => Some(base),
            _ => None,
        };
        let root = std::iter::successors(Some(address.into()), base_of).take(MAX_STEPS).last()?;
        if !root.is_const() {
            return Some(root);
        }
        // Constant addresses into one variable are known by the first of them.
        self.cx.scev().of(self.function, root).atoms().next().map(|atom| atom.value)
    }

    /// A basis that may be poison serves once it is computed without flags, from unknowns that the
    /// address has too. That must be paid for by the `followers`, at one instruction each.
    fn reduce_from_guarded(&mut self, id: InstId, basis: InstId, followers: u32) -> Option<()> {
        let function = self.function;
        let scev = self.cx.scev();
        let [own, theirs] = [id, basis].map(|address| scev.of(function, address.into()));
        let is_unknown = |value: Value| own.atoms().any(|atom| atom.value == value);
        let is_ready = self.flagless.contains(&basis);
        let is_affordable =
            is_ready || expansion_cost(function, &theirs, function[id].ty) <= followers + 1;
        if !is_affordable
            || !theirs.atoms().all(|atom| is_unknown(atom.value) && atom.value != basis.into())
        {
            return None;
        }
        let is_replaced = !self.editor.contains(basis);
        if is_replaced && !is_ready {
            return None;
        }
        let stride = self.reduce_address(id, &[basis])?;
        if !is_ready {
            _ = self.savings.remove([basis], |_| false);
            theirs.atoms().for_each(|atom| self.savings.add_use(atom.value));
            let cursor = &mut Cursor::before(&mut self.editor, basis);
            let exact = Expander { cursor, freezer: &mut self.freezer }.address(&theirs);
            self.editor.replace(basis, exact);
            self.flagless.insert(basis);
        }
        if stride.is_none_or(|stride| is_unknown(stride.index)) {
            self.flagless.insert(id);
        }
        Some(())
    }

    /// `None` if it is left as it is, and else the step that it now takes.
    fn reduce_address(&mut self, id: InstId, bases: &[InstId]) -> Option<Option<Stride>> {
        let function = self.function;
        let scev = self.cx.scev();
        let own = scev.of(function, id.into());
        let ty = function[id].ty;
        let units = LazyCell::new(|| Stride::units(function, scev, id));
        let plan = |&basis: &InstId| {
            let distance: Polynomial = own.minus(&scev.of(function, basis.into()))?;
            let (variable, constant) = distance.clone().split_constant();
            let among = |distance| Stride::among(&units, distance);
            let (stride, constant) = if variable.is_zero() {
                (None, constant)
            } else {
                among(&variable)
                    .map(|stride| (Some(stride), constant))
                    .or_else(|| Some((Some(among(&distance)?), 0)))?
            };
            Some((stride.map_or(0, |stride| stride.cost(function, ty)), basis, stride, constant))
        };
        let (price, basis, stride, constant) = bases.iter().find_map(plan)?;
        self.commit(id, price, stride.map(|stride| stride.index))?;
        let frozen = stride.map(|stride| Stride {
            index: self.freezer.freeze(&mut self.editor, stride.index),
            ..stride
        });
        let mut cursor = Cursor::before(&mut self.editor, id);
        let address =
            frozen.map_or(basis.into(), |stride| stride.add_to(&mut cursor, basis.into()));
        let address = cursor.offset(address, constant);
        cursor.editor.replace(id, address);
        Some(stride)
    }

    /// Where an index may wrap, addresses cannot be compared, but the indices still can.
    fn reduce_index(&mut self, address: InstId, bases: &[InstId]) -> Option<()> {
        let function = self.function;
        let scev = self.cx.scev();
        let is_movable =
            |&id: &InstId| matches!(function[id].op, Op::Binary(..)) && self.editor.contains(id);
        let id = cost::narrow_index(function, address).filter(is_movable)?;
        let own = scev.wrapped(function, id.into());
        let candidates = Stride::candidates(function, id);
        let plan = |&basis: &InstId| {
            let is_sound = |&basis: &InstId| {
                self.cx.poison().poison_is_ub(basis)
                    && self.cx.dominators().is_available(function, basis.into(), id)
            };
            let basis = cost::narrow_index(function, basis).filter(is_sound)?;
            let distance = own.minus(&scev.wrapped(function, basis.into()))?.modulo(32);
            if let Some(constant) = distance.as_constant() {
                return Some((basis, None, constant));
            }
            let mut strides =
                candidates.iter().copied().rev().filter(|&value| {
                    value != id.into() && function.type_of(value) == function[id].ty
                });
            strides.find_map(|stride| {
                Some((basis, Some(stride), distance.ratio_to(&scev.wrapped(function, stride))?))
            })
        };
        let (basis, stride, times) = bases.iter().find_map(plan)?;
        self.commit(id, 1, stride)?;
        self.savings.add_use(basis.into());
        let stride = stride.map(|stride| self.freezer.freeze(&mut self.editor, stride));
        let mut cursor = Cursor::before(&mut self.editor, id);
        let index = match (stride, times) {
            (None, _) => cursor.binary_with(BinOp::Add, basis.into(), times.into()),
            (Some(stride), -1) => cursor.binary(BinOp::Sub, basis.into(), stride),
            (Some(stride), _) => {
                let distance = cursor.binary_with(BinOp::Mul, stride, times.into());
                cursor.binary(BinOp::Add, basis.into(), distance)
            }
        };
        cursor.editor.replace(id, index);
        Some(())
    }

    /// Counts a replacement as made, unless it costs as much as it saves.
    fn commit(&mut self, id: InstId, price: u32, stride: Option<Value>) -> Option<()> {
        stride.into_iter().for_each(|stride| self.savings.add_use(stride));
        let function = self.function;
        let loops = self.cx.loops();
        let depth = |id| loops.depth(function.block_of(id));
        let dead = self.savings.remove([id], |freed| depth(freed) >= depth(id));
        if dead.cost <= price {
            self.cx.remark(
                id,
                Remark::Declined("indexing is as cheap as stepping from an earlier address"),
            );
            self.savings.roll_back(dead);
            stride.into_iter().for_each(|stride| self.savings.remove_use(stride));
            return None;
        }
        self.cx.remark(id, Remark::Rewrote("the address is now a step from an earlier one"));
        Some(())
    }
}
