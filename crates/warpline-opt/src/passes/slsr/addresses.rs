//! Addresses that lie a multiple of some value away from an earlier one.

use std::cell::LazyCell;

use smallvec::SmallVec;
use warpline_ir::{BinOp, InstId, Op, Value};

use super::Reducer;
use crate::analysis::width;
use crate::utils::{Cursor, ScopedMap, Stride, is_final_address};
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
            if nearest.is_empty() || !self.may_pay(id) {
                continue;
            }
            let next = candidates[position..].iter().take(2 * MAX_BASES);
            let followers = next.filter(|(_, other)| *other == object).count();
            self.reduce_address(id, nearest, followers as u32);
        }
    }

    /// A step costs at least one instruction, unless it is a constant.
    fn may_pay(&mut self, address: InstId) -> bool {
        let function = self.function;
        let adds_constant = |op| matches!(op, Op::Gep { index: last, .. } | Op::Binary(BinOp::Add, _, last) if last.is_const());
        let Op::Gep { base, .. } = function[address].op else { return false };
        self.savings.upper_bound(address) > 1
            || function.op_of(base).is_some_and(adds_constant)
            || cost::narrow_index(function, address)
                .is_some_and(|it| adds_constant(function[it].op))
    }

    fn reduce_address(&mut self, id: InstId, nearest: Bases, followers: u32) {
        let mut shared = None;
        let (sound, guarded): (Bases, Bases) = nearest.into_iter().partition(|&basis| {
            self.cx.poison().poison_is_ub(basis)
                || self.poison_sources.get(&basis).is_some_and(|sources| {
                    let shared = shared.get_or_insert_with(|| self.dependences(id));
                    sources.iter().all(|source| shared.contains(source))
                })
        });
        if let Some(step) = self.find_step(id, &sound) {
            if self.commit_address(id, step) {
                return self.take_step(id, step);
            }
        } else if !guarded.is_empty() {
            let shared = shared.unwrap_or_else(|| self.dependences(id));
            if self.reduce_from_guarded(id, &guarded, &shared, followers) {
                return;
            }
        }
        self.reduce_index(id, &sound);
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

    fn reduce_from_guarded(
        &mut self,
        id: InstId,
        bases: &[InstId],
        shared: &[Value],
        followers: u32,
    ) -> bool {
        let Some(step) = self.find_step(id, bases) else { return false };
        let Some(repair) = self.find_repair(step.basis, shared, followers) else {
            self.cx.remark(id, Remark::Declined("the basis may be poison outside its guard"));
            return false;
        };
        let pays = self.commit_address(id, step);
        if pays {
            self.repair(step.basis, repair);
            self.take_step(id, step);
        }
        pays
    }

    fn price(&self, step: &Step) -> u32 {
        step.stride.map_or(0, |it| it.cost(self.function, self.function[step.basis].ty))
    }

    fn commit_address(&mut self, id: InstId, step: Step) -> bool {
        self.commit_step(id, step.basis, self.price(&step), step.stride.map(|stride| stride.index))
    }

    fn take_step(&mut self, id: InstId, step: Step) {
        let mut sources = self.poison_sources.get(&step.basis).cloned().unwrap_or_default();
        let mut address = step.basis.into();
        if let Some(stride) = step.stride {
            if !sources.contains(&stride.index) {
                sources.push(stride.index);
            }
            let index = self.freezer.freeze(&mut self.editor, stride.index);
            address = Stride { index, ..stride }
                .add_to(&mut Cursor::before(&mut self.editor, id), address);
        }
        let address = Cursor::before(&mut self.editor, id).offset(address, step.offset);
        self.replace(id, address);
        if !self.cx.poison().poison_is_ub(id) {
            self.poison_sources.insert(id, sources);
        }
    }

    /// The cheapest from one of `bases`, and of equal ones the first.
    fn find_step(&self, id: InstId, bases: &[InstId]) -> Option<Step> {
        let function = self.function;
        let own = LazyCell::new(|| self.cx.scev().of(function, id.into()));
        let units = LazyCell::new(|| Stride::units(function, self.cx.scev(), id));
        let step_from = |&basis: &InstId| {
            let distance = own.minus(&self.cx.scev().of(function, basis.into()))?;
            let distance = distance.modulo(width(function, function[id].ty)?);
            let (variable, offset) = distance.clone().split_constant();
            if variable.is_zero() {
                return Some(Step { basis, stride: None, offset });
            }
            if let stride @ Some(_) = Stride::among(&units, &variable) {
                return Some(Step { basis, stride, offset });
            }
            // The stride may itself have a constant part.
            Some(Step { basis, stride: Some(Stride::among(&units, &distance)?), offset: 0 })
        };
        bases.iter().filter_map(step_from).min_by_key(|step| {
            let is_backward = step.stride.is_some_and(|stride| stride.scale < 0);
            (self.price(step), u32::from(step.offset != 0) + u32::from(is_backward))
        })
    }

    /// Where an index may wrap, addresses cannot be compared, but the indices still can.
    fn reduce_index(&mut self, address: InstId, bases: &[InstId]) {
        let function = self.function;
        // A product is left to the integers, which share their steps.
        let is_arithmetic = |&id: &InstId| {
            matches!(function[id].op, Op::Binary(op, ..) if op != BinOp::Mul)
                && self.editor.contains(id)
        };
        let Some(id) = cost::narrow_index(function, address).filter(is_arithmetic) else { return };
        let Some((basis, stride, times)) = self.find_index_step(id, bases) else { return };
        if !self.commit_step(id, basis, 1, stride) {
            return;
        }
        let stride = stride.map(|stride| self.freezer.freeze(&mut self.editor, stride));
        let mut cursor = Cursor::before(&mut self.editor, id);
        let index = match (stride, times) {
            (None, _) => cursor.binary_with(BinOp::Add, basis.into(), times.into()),
            (Some(stride), _) => {
                let distance = cursor.binary_with(BinOp::Mul, stride, times.unsigned_abs().into());
                cursor.binary(
                    if times < 0 { BinOp::Sub } else { BinOp::Add },
                    basis.into(),
                    distance,
                )
            }
        };
        self.replace(id, index);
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
    fn commit_step(
        &mut self,
        id: InstId,
        basis: InstId,
        price: u32,
        stride: Option<Value>,
    ) -> bool {
        let kept = stride.into_iter().chain([basis.into()]);
        kept.clone().for_each(|value| self.savings.add_use(value));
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
        kept.for_each(|value| self.savings.remove_use(value));
        false
    }
}
