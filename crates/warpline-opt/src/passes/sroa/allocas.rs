//! Finds the stack slots whose addresses go nowhere but to accesses at known offsets.
//!
//! A promoted copy leaves a load and stores of a vector of bytes, which may meet other slots after
//! inlining. Such a value counts as a slot itself, and those accesses as copies. So the fields of a
//! struct, and its pointers above all, come through any number of callees that pass it on.

use warpline_ir::{
    CastOp, ConstKind, FactsId, Function, Inst, InstId, IntPredicate, Lane, Op, Table, Type, Value,
};

use super::merges::Merge;
use crate::analysis::{Uses, extent};
use crate::utils::BulkAccess;

/// A larger access would take too many registers.
pub(super) const MAX_ACCESS_BYTES: u64 = 1024;
/// Of a fill or a copy, most of which is often dead.
const MAX_BULK_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) alloca: u32,
    pub(super) offset: u32,
}

impl Position {
    pub(super) fn plus(self, bytes: u32) -> Position {
        Position { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

pub(super) struct Slice {
    pub(super) id: InstId,
    pub(super) position: Position,
    pub(super) size: u32,
    /// `None` for `memcpy` and its kin.
    pub(super) ty: Option<Type>,
    pub(super) is_write: bool,
}

struct Alloca {
    root: InstId,
    size: u64,
    is_written: bool,
    /// It has users that promotion removes, besides its slices.
    has_other_users: bool,
    is_merged: bool,
    /// It is a loaded vector of bytes.
    is_value: bool,
    escapes: bool,
}

pub(super) struct Allocas {
    allocas: Vec<Alloca>,
    positions: Table<InstId, Option<Position>>,
    /// In program order; of a copy, the destination comes first.
    slices: Vec<Slice>,
    /// The choices among pointers, each with a slot that it may choose.
    merges: Vec<(u32, Merge)>,
}

impl Allocas {
    /// `None` if there is nothing to promote.
    pub(super) fn find<'a>(
        function: &Function,
        uses: impl Fn() -> &'a Uses,
        follows_merges: bool,
    ) -> Option<Allocas> {
        let size_of = |id: InstId, inst: &Inst| match inst.op {
            Op::Alloca { .. } | Op::Param(_) => allocated_size(function, inst.op),
            Op::Load { .. } if is_bytes(inst.ty) => copied_size(function, uses(), id),
            _ => None,
        };
        function.insts().find_map(|(id, inst)| size_of(id, inst))?;
        let mut found = Allocas {
            allocas: Vec::new(),
            positions: function.inst_table(None),
            slices: Vec::new(),
            merges: Vec::new(),
        };
        let mut choices = Vec::new();
        for (id, inst) in function.insts() {
            if let Op::Select(..) | Op::Phi(_) = inst.op {
                choices.extend(inst.ty.scalar().space().map(|_| id));
            } else if let Some(size) = size_of(id, inst) {
                found.add(id, inst.op, size);
            } else if function.any_operand(inst.op, |it| found.position(it).is_some()) {
                found.visit(function, id, inst.op);
            }
        }
        for id in choices {
            function.for_each_operand(function[id].op, |input| {
                let Some(Position { alloca, .. }) = found.position(input) else { return };
                let merge = follows_merges.then(|| Merge::new(function, uses(), id));
                let Some(merge) = merge.flatten() else { return found.escape(input) };
                found.allocas[alloca as usize].is_merged = true;
                found.merges.push((alloca, merge));
            });
        }
        for alloca in &mut found.allocas {
            // It is read in place more cheaply.
            alloca.escapes |= !alloca.is_written
                && !alloca.is_merged
                && matches!(function[alloca.root].op, Op::Param(_));
        }
        found.leave_plain_copies(function);
        found.slices.retain(|access| !found.allocas[access.position.alloca as usize].escapes);
        found.merges.retain(|&(alloca, _)| !found.allocas[alloca as usize].escapes);
        let frees_others = found.allocas.iter().any(|it| it.has_other_users && !it.escapes);
        (frees_others || !found.slices.is_empty() || !found.merges.is_empty()).then_some(found)
    }

    /// Bytes that go from memory to memory, and to no slot that is promoted, are best as they are.
    fn leave_plain_copies(&mut self, function: &Function) {
        if !self.allocas.iter().any(|it| it.is_value) {
            return;
        }
        let mut is_stored = vec![false; self.allocas.len()];
        let mut meets_slot = is_stored.clone();
        for slices in self.slices.chunk_by(|a, b| a.id == b.id) {
            let indices = slices.iter().map(|slice| slice.position.alloca as usize);
            let is_slot =
                |index: usize| !self.allocas[index].is_value && !self.allocas[index].escapes;
            for index in indices.clone() {
                is_stored[index] |= matches!(function[slices[0].id].op, Op::Store { .. });
                meets_slot[index] |= indices.clone().any(is_slot);
            }
        }
        for (index, alloca) in self.allocas.iter_mut().enumerate() {
            alloca.escapes |= alloca.is_value && is_stored[index] && !meets_slot[index];
        }
    }

    pub(super) fn promotable(&self) -> impl Iterator<Item = InstId> {
        self.allocas.iter().filter(|it| !it.escapes && !it.is_value).map(|it| it.root)
    }

    pub(super) fn merges(&self) -> impl Iterator<Item = &Merge> + Clone {
        self.merges.iter().map(|(_, merge)| merge)
    }

    /// Whether it points before or after a slot that can be promoted.
    pub(super) fn is_out_of_bounds(&self, pointer: Value) -> bool {
        self.position(pointer)
            .is_some_and(|it| u64::from(it.offset) >= self.allocas[it.alloca as usize].size)
    }

    /// For two pointers into one slot, or one and null.
    pub(super) fn are_equal(&self, function: &Function, a: Value, b: Value) -> Option<bool> {
        let first = self.position(a)?;
        match self.position(b) {
            Some(second) => (first.alloca == second.alloca).then_some(first == second),
            None => (function.type_of(b) == Type::PTR
                && function.constant(b) == Some(&ConstKind::Bits(0))
                && !self.is_out_of_bounds(a))
            .then_some(false),
        }
    }

    fn note_other_user(&mut self, pointer: Value) {
        if let Some(position) = self.position(pointer) {
            self.allocas[position.alloca as usize].has_other_users = true;
        }
    }

    pub(super) fn root(&self, alloca: u32) -> InstId {
        self.allocas[alloca as usize].root
    }

    pub(super) fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// Where a pointer points, if that is into a slot that can be promoted.
    pub(super) fn position(&self, pointer: Value) -> Option<Position> {
        self.positions[pointer.as_inst()?]
            .filter(|position| !self.allocas[position.alloca as usize].escapes)
    }

    fn escape(&mut self, pointer: Value) {
        if let Some(position) = self.position(pointer) {
            self.allocas[position.alloca as usize].escapes = true;
        }
    }

    fn add(&mut self, root: InstId, op: Op, size: u64) {
        self.positions[root] = Some(Position { alloca: self.allocas.len() as u32, offset: 0 });
        self.allocas.push(Alloca {
            root,
            size,
            is_written: false,
            has_other_users: false,
            is_merged: false,
            is_value: matches!(op, Op::Load { .. }),
            escapes: false,
        });
        if let Op::Load { ptr, .. } = op {
            self.access(root, root.into(), size, None, true);
            self.access(root, ptr, size, None, false);
        }
    }

    fn visit(&mut self, function: &Function, id: InstId, op: Op) {
        let is_value = |value| is_bytes(function.type_of(value)) && self.position(value).is_some();
        match op {
            Op::Store { ptr, value, .. } if is_value(value) => {
                let size = function.types.store_size(function.type_of(value));
                self.access(id, ptr, size, None, true);
                self.access(id, value, size, None, false);
            }
            Op::Cast(_, value) if is_value(value) => {
                self.typed(function, id, value, function[id].ty, false)
            }
            Op::Gep { base, index, scale }
                if let Some(bytes) = function.constant_offset(index, scale) =>
            {
                self.positions[id] =
                    self.position(base).map(|position| position.plus(bytes as u32));
            }
            Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, pointer)
                if function[id].ty.space().is_some() =>
            {
                self.positions[id] = self.position(pointer);
            }
            Op::Load { ptr, access, .. } if access.is_plain() => {
                self.typed(function, id, ptr, function[id].ty, false)
            }
            Op::Store { ptr, value, access, .. } if access.is_plain() => {
                self.escape(value);
                self.typed(function, id, ptr, function.type_of(value), true);
            }
            _ if let Some(BulkAccess { to, from, size }) = BulkAccess::of(function, op) => {
                self.access(id, to, size, None, true);
                if let Some(from) = from {
                    self.access(id, from, size, None, false);
                }
            }
            _ if let Some((_, slot)) = function.lifetime_marker(op) => {
                self.note_other_user(slot.into())
            }
            Op::ICmp(IntPredicate::Eq | IntPredicate::Ne, a, b)
                if self.are_equal(function, a, b).is_some() =>
            {
                self.note_other_user(a);
            }
            _ => function.for_each_operand(op, |operand| self.escape(operand)),
        }
    }

    fn typed(&mut self, function: &Function, id: InstId, pointer: Value, ty: Type, is_write: bool) {
        if self.position(pointer).is_none() || self.is_out_of_bounds(pointer) {
            return self.note_other_user(pointer);
        }
        let types = &function.types;
        self.access(id, pointer, types.store_size(ty), Some(ty), is_write);
        // Lanes that share a byte have no offsets of their own.
        if types.vector_leaves(ty).any(|it| !types.bits_of(it.ty.scalar()).is_multiple_of(8)) {
            self.escape(pointer);
        }
    }

    fn access(&mut self, id: InstId, pointer: Value, size: u64, ty: Option<Type>, is_write: bool) {
        let Some(position) = self.position(pointer) else { return };
        let alloca = &mut self.allocas[position.alloca as usize];
        alloca.is_written |= is_write;
        let max_size = if ty.is_some() { MAX_ACCESS_BYTES } else { MAX_BULK_BYTES };
        alloca.escapes |= size > max_size || u64::from(position.offset) + size > alloca.size;
        self.slices.push(Slice { id, position, size: size as u32, ty, is_write });
    }
}

#[inline]
fn allocated_size(function: &Function, op: Op) -> Option<u64> {
    if let Op::Param(index) = op {
        function.header.signature.params[index as usize].byval?;
    }
    extent(function, op).map(|(size, _)| size).filter(|&size| i32::try_from(size).is_ok())
}

/// The size of a load of bytes, if they are only stored, or taken as a whole for a number.
fn copied_size(function: &Function, uses: &Uses, load: InstId) -> Option<u64> {
    let Op::Load { access, facts: FactsId::NONE, .. } = function[load].op else { return None };
    let takes_bytes = |&user: &InstId| match function[user].op {
        Op::Store { access, .. } => access.is_plain(),
        Op::Cast(CastOp::Bitcast, _) => function[user].ty.lane_count().is_none(),
        _ => false,
    };
    let size = function.types.store_size(function[load].ty);
    (access.is_plain() && size <= MAX_ACCESS_BYTES && uses.users(load).iter().all(takes_bytes))
        .then_some(size)
}

#[inline]
pub(super) fn is_bytes(ty: Type) -> bool {
    matches!(ty, Type::Vector(Lane::Int(8), _))
}
