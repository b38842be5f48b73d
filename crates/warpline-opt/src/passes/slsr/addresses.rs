//! Addresses that lie a multiple of some value away from an earlier one.

use std::cell::LazyCell;

use smallvec::SmallVec;
use warpline_ir::{BinOp, InstId, Op, Value};

use super::Reducer;
use crate::Remark;
use crate::analysis::Polynomial;
use crate::cost;
use crate::passes::separate_const_offset_from_gep::is_final_address;
use crate::rewrite::{Available, Cursor, Stride, expansion_cost};

/// How many earlier addresses into the same object are tried.
const MOST_BASES: usize = 6;

impl Reducer<'_> {
    pub(super) fn reduce_addresses(&mut self) {
        let (function, analyses) = (self.function, self.analyses);
        let root = |id: InstId| {
            let bases = std::iter::successors(Some(Value::from(id)), |&pointer| {
                match function.op_of(pointer)? {
                    Op::Gep { base, .. } => Some(base),
                    _ => None,
                }
            });
            // Constant addresses into one variable are known by the first of them.
            let root = bases.take(8).last()?;
            if root.is_const() {
                analyses.scev().of(function, root).atoms().next().map(|atom| atom.value)
            } else {
                Some(root)
            }
        };
        let mut candidates = Vec::new();
        for &block in analyses.dominators().preorder() {
            for id in function.insts_in(block) {
                if is_final_address(function, analyses, id) {
                    candidates.push((id, root(id)));
                }
            }
        }
        let mut bases = Available::new(analyses.dominators(), candidates.len());
        for (position, &(id, key)) in candidates.iter().enumerate() {
            let block = function.block_of(id);
            let nearest: SmallVec<[_; MOST_BASES]> =
                bases.all(&key, block).take(MOST_BASES).collect();
            bases.insert(key, block, id);
            // One instruction is the least that a step can cost.
            if nearest.is_empty() || self.ledger.cost_of(id) <= 1 {
                continue;
            }
            let sound: SmallVec<[_; MOST_BASES]> = nearest
                .iter()
                .copied()
                .filter(|&basis| analyses.poison().is_fatal(basis))
                .collect();
            if !sound.is_empty() {
                if self.reduce_address(id, &sound).is_none() {
                    self.reduce_index(id, &sound);
                }
            } else if let Some(&basis) = nearest.first() {
                let followers = candidates[position..]
                    .iter()
                    .take(2 * MOST_BASES)
                    .filter(|other| other.1 == key);
                if self.reduce_from_guarded(id, basis, followers.count() as u32).is_none() {
                    analyses
                        .remark(id, Remark::Declined("the basis may be poison outside its guard"));
                }
            }
        }
    }

    /// A basis that may be poison serves once it is computed without flags, from unknowns that the
    /// address has too. That must be paid for by the `followers`, at one instruction each.
    fn reduce_from_guarded(&mut self, id: InstId, basis: InstId, followers: u32) -> Option<()> {
        let (function, scev) = (self.function, self.analyses.scev());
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
        let is_replaced = !self.draft.has(basis);
        if is_replaced && !is_ready {
            return None;
        }
        let stride = self.reduce_address(id, &[basis])?;
        if !is_ready {
            drop(self.ledger.remove([basis], |_| false));
            theirs.atoms().for_each(|atom| self.ledger.keep(atom.value));
            let exact = Cursor::before(self.draft.edit(), basis).expand_address(&theirs);
            self.draft.edit().replace(basis, exact);
            self.flagless.insert(basis);
        }
        if stride.is_none_or(|stride| is_unknown(stride.index)) {
            self.flagless.insert(id);
        }
        Some(())
    }

    /// `None` if it is left as it is, and else the step that it now takes.
    fn reduce_address(&mut self, id: InstId, bases: &[InstId]) -> Option<Option<Stride>> {
        let (function, scev) = (self.function, self.analyses.scev());
        let (own, ty) = (scev.of(function, id.into()), function[id].ty);
        let units = LazyCell::new(|| Stride::units(function, scev, id));
        let plan = |&basis: &InstId| {
            let distance: Polynomial = own.minus(&scev.of(function, basis.into()))?;
            let (variable, constant) = distance.clone().split_constant();
            let among = |distance| Stride::among(&units, distance);
            let (stride, constant) = match variable.is_zero() {
                true => (None, constant),
                false => among(&variable)
                    .map(|stride| (Some(stride), constant))
                    .or_else(|| Some((Some(among(&distance)?), 0)))?,
            };
            Some((stride.map_or(0, |stride| stride.cost(function, ty)), basis, stride, constant))
        };
        let (price, basis, stride, constant) = bases.iter().find_map(plan)?;
        self.commit(id, price, stride.map(|stride| stride.index))?;
        let mut cursor = Cursor::before(self.draft.edit(), id);
        let address = stride.map_or(basis.into(), |stride| cursor.step(basis.into(), stride));
        let address = cursor.offset(address, constant);
        cursor.editor.replace(id, address);
        Some(stride)
    }

    /// Where an index may wrap, addresses cannot be compared, but the indices still can.
    fn reduce_index(&mut self, address: InstId, bases: &[InstId]) -> Option<()> {
        let (function, scev) = (self.function, self.analyses.scev());
        let is_movable =
            |&id: &InstId| matches!(function[id].op, Op::Binary(..)) && self.draft.has(id);
        let id = cost::narrow_index(function, address).filter(is_movable)?;
        let (own, ingredients) =
            (scev.wrapped(function, id.into()), Stride::ingredients(function, id));
        let plan = |&basis: &InstId| {
            let is_sound = |&basis: &InstId| {
                self.analyses.poison().is_fatal(basis)
                    && self.analyses.dominators().is_available(function, basis.into(), id)
            };
            let basis = cost::narrow_index(function, basis).filter(is_sound)?;
            let distance = own.minus(&scev.wrapped(function, basis.into()))?.modulo(32);
            if let Some(constant) = distance.as_constant() {
                return Some((basis, None, constant));
            }
            let mut strides =
                ingredients.iter().copied().rev().filter(|&value| {
                    value != id.into() && function.type_of(value) == function[id].ty
                });
            strides.find_map(|stride| {
                Some((basis, Some(stride), distance.ratio_to(&scev.wrapped(function, stride))?))
            })
        };
        let (basis, stride, times) = bases.iter().find_map(plan)?;
        self.commit(id, 1, stride)?;
        self.ledger.keep(basis.into());
        let mut cursor = Cursor::before(self.draft.edit(), id);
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

    /// Enters a replacement in the ledger, unless it costs as much as it saves.
    fn commit(&mut self, id: InstId, price: u32, stride: Option<Value>) -> Option<()> {
        stride.into_iter().for_each(|stride| self.ledger.keep(stride));
        let (function, loops) = (self.function, self.analyses.loops());
        let depth = |id| loops.depth(function.block_of(id));
        let saving = self.ledger.remove([id], |freed| depth(freed) >= depth(id));
        if saving.cost <= price {
            self.analyses.remark(
                id,
                Remark::Declined("indexing is as cheap as stepping from an earlier address"),
            );
            self.ledger.cancel(saving);
            stride.into_iter().for_each(|stride| self.ledger.forget(stride));
            return None;
        }
        self.analyses.remark(id, Remark::Rewrote("the address is now a step from an earlier one"));
        Some(())
    }
}
