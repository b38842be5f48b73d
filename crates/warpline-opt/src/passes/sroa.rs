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
//! The slot is cut wherever an access begins or ends, and each *piece* becomes a variable in SSA
//! form. A `byval` parameter that is written is such a slot too, with its pieces loaded on entry.

mod pieces;
mod slots;
mod variables;

use smallvec::SmallVec;
use warpline_ir::{
    Access, Align, BinOp, CastOp, Cfg, ConstKind, Editor, Extension, FactsId, Function, InstId,
    Intrinsic, Op, Place, Type, Value,
};

use self::pieces::{Piece, Pieces};
use self::slots::{Position, Slots};
use self::variables::Variables;
use crate::rewrite::Cursor;
use crate::{Analyses, Remark, Tuning};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let slots = Slots::find(function)?;
    for access in slots.accesses() {
        let root = slots.root(access.position.slot);
        analyses.remark(root, Remark::Rewrote("this variable now lives in registers"));
    }
    let pieces = Pieces::cut(function, &slots);
    let mut editor = Editor::new(function);
    let initial = pieces.all().iter().map(|piece| initial_value(&mut editor, &slots, piece));
    let initial = initial.collect();
    let writes = slots.accesses().iter().filter(|access| access.is_write).flat_map(|access| {
        let block = function.block_of(access.id);
        pieces.within(access.position, access.size).map(move |piece| (piece, block))
    });
    let variables = Variables::new(&mut editor, analyses.dominators(), initial, writes);
    let mut promotion = Promotion { editor, slots: &slots, pieces: &pieces, variables };
    for &block in analyses.dominators().preorder() {
        promotion.variables.enter(block);
        function.insts_in(block).for_each(|id| promotion.rewrite(id, function[id].op));
        promotion.variables.leave(&mut promotion.editor, block);
    }
    promotion.editor.finish_clean()
}

fn initial_value(editor: &mut Editor, slots: &Slots, piece: &Piece) -> Value {
    let root = slots.root(piece.position.slot);
    let Op::Param(index) = editor[root].op else {
        return editor.add_constant(piece.ty, ConstKind::Undef);
    };
    let param = &editor.header.signature.params[index as usize];
    let align = param.align.or(param.byval.map(|ty| editor.types.align_of(ty))).unwrap_or_default();
    let offset = piece.position.offset;
    let mut cursor = Cursor::new(editor, Place::Start(Cfg::ENTRY), root);
    load(&mut cursor, root.into(), offset, align, piece.ty)
}

fn load(cursor: &mut Cursor, base: Value, offset: u32, align: Align, ty: Type) -> Value {
    let (ptr, access) =
        (cursor.offset(base, offset.into()), Access::plain(align.at(offset.into())));
    cursor.add(Op::Load { ptr, access, facts: FactsId::NONE }, ty)
}

struct Promotion<'a> {
    editor: Editor,
    slots: &'a Slots,
    pieces: &'a Pieces,
    variables: Variables<'a>,
}

impl Promotion<'_> {
    fn rewrite(&mut self, id: InstId, op: Op) {
        match op {
            Op::Load { ptr, .. } => {
                let Some(position) = self.slots.position(ptr) else { return };
                let value = self.read(id, position, self.editor[id].ty);
                self.editor.replace(id, value);
            }
            Op::Store { ptr, value, .. } => {
                let Some(position) = self.slots.position(ptr) else { return };
                self.write(id, position, self.editor.resolve(value));
                self.editor.remove(id);
            }
            Op::Intrinsic { intrinsic, args, facts } if intrinsic.is_bulk_memory() => {
                let &[to, from, length, _] = self.editor.list(args) else { return };
                if let Some(position) = self.slots.position(to).or(self.slots.position(from)) {
                    let length =
                        self.editor.small_int(length).expect("the slot would have escaped");
                    let range = self.pieces.within(position, length as u32);
                    let pieces = self.pieces.all()[range].iter();
                    let parts =
                        pieces.map(|piece| (piece.position.offset - position.offset, piece.ty));
                    let aligns = self.editor.facts(facts).aligns;
                    self.bulk(id, intrinsic, [to, from], aligns, &parts.collect::<Vec<_>>());
                }
            }
            _ => {}
        }
    }

    /// All parts are read before any is written, since the two ranges may overlap.
    fn bulk(
        &mut self,
        id: InstId,
        intrinsic: Intrinsic,
        [to, from]: [Value; 2],
        aligns: [Align; 2],
        parts: &[(u32, Type)],
    ) {
        let read = |&(offset, ty): &(u32, Type)| match self.slots.position(from) {
            _ if intrinsic == Intrinsic::Memset => {
                repeat(&mut Cursor::before(&mut self.editor, id), from, ty)
            }
            Some(position) => self.read(id, position.plus(offset), ty),
            None => load(&mut Cursor::before(&mut self.editor, id), from, offset, aligns[1], ty),
        };
        let values: Vec<_> = parts.iter().map(read).collect();
        for (&(offset, _), value) in parts.iter().zip(values) {
            if let Some(position) = self.slots.position(to) {
                self.write(id, position.plus(offset), value);
            } else if self.editor.constant(value) != Some(&ConstKind::Undef) {
                let mut cursor = Cursor::before(&mut self.editor, id);
                let (ptr, access) =
                    (cursor.offset(to, offset.into()), Access::plain(aligns[0].at(offset.into())));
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
                let is_cut = self.pieces.within(position, size * u32::from(count)).len() > 1;
                is_cut.then(|| offsets.map(|offset| (offset, lane.into())).collect())
            }
            _ => None,
        }
    }

    fn read(&mut self, at: InstId, position: Position, ty: Type) -> Value {
        if let Some(members) = self.members(position, ty) {
            let mut whole = self.editor.add_constant(ty, ConstKind::Poison);
            for (index, (offset, member)) in members.into_iter().enumerate() {
                let member = self.read(at, position.plus(offset), member);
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
            return whole;
        }
        let size = self.editor.types.store_size(ty) as u32;
        let (range, mut cursor) =
            (self.pieces.within(position, size), Cursor::before(&mut self.editor, at));
        let integer = Type::Int(8 * size as u16);
        if range.len() == 1 {
            return cursor.reinterpret(self.variables.get(range.start), ty);
        }
        let mut bits = cursor.editor.add_int(integer, 0);
        for index in range {
            let (piece, value) = (self.pieces.all()[index], self.variables.get(index));
            let part = cursor.reinterpret(value, Type::Int(8 * piece.size as u16));
            let part = cursor.resize(part, integer, Extension::Zero);
            let part = cursor.binary_with(
                BinOp::Shl,
                part,
                (8 * (piece.position.offset - position.offset)).into(),
            );
            bits = cursor.binary(BinOp::Or, bits, part);
        }
        cursor.reinterpret(bits, ty)
    }

    fn write(&mut self, at: InstId, position: Position, value: Value) {
        let ty = self.editor.type_of(value);
        if let Some(members) = self.members(position, ty) {
            for (index, (offset, member)) in members.into_iter().enumerate() {
                let op = match ty {
                    Type::Aggregate(_) => Op::ExtractValue { aggregate: value, leaf: index as u32 },
                    _ => Op::ExtractElement(value, self.editor.add_int(Type::I32, index as i128)),
                };
                let member = Cursor::before(&mut self.editor, at).add(op, member);
                self.write(at, position.plus(offset), member);
            }
            return;
        }
        let size = self.editor.types.store_size(ty) as u32;
        let mut cursor = Cursor::before(&mut self.editor, at);
        for index in self.pieces.within(position, size) {
            let (piece, mut part) = (self.pieces.all()[index], value);
            if piece.size != size {
                part = cursor.reinterpret(part, Type::Int(8 * size as u16));
                part = cursor.binary_with(
                    BinOp::LShr,
                    part,
                    (8 * (piece.position.offset - position.offset)).into(),
                );
                part = cursor.cast(CastOp::Trunc, part, Type::Int(8 * piece.size as u16));
            }
            self.variables.set(index, cursor.reinterpret(part, piece.ty));
        }
    }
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
