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

/// `basis + stride + offset`.
#[derive(Clone, Copy)]
struct Step {
    basis: InstId,
    stride: Option<Stride>,
    offset: i64,
}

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
                if !self.reduce_from_guarded(id, nearest[0], followers as u32) {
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
    fn reduce_from_guarded(&mut self, id: InstId, basis: InstId, followers: u32) -> bool {
        let function = self.function;
        let [own, theirs] = [id, basis].map(|address| self.cx.scev().of(function, address.into()));
        let is_shared = |value: Value| own.atoms().any(|atom| atom.value == value);
        let needs_repair = !self.flagless.contains(&basis);
        let can_repair = || {
            self.editor.contains(basis)
                && expansion_cost(function, &theirs, function[id].ty) <= followers + 1
        };
        if needs_repair && !can_repair()
            || !theirs.atoms().all(|atom| is_shared(atom.value) && atom.value != basis.into())
        {
            return false;
        }
        let Some(step) = self.reduce_address(id, &[basis]) else { return false };
        if needs_repair {
            self.recompute_without_flags(basis, &theirs);
        }
        if step.stride.is_none_or(|stride| is_shared(stride.index)) {
            self.flagless.insert(id);
        }
        true
    }

    fn recompute_without_flags(&mut self, address: InstId, expression: &Polynomial) {
        _ = self.savings.remove([address], |_| false);
        expression.atoms().for_each(|atom| self.savings.add_use(atom.value));
        let cursor = &mut Cursor::before(&mut self.editor, address);
        let exact = Expander { cursor, freezer: &mut self.freezer }.address(expression);
        self.editor.replace(address, exact);
        self.flagless.insert(address);
    }

    /// The step that the address now takes, unless it is left as it is.
    fn reduce_address(&mut self, id: InstId, bases: &[InstId]) -> Option<Step> {
        let step = self.find_step(id, bases)?;
        let price = step.stride.map_or(0, |it| it.cost(self.function, self.function[id].ty));
        if !self.commit_step(id, price, step.stride.map(|stride| stride.index)) {
            return None;
        }
        let mut address = step.basis.into();
        if let Some(stride) = step.stride {
            let index = self.freezer.freeze(&mut self.editor, stride.index);
            address = Stride { index, ..stride }
                .add_to(&mut Cursor::before(&mut self.editor, id), address);
        }
        let address = Cursor::before(&mut self.editor, id).offset(address, step.offset);
        self.editor.replace(id, address);
        Some(step)
    }

    /// From the first of `bases` that is one step away.
    fn find_step(&self, id: InstId, bases: &[InstId]) -> Option<Step> {
        let function = self.function;
        let scev = self.cx.scev();
        let own = scev.of(function, id.into());
        let units = LazyCell::new(|| Stride::units(function, scev, id));
        bases.iter().find_map(|&basis| {
            let distance = own.minus(&scev.of(function, basis.into()))?;
            let (variable, offset) = distance.clone().split_constant();
            if variable.is_zero() {
                return Some(Step { basis, stride: None, offset });
            }
            if let stride @ Some(_) = Stride::among(&units, &variable) {
                return Some(Step { basis, stride, offset });
            }
            // The stride may itself have a constant part.
            Some(Step { basis, stride: Some(Stride::among(&units, &distance)?), offset: 0 })
        })
    }

    /// Where an index may wrap, addresses cannot be compared, but the indices still can.
    fn reduce_index(&mut self, address: InstId, bases: &[InstId]) {
        let function = self.function;
        let is_arithmetic =
            |&id: &InstId| matches!(function[id].op, Op::Binary(..)) && self.editor.contains(id);
        let Some(id) = cost::narrow_index(function, address).filter(is_arithmetic) else { return };
        let Some((basis, stride, times)) = self.find_index_step(id, bases) else { return };
        if !self.commit_step(id, 1, stride) {
            return;
        }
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
        self.editor.replace(id, index);
    }

    /// The index of one of `bases`, and how many strides, or else units, the index `id` lies from it.
    fn find_index_step(
        &self,
        id: InstId,
        bases: &[InstId],
    ) -> Option<(InstId, Option<Value>, i64)> {
        let function = self.function;
        let wrapped = |value| self.cx.scev().wrapped(function, value);
        let own = wrapped(id.into());
        let mut strides = Stride::candidates(function, id);
        strides
            .retain(|&mut value| value != id.into() && function.type_of(value) == function[id].ty);
        let is_sound = |&basis: &InstId| {
            self.cx.poison().poison_is_ub(basis)
                && self.cx.dominators().is_available(function, basis.into(), id)
        };
        let indices = bases.iter().filter_map(|&basis| cost::narrow_index(function, basis));
        indices.filter(is_sound).find_map(|basis| {
            let distance = own.minus(&wrapped(basis.into()))?.modulo(32);
            if let Some(constant) = distance.as_constant() {
                return Some((basis, None, constant));
            }
            let multiple_of =
                |&stride: &Value| Some((basis, Some(stride), distance.ratio_to(&wrapped(stride))?));
            strides.iter().rev().find_map(multiple_of)
        })
    }

    /// Counts a replacement as made, unless it costs as much as it saves.
    fn commit_step(&mut self, id: InstId, price: u32, stride: Option<Value>) -> bool {
        if let Some(stride) = stride {
            self.savings.add_use(stride);
        }
        let depth = |id| self.cx.loops().depth(self.function.block_of(id));
        let dead = self.savings.remove([id], |freed| depth(freed) >= depth(id));
        if dead.cost > price {
            self.cx.remark(id, Remark::Rewrote("the address is now a step from an earlier one"));
            return true;
        }
        self.cx.remark(
            id,
            Remark::Declined("indexing is as cheap as stepping from an earlier address"),
        );
        self.savings.roll_back(dead);
        if let Some(stride) = stride {
            self.savings.remove_use(stride);
        }
        false
    }
}
