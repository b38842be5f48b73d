//! Makes a value safe to use more often than the source did.
//!
//! Each use of `undef`, and of what is computed from it, may see another value. So `x - x / 7 * 7`
//! is no remainder unless `x` is frozen first. The `freeze` goes where the `undef` may come in, such
//! as a load, and all users get it. That leaves the arithmetic between in view of later passes.
//!
//! Poison needs none of this: a result with two poison operands is no more poisonous than with one.

use rustc_hash::FxHashMap;
use warpline_ir::{AddrSpace, Editor, Effects, Inst, InstId, Op, Place, Target, Type, Value};

#[derive(Default)]
pub(crate) struct Freezer {
    /// For each instruction that was looked at, itself or its `freeze`.
    frozen: FxHashMap<InstId, Value>,
}

impl Freezer {
    /// A refinement of `value` of which all uses agree. Those of an instruction that exist already
    /// agree with them; those of the constant `undef` do not.
    pub(crate) fn freeze(&mut self, editor: &mut Editor, value: Value) -> Value {
        let value = editor.resolve(value);
        if editor.has_undef(value) {
            return editor.add_zero(editor.type_of(value));
        }
        let mut worklist = Vec::from_iter(value.as_inst());
        while let Some(id) = worklist.pop() {
            if self.frozen.contains_key(&id) {
                continue;
            }
            let frozen = match definedness(editor, id) {
                Definedness::Defined => id.into(),
                Definedness::AsOperands => {
                    editor.for_each_operand(editor[id].op, |it| worklist.extend(it.as_inst()));
                    id.into()
                }
                Definedness::MaybeUndef => insert_freeze(editor, id),
            };
            self.frozen.insert(id, frozen);
        }
        self.current(value)
    }

    /// What the users of `value` now have in its place.
    pub(crate) fn current(&self, value: Value) -> Value {
        value.as_inst().and_then(|id| self.frozen.get(&id)).copied().unwrap_or(value)
    }
}

enum Definedness {
    Defined,
    /// It is `undef` only if an operand is.
    AsOperands,
    MaybeUndef,
}

fn definedness(editor: &Editor, id: InstId) -> Definedness {
    let op = editor[id].op;
    let defined_if = |holds| if holds { Definedness::Defined } else { Definedness::MaybeUndef };
    // A frozen pointer would hide what it points into.
    let ends_search =
        |operand| editor.has_undef(operand) || editor.type_of(operand).space().is_some();
    match op {
        Op::Freeze(_) | Op::Geometry(..) | Op::Alloca { .. } => Definedness::Defined,
        // The host passes plain bits.
        Op::Param(index) => {
            let header = &editor.header;
            defined_if(header.is_kernel || header.signature.params[index as usize].noundef)
        }
        Op::Load { ptr, .. } => defined_if(
            editor.header.is_kernel && editor.type_of(ptr) == Type::Ptr(AddrSpace::PARAM),
        ),
        Op::Call { callee, .. } if editor.callees[callee].signature.result.noundef => {
            Definedness::Defined
        }
        Op::Call { callee, .. }
            if matches!(editor.callees[callee].target, Target::Direct(_) | Target::Indirect) =>
        {
            Definedness::MaybeUndef
        }
        _ if editor.effects(&op).contains(Effects::READS) => Definedness::MaybeUndef,
        _ if editor.any_operand(op, ends_search) => Definedness::MaybeUndef,
        _ => Definedness::AsOperands,
    }
}

fn insert_freeze(editor: &mut Editor, id: InstId) -> Value {
    let freeze = editor.create(Inst::new(Op::Freeze(id.into()), editor[id].ty, editor[id].origin));
    editor.replace_uses(id, freeze.into());
    editor.place(freeze, Place::After(id));
    freeze.into()
}
