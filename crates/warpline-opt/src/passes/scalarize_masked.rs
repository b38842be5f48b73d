//! Expands the masked loads and stores of vectors into a guarded access for each lane.
//!
//! ```text
//! v = masked.load(p, mask, other)    =>    v = other
//!                                          if mask[0] { v[0] = p[0] }
//!                                          if mask[1] { v[1] = p[1] }
//! ```
//!
//! A lane that is off must not be touched, for its address may be invalid.

use warpline_ir::{
    Access, Align, Callee, Editor, FactsId, Function, Inst, InstId, Lane, Op, Place, Target, Type,
    Value,
};

use crate::Context;
use crate::utils::Cursor;

/// Where the lanes are in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    /// One after another: `load` and `store`.
    Consecutive,
    /// Each at a pointer of its own: `gather` and `scatter`.
    Scattered,
    /// With no room for those that are off: `expandload` and `compressstore`.
    Packed,
}

struct MaskedAccess {
    addressing: Addressing,
    is_store: bool,
    pointer: Value,
    align: Align,
    mask: Value,
    /// What is stored, or what a load gives in the lanes that are off.
    vector: Value,
}

/// A call of the wrong types is left for the emitter to refuse.
pub(crate) fn run(function: &Function, _: &dyn Context) -> Option<Function> {
    function.callees.iter().find_map(|(_, callee)| kind_of(callee))?;
    let mut editor = Editor::new(function);
    // The last first, so that no instruction is moved to a new block twice.
    for (id, _) in function.insts().rev() {
        if let Some(access) = MaskedAccess::of(function, id) {
            access.expand(&mut editor, id);
        }
    }
    editor.finish()
}

/// The addressing, and whether it stores.
fn kind_of(callee: &Callee) -> Option<(Addressing, bool)> {
    let Target::Intrinsic(name) = &callee.target else { return None };
    match name.as_bytes().strip_prefix(b"llvm.masked.")?.split(|&byte| byte == b'.').next()? {
        b"load" => Some((Addressing::Consecutive, false)),
        b"store" => Some((Addressing::Consecutive, true)),
        b"gather" => Some((Addressing::Scattered, false)),
        b"scatter" => Some((Addressing::Scattered, true)),
        b"expandload" => Some((Addressing::Packed, false)),
        b"compressstore" => Some((Addressing::Packed, true)),
        _ => None,
    }
}

impl MaskedAccess {
    fn of(function: &Function, id: InstId) -> Option<MaskedAccess> {
        let Op::Call { callee, args, .. } = function[id].op else { return None };
        let callee = &function.callees[callee];
        let types = &function.types;
        let (addressing, is_store) = kind_of(callee)?;
        let (vector, rest) = match (is_store, function.list(args)) {
            (true, &[vector, ref rest @ ..]) | (false, &[ref rest @ .., vector]) => (vector, rest),
            _ => return None,
        };
        let ty = function.type_of(vector);
        let (pointer, align, mask) = match *rest {
            [pointer, mask] => {
                (pointer, callee.signature.params.get(usize::from(is_store))?.align, mask)
            }
            // Before LLVM 22 the alignment was an argument.
            [pointer, align, mask] => {
                (pointer, Align::new(function.small_int(align)? as u64), mask)
            }
            _ => return None,
        };
        let pointers = function.type_of(pointer);
        let is_well_typed = function.type_of(mask) == Type::Vector(Lane::Int(1), ty.lane_count()?)
            && function[id].ty == if is_store { Type::Void } else { ty }
            && pointers.scalar().space().is_some()
            && pointers.lane_count()
                == ty.lane_count().filter(|_| addressing == Addressing::Scattered)
            && u64::from(types.bits_of(ty.scalar())) == 8 * types.size_of(ty.scalar());
        let align = align.unwrap_or(Align::ONE);
        is_well_typed.then_some(MaskedAccess { addressing, is_store, pointer, align, mask, vector })
    }

    fn expand(&self, editor: &mut Editor, call: InstId) {
        let origin = editor[call].origin;
        let terminator = |op| Inst::new(op, Type::Void, origin);
        let mut block = editor.block_of(call);
        let tail = editor.split_block(call);
        // What is loaded so far, and where the next packed lane is.
        let mut state = [self.vector, self.pointer];
        for lane in 0..editor.type_of(self.vector).lane_count().unwrap_or(0) {
            let guarded = editor.add_block(block);
            let join = editor.add_block(block);
            let index = editor.add_int(Type::I32, lane.into());
            let mut cursor = Cursor::new(editor, Place::End(block), call);
            let is_on = cursor.add(Op::ExtractElement(self.mask, index), Type::I1);
            cursor.move_to(Place::End(guarded));
            let changed = self.access_lane(&mut cursor, lane, state);
            editor.terminate(block, terminator(Op::Branch(FactsId::NONE, is_on)), &[guarded, join]);
            editor.terminate(guarded, terminator(Op::JUMP), &[join]);
            for (value, changed) in state.iter_mut().zip(changed).filter(|(old, new)| **old != *new)
            {
                let phi = editor.add_phi(join, *value, origin);
                editor.set_incoming(phi, guarded, changed);
                *value = phi.into();
            }
            block = join;
        }
        editor.terminate(block, terminator(Op::JUMP), &[tail]);
        if self.is_store { editor.remove(call) } else { editor.replace(call, state[0]) }
    }

    fn access_lane(
        &self,
        cursor: &mut Cursor,
        lane: u16,
        [mut vector, mut pointer]: [Value; 2],
    ) -> [Value; 2] {
        let ty = cursor.editor.type_of(vector);
        let size = cursor.editor.types.size_of(ty.scalar());
        let index = cursor.editor.add_int(Type::I32, lane.into());
        let (ptr, align) = match self.addressing {
            Addressing::Consecutive => {
                (cursor.gep(pointer, index, size as u32), self.align.at(size * u64::from(lane)))
            }
            Addressing::Scattered => {
                let pointer_type = cursor.editor.type_of(pointer).scalar();
                (cursor.add(Op::ExtractElement(pointer, index), pointer_type), self.align)
            }
            Addressing::Packed => (pointer, self.align.at(size)),
        };
        let access = Access::plain(align);
        let facts = FactsId::NONE;
        if self.is_store {
            let value = cursor.add(Op::ExtractElement(vector, index), ty.scalar());
            cursor.add(Op::Store { ptr, value, access, facts }, Type::Void);
        } else {
            let value = cursor.add(Op::Load { ptr, access, facts }, ty.scalar());
            vector = cursor.add(Op::InsertElement(vector, value, index), ty);
        }
        if self.addressing == Addressing::Packed {
            let one = cursor.editor.add_int(Type::I32, 1);
            pointer = cursor.gep(pointer, one, size as u32);
        }
        [vector, pointer]
    }
}
