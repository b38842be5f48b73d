//! Scalar replacement of aggregates: keeps a stack slot in registers, if all its accesses are at
//! constant offsets.
//!
//! ```text
//! %s = alloca {i32, float}
//! store i32 %n, ptr %s          =>    use(%n)
//! %x = load i32, ptr %s
//! use(%x)
//! ```
//!
//! The slot is cut wherever an access begins or ends, and each *partition* becomes a variable in SSA
//! form. A `byval` parameter that is written is such a slot too, with its partitions loaded on entry.
//! A promoted slot loses its lifetime markers, so it may keep values that were undefined before. An
//! access outside the slot is undefined behaviour, which unrolling leaves behind guards; it goes.

mod allocas;
mod merges;
mod partitions;
mod variables;

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{
    Access, Align, BinOp, CastOp, Cfg, ConstKind, DomTree, Editor, Extension, FactsId, Function,
    InstId, IntPredicate, Intrinsic, Op, Place, Table, Type, Value,
};

use self::allocas::{Allocas, Position, is_bytes};
use self::partitions::{Partition, Partitions};
use self::variables::Variables;
use crate::analysis::Uses;
use crate::utils::Cursor;
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let allocas = Allocas::find(function, || cx.uses(), true)?;
    for root in allocas.promotable() {
        cx.remark(root, Remark::Rewrote("this variable now lives in registers"));
    }
    if allocas.merges().next().is_none() {
        return promote(function, cx.dominators(), &allocas);
    }
    let unfolded = merges::unfold(function, allocas.merges());
    let function = unfolded.as_ref().unwrap_or(function);
    let uses = LazyCell::new(|| Uses::new(function));
    let allocas = Allocas::find(function, || &*uses, false);
    let promoted = allocas.and_then(|it| promote(function, &DomTree::new(function.cfg()), &it));
    drop(uses);
    promoted.or(unfolded)
}

fn promote(function: &Function, dominators: &DomTree, allocas: &Allocas) -> Option<Function> {
    let partitions = Partitions::new(function, allocas);
    let mut editor = Editor::new(function);
    let initial =
        partitions.all().iter().map(|partition| initial_value(&mut editor, allocas, partition));
    let initial = initial.collect();
    let writes = allocas.slices().iter().filter(|access| access.is_write).flat_map(|access| {
        let block = function.block_of(access.id);
        partitions.within(access.position, access.size).map(move |partition| (partition, block))
    });
    let variables = Variables::new(function, &mut editor, dominators, initial, writes);
    let replacements = function.insts().map(|(id, _)| id.into()).collect();
    let partitions = &partitions;
    let leaves = FxHashMap::default();
    let mut promotion =
        Promotion { function, editor, allocas, partitions, variables, replacements, leaves };
    for &block in dominators.preorder() {
        promotion.variables.enter(block);
        function.insts_in(block).for_each(|id| promotion.rewrite(id, function[id].op));
        promotion.variables.leave(&mut promotion.editor, block);
    }
    let Promotion { mut editor, replacements, .. } = promotion;
    editor.map_operands(|operand| replacement(&replacements, operand));
    editor.finish_clean()
}

fn replacement(replacements: &Table<InstId, Value>, value: Value) -> Value {
    value.as_inst().and_then(|id| replacements.get(id)).copied().unwrap_or(value)
}

pub(crate) fn leftovers(result: &Function) -> Vec<(InstId, Remark)> {
    let reason = "this stays in local memory: an index into it varies, or its address escapes";
    let allocas = result.insts().filter(|(_, inst)| matches!(inst.op, Op::Alloca { .. }));
    allocas.map(|(id, _)| (id, Remark::Declined(reason))).collect()
}

fn initial_value(editor: &mut Editor, allocas: &Allocas, partition: &Partition) -> Value {
    let root = allocas.root(partition.position.alloca);
    let Op::Param(index) = editor[root].op else {
        return editor.add_constant(partition.ty, ConstKind::Undef);
    };
    let param = &editor.header.signature.params[index as usize];
    let align = param.align.or(param.byval.map(|ty| editor.types.align_of(ty))).unwrap_or_default();
    let offset = partition.position.offset;
    let mut cursor = Cursor::new(editor, Place::Start(Cfg::ENTRY), root);
    load(&mut cursor, root.into(), offset, align, partition.ty)
}

fn load(cursor: &mut Cursor, base: Value, offset: u32, align: Align, ty: Type) -> Value {
    let ptr = cursor.offset(base, offset.into());
    let access = Access::plain(align.at(offset.into()));
    cursor.add(Op::Load { ptr, access, facts: FactsId::NONE }, ty)
}

struct Promotion<'a> {
    function: &'a Function,
    editor: Editor<'a>,
    allocas: &'a Allocas,
    partitions: &'a Partitions,
    variables: Variables<'a>,
    /// What stands for each instruction. Its users learn of that at the end.
    replacements: Table<InstId, Value>,
    /// What each aggregate that was read is made of. Most are only copied to another slot.
    leaves: FxHashMap<Value, Vec<Value>>,
}

impl Promotion<'_> {
    fn rewrite(&mut self, id: InstId, op: Op) {
        match op {
            Op::Load { ptr, .. } if self.allocas.is_out_of_bounds(ptr) => {
                let poison = self.editor.add_constant(self.editor[id].ty, ConstKind::Poison);
                self.replace(id, poison);
            }
            Op::Store { ptr, .. } if self.allocas.is_out_of_bounds(ptr) => self.editor.remove(id),
            Op::ICmp(predicate, a, b)
                if let Some(are_equal) = self.allocas.are_equal(self.function, a, b)
                    && matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) =>
            {
                let holds = are_equal == (predicate == IntPredicate::Eq);
                let holds = self.editor.add_int(Type::I1, holds.into());
                self.replace(id, holds);
            }
            Op::Load { ptr, access, .. } if self.allocas.position(id.into()).is_some() => {
                let size = self.editor.types.store_size(self.editor[id].ty);
                self.bulk(id, Intrinsic::Memcpy, [id.into(), ptr], [access.align; 2], size as u32);
            }
            Op::Store { ptr, value, access, .. } if self.allocas.position(value).is_some() => {
                let size = self.editor.types.store_size(self.editor.type_of(value));
                self.bulk(id, Intrinsic::Memcpy, [ptr, value], [access.align; 2], size as u32);
            }
            Op::Load { ptr, .. } => {
                self.replace_read(id, ptr);
            }
            Op::Cast(CastOp::Bitcast, bytes) if is_bytes(self.function.type_of(bytes)) => {
                self.replace_read(id, bytes);
            }
            Op::Store { ptr, value, .. } => {
                let Some(position) = self.allocas.position(ptr) else { return };
                self.write(id, position, replacement(&self.replacements, value));
                self.editor.remove(id);
            }
            Op::Intrinsic { intrinsic, args, facts } if intrinsic.is_bulk_memory() => {
                let &[to, from, length, _] = self.function.list(args) else { return };
                if let Some(size) = self.editor.small_int(length) {
                    self.bulk(
                        id,
                        intrinsic,
                        [to, from],
                        self.editor.facts(facts).aligns,
                        size as u32,
                    );
                }
            }
            _ if let Some((marker, slot)) = self.function.lifetime_marker(op)
                && let Some(start) = self.allocas.position(slot.into()) =>
            {
                if marker == Intrinsic::LifetimeStart && self.function.cfg().has_cycle() {
                    self.forget(start);
                }
                self.editor.remove(id);
            }
            _ => {}
        }
    }

    /// Keeps what one iteration left in a slot from being carried into the next. This needs no phi,
    /// for any value may stand for `undef`.
    fn forget(&mut self, slot: Position) {
        for index in self.partitions.within(slot, u32::MAX) {
            let undef = self.editor.add_constant(self.partitions.all()[index].ty, ConstKind::Undef);
            self.variables.set(index, undef);
        }
    }

    fn replace(&mut self, id: InstId, value: Value) {
        self.replacements[id] = replacement(&self.replacements, value);
        self.editor.remove(id);
    }

    fn replace_read(&mut self, id: InstId, source: Value) {
        if let Some(position) = self.allocas.position(source) {
            let value = self.read(id, position, self.editor[id].ty);
            self.replace(id, value);
        }
    }

    /// All parts are read before any is written, since the two ranges may overlap.
    fn bulk(
        &mut self,
        id: InstId,
        intrinsic: Intrinsic,
        [to, from]: [Value; 2],
        aligns: [Align; 2],
        size: u32,
    ) {
        let Some(start) = self.allocas.position(to).or(self.allocas.position(from)) else { return };
        let partitions = self.partitions.all()[self.partitions.within(start, size)].iter();
        let parts: Vec<_> =
            partitions.map(|it| (it.position.offset - start.offset, it.ty)).collect();
        let read = |&(offset, ty): &(u32, Type)| match self.allocas.position(from) {
            _ if intrinsic == Intrinsic::Memset => {
                let byte = replacement(&self.replacements, from);
                repeat(&mut Cursor::before(&mut self.editor, id), byte, ty)
            }
            Some(position) => self.read(id, position.plus(offset), ty),
            None => load(&mut Cursor::before(&mut self.editor, id), from, offset, aligns[1], ty),
        };
        let values: Vec<_> = parts.iter().map(read).collect();
        for (&(offset, _), value) in parts.iter().zip(values) {
            if let Some(position) = self.allocas.position(to) {
                self.write(id, position.plus(offset), value);
            } else if self.editor.constant(value) != Some(&ConstKind::Undef) {
                let value = without_casts_to_bytes(&self.editor, value);
                let mut cursor = Cursor::before(&mut self.editor, id);
                let ptr = cursor.offset(to, offset.into());
                let access = Access::plain(aligns[0].at(offset.into()));
                cursor.add(Op::Store { ptr, value, access, facts: FactsId::NONE }, Type::Void);
            }
        }
        self.editor.remove(id);
    }

    /// The members of a value that are better handled one by one, so that poison in one stays there.
    fn members(&mut self, position: Position, ty: Type) -> Option<SmallVec<[(u32, Type); 8]>> {
        let types = &self.editor.types;
        match ty {
            Type::Aggregate(_) => {
                Some(types.leaves(ty).iter().map(|leaf| (leaf.offset as u32, leaf.ty)).collect())
            }
            Type::Vector(lane, count) => {
                let size = types.bits_of(lane.into()) / 8;
                let offsets = (0..count.into()).map(|index: u32| index * size);
                let is_cut = self.partitions.within(position, size * u32::from(count)).len() > 1;
                is_cut.then(|| offsets.map(|offset| (offset, lane.into())).collect())
            }
            _ => None,
        }
    }

    fn read(&mut self, at: InstId, position: Position, ty: Type) -> Value {
        if let Some(members) = self.members(position, ty) {
            let mut whole = self.editor.add_constant(ty, ConstKind::Poison);
            let read = |(offset, member)| self.read(at, position.plus(offset), member);
            let members: Vec<_> = members.into_iter().map(read).collect();
            for (index, &member) in members.iter().enumerate() {
                let op = match ty {
                    Type::Aggregate(_) => {
                        Op::InsertValue { aggregate: whole, member, leaf: index as u32 }
                    }
                    _ => Op::InsertElement(
                        whole,
                        member,
                        self.editor.add_int(Type::I32, index as i128),
                    ),
                };
                whole = Cursor::before(&mut self.editor, at).add(op, ty);
            }
            if let Type::Aggregate(_) = ty {
                self.leaves.insert(whole, members);
            }
            return whole;
        }
        let size = self.editor.types.store_size(ty) as u32;
        let range = self.partitions.within(position, size);
        let mut cursor = Cursor::before(&mut self.editor, at);
        let integer = Type::Int(8 * size as u16);
        if range.len() == 1 {
            let value = without_casts_to_bytes(cursor.editor, self.variables.get(range.start));
            let value = as_loaded_pointer(cursor.editor, value, ty).unwrap_or(value);
            return cursor.reinterpret(value, ty);
        }
        let mut bits = cursor.editor.add_int(integer, 0);
        for index in range {
            let partition = self.partitions.all()[index];
            let value = self.variables.get(index);
            let part = cursor.reinterpret(value, Type::Int(8 * partition.size as u16));
            let part = cursor.resize(part, integer, Extension::Zero);
            let part = cursor.binary_with(
                BinOp::Shl,
                part,
                (8 * (partition.position.offset - position.offset)).into(),
            );
            bits = cursor.binary(BinOp::Or, bits, part);
        }
        cursor.reinterpret(bits, ty)
    }

    /// A leaf of an aggregate, or a lane of a vector.
    fn extract(&mut self, at: InstId, whole: Value, index: usize, ty: Type) -> Value {
        let op = match self.editor.type_of(whole) {
            _ if let Some(leaves) = self.leaves.get(&whole) => return leaves[index],
            Type::Aggregate(_) => Op::ExtractValue { aggregate: whole, leaf: index as u32 },
            _ => Op::ExtractElement(whole, self.editor.add_int(Type::I32, index as i128)),
        };
        Cursor::before(&mut self.editor, at).add(op, ty)
    }

    fn write(&mut self, at: InstId, position: Position, value: Value) {
        let ty = self.editor.type_of(value);
        if let Some(members) = self.members(position, ty) {
            for (index, (offset, member)) in members.into_iter().enumerate() {
                let member = self.extract(at, value, index, member);
                self.write(at, position.plus(offset), member);
            }
            return;
        }
        let size = self.editor.types.store_size(ty) as u32;
        let mut cursor = Cursor::before(&mut self.editor, at);
        for index in self.partitions.within(position, size) {
            let partition = self.partitions.all()[index];
            let mut part = value;
            if partition.size != size {
                part = cursor.reinterpret(part, Type::Int(8 * size as u16));
                part = cursor.binary_with(
                    BinOp::LShr,
                    part,
                    (8 * (partition.position.offset - position.offset)).into(),
                );
                part = cursor.cast(CastOp::Trunc, part, Type::Int(8 * partition.size as u16));
            }
            if cursor.editor.type_of(part) != partition.ty {
                part = without_casts_to_bytes(cursor.editor, part);
            }
            self.variables.set(index, cursor.reinterpret(part, partition.ty));
        }
    }
}

/// The number or the pointer that a vector of bytes was made from; any other value as it is.
fn without_casts_to_bytes(editor: &Editor, value: Value) -> Value {
    let scalar = match editor.op_of(value) {
        Some(Op::Cast(CastOp::Bitcast, source)) if is_bytes(editor.type_of(value)) => source,
        _ => return value,
    };
    let size = |value| editor.types.bits_of(editor.type_of(value));
    match editor.op_of(scalar) {
        Some(Op::Cast(CastOp::PtrToInt, pointer)) if size(pointer) == size(scalar) => pointer,
        _ => scalar,
    }
}

/// Loads `bytes` once more as a pointer, which unlike a cast shows where it comes from.
fn as_loaded_pointer(editor: &mut Editor, bytes: Value, ty: Type) -> Option<Value> {
    let load = bytes.as_inst().filter(|&id| ty.space().is_some() && is_bytes(editor[id].ty))?;
    let op = editor[load].op;
    matches!(op, Op::Load { access, .. } if access.is_plain())
        .then(|| Cursor::new(editor, Place::After(load), load).add(op, ty))
}

/// The value of type `ty` whose bytes are all `byte`.
fn repeat(cursor: &mut Cursor, byte: Value, ty: Type) -> Value {
    if cursor.editor.small_int(byte) == Some(0) {
        return cursor.editor.add_zero(ty);
    }
    let size = cursor.editor.types.store_size(ty) as u16;
    let mut bits = cursor.resize(byte, Type::Int(8 * size), Extension::Zero);
    for filled in (0..size.next_power_of_two().ilog2()).map(|doublings| 8 << doublings) {
        let shifted = cursor.binary_with(BinOp::Shl, bits, filled);
        bits = cursor.binary(BinOp::Or, bits, shifted);
    }
    cursor.reinterpret(bits, ty)
}
