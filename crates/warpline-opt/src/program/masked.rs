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
    Access, Align, BlockId, Callee, Editor, FactsId, Function, Inst, InstId, Lane, Op, Origin,
    Place, Target, Type, Value,
};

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
pub fn expand_masked_accesses(function: &Function) -> Option<Function> {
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
        let (callee, types) = (&function.callees[callee], &function.types);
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
        let (ty, pointer_type) =
            (editor.type_of(self.vector), editor.type_of(self.pointer).scalar());
        let size = editor.types.size_of(ty.scalar());
        let (origin, head) = (editor[call].origin, editor.block_of(call));
        let tail = editor.split_block(call);
        let mut at = Cursor { editor, block: head, origin };
        let (mut vector, mut next) = (self.vector, self.pointer);
        for lane in 0..ty.lane_count().unwrap_or(0) {
            let index = at.editor.add_int(Type::I32, lane.into());
            let is_on = at.push(Op::ExtractElement(self.mask, index), Type::I1);
            let before = at.block;
            let [inside, after] =
                [(); 2].map(|()| at.editor.add_block(at.editor[head].label, Some(head)));
            at.leave(Op::Branch(is_on), &[inside, after]);

            let step = |base, index| Op::Gep { base, index, scale: size as u32 };
            let (ptr, align) = match self.addressing {
                Addressing::Consecutive => (
                    at.push(step(next, index), pointer_type),
                    self.align.at(size * u64::from(lane)),
                ),
                Addressing::Scattered => {
                    (at.push(Op::ExtractElement(next, index), pointer_type), self.align)
                }
                Addressing::Packed => (next, self.align.at(size)),
            };
            let (access, facts) = (Access::plain(align), FactsId::NONE);
            let mut changed = vector;
            if self.is_store {
                let value = at.push(Op::ExtractElement(vector, index), ty.scalar());
                at.push(Op::Store { ptr, value, access, facts }, Type::Void);
            } else {
                let value = at.push(Op::Load { ptr, access, facts }, ty.scalar());
                changed = at.push(Op::InsertElement(vector, value, index), ty);
            }
            let mut advanced = next;
            if self.addressing == Addressing::Packed {
                let one = at.editor.add_int(Type::I32, 1);
                advanced = at.push(step(next, one), pointer_type);
            }
            at.leave(Op::Jump, &[after]);

            at.editor.set_phi_sources(after, &[before, inside]);
            (vector, next) = (at.merge([vector, changed]), at.merge([next, advanced]));
        }
        at.leave(Op::Jump, &[tail]);
        if self.is_store { editor.remove(call) } else { editor.replace(call, vector) }
    }
}

/// Appends to a block.
struct Cursor<'a> {
    editor: &'a mut Editor,
    block: BlockId,
    origin: Origin,
}

impl Cursor<'_> {
    fn push(&mut self, op: Op, ty: Type) -> Value {
        self.editor.insert(Place::End(self.block), Inst::new(op, ty, self.origin)).into()
    }

    /// Ends the block, and goes on in the first of its successors.
    fn leave(&mut self, op: Op, successors: &[BlockId]) {
        self.editor.terminate(self.block, Inst::new(op, Type::Void, self.origin), successors);
        self.block = successors[0];
    }

    fn merge(&mut self, values: [Value; 2]) -> Value {
        if values[0] == values[1] {
            return values[0];
        }
        let phi = Op::Phi(self.editor.add_list(&values));
        self.push(phi, self.editor.type_of(values[0]))
    }
}
