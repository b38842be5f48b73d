//! Finds the stack slots whose addresses go nowhere but to accesses at known offsets.

use warpline_ir::{CastOp, Function, InstId, Op, Table, Type, Value};

use crate::utils::BulkAccess;

/// A larger access would take too many registers.
const MAX_ACCESS_BYTES: u64 = 1024;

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
    has_markers: bool,
    escapes: bool,
}

pub(super) struct Allocas {
    allocas: Vec<Alloca>,
    positions: Table<InstId, Option<Position>>,
    /// In program order; of a copy, the destination comes first.
    slices: Vec<Slice>,
}

impl Allocas {
    /// `None` if there is nothing to promote.
    pub(super) fn find(function: &Function) -> Option<Allocas> {
        let may_be_alloca = |op: &Op| matches!(op, Op::Alloca { .. } | Op::Param(_));
        let ops = function.insts().map(|(_, inst)| &inst.op);
        ops.filter(|op| may_be_alloca(op)).find_map(|&op| allocated_size(function, op))?;
        let mut found = Allocas {
            allocas: Vec::new(),
            positions: function.inst_table(None),
            slices: Vec::new(),
        };
        for (id, inst) in function.insts() {
            if may_be_alloca(&inst.op)
                || function.any_operand(inst.op, |it| found.position(it).is_some())
            {
                found.visit(function, id, inst.op);
            }
        }
        for (_, inputs) in function.blocks().flat_map(|block| function.phis(block)) {
            inputs.iter().for_each(|&input| found.escape(input));
        }
        for alloca in &mut found.allocas {
            // It is read in place more cheaply.
            alloca.escapes |=
                !alloca.is_written && matches!(function[alloca.root].op, Op::Param(_));
        }
        found.slices.retain(|access| !found.allocas[access.position.alloca as usize].escapes);
        let frees_markers = found.allocas.iter().any(|it| it.has_markers && !it.escapes);
        (frees_markers || !found.slices.is_empty()).then_some(found)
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

    fn visit(&mut self, function: &Function, id: InstId, op: Op) {
        if let Some(size) = allocated_size(function, op) {
            self.positions[id] = Some(Position { alloca: self.allocas.len() as u32, offset: 0 });
            return self.allocas.push(Alloca {
                root: id,
                size,
                is_written: false,
                has_markers: false,
                escapes: false,
            });
        }
        match op {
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
                if let Some(position) = self.position(slot.into()) {
                    self.allocas[position.alloca as usize].has_markers = true;
                }
            }
            _ => function.for_each_operand(op, |operand| self.escape(operand)),
        }
    }

    fn typed(&mut self, function: &Function, id: InstId, pointer: Value, ty: Type, is_write: bool) {
        let types = &function.types;
        if self.position(pointer).is_some() {
            self.access(id, pointer, types.store_size(ty), Some(ty), is_write);
        }
        // Lanes that share a byte have no offsets of their own.
        let shares_bytes =
            |ty: Type| ty.lane_count().is_some() && !types.bits_of(ty.scalar()).is_multiple_of(8);
        if self.position(pointer).is_some()
            && types.leaves(ty).iter().any(|leaf| shares_bytes(leaf.ty))
        {
            self.escape(pointer);
        }
    }

    fn access(&mut self, id: InstId, pointer: Value, size: u64, ty: Option<Type>, is_write: bool) {
        let Some(position) = self.position(pointer) else { return };
        let alloca = &mut self.allocas[position.alloca as usize];
        alloca.is_written |= is_write;
        alloca.escapes |=
            size > MAX_ACCESS_BYTES || u64::from(position.offset) + size > alloca.size;
        self.slices.push(Slice { id, position, size: size as u32, ty, is_write });
    }
}

#[inline(always)]
fn allocated_size(function: &Function, op: Op) -> Option<u64> {
    let size = match op {
        Op::Alloca { size, count, .. } => {
            u64::try_from(function.int(count)?.unsigned()).ok()?.checked_mul(size.into())?
        }
        Op::Param(index) => {
            function.types.size_of(function.header.signature.params[index as usize].byval?)
        }
        _ => return None,
    };
    i32::try_from(size).is_ok().then_some(size)
}
