//! Does what `early-cse` does, and also replaces a load by what was last read or written there.
//!
//! ```text
//! store float %v, ptr %p            store float %v, ptr %p
//! store float %w, ptr %other   =>   store float %w, ptr %other
//! %x = load float, ptr %p           use(%v)
//! ```
//!
//! No write on any path between the two may overlap. Barriers, atomics and calls count as writing
//! everything that is not read-only.

use warpline_ir::{Editor, Function, InstId, Op, Type, Value};

use crate::utils::{AvailableExpressions, ScopedMap};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    let mut expressions = AvailableExpressions::new(function, cx);
    let mut accesses = ScopedMap::new(cx.dominators(), function.inst_count() / 4);
    for &block in cx.dominators().preorder() {
        for id in function.insts_in(block) {
            expressions.visit(&mut editor, id);
            let Some(accessed) = accessed(&editor, id) else { continue };
            if let Op::Load { .. } = editor[id].op
                && let Some(earlier) = accesses.nearest(&accessed, block)
                && is_redundant(function, cx, earlier, id)
            {
                forward(&mut editor, earlier, id);
            } else {
                accesses.insert(accessed, block, id);
            }
        }
    }
    editor.finish()
}

/// The address and the type of a plain load or store.
fn accessed(editor: &Editor, id: InstId) -> Option<(Value, Type)> {
    match editor[id].op {
        Op::Load { ptr, access, .. } if access.is_plain() => Some((ptr, editor[id].ty)),
        Op::Store { ptr, value, access, .. } if access.is_plain() => {
            Some((ptr, editor.type_of(value)))
        }
        _ => None,
    }
}

fn is_redundant(function: &Function, cx: &dyn Context, earlier: InstId, load: InstId) -> bool {
    if cx.clobbers().is_clobbered_between(function, cx.loops(), cx.aliases(), earlier, load) {
        cx.remark(load, Remark::Declined("this is read again: it may have been written meanwhile"));
        return false;
    }
    cx.remark(load, Remark::Rewrote("what was last read or written there serves for this load"));
    true
}

fn forward(editor: &mut Editor, earlier: InstId, load: InstId) {
    match editor[earlier].op {
        Op::Store { value, .. } => editor.replace(load, value),
        _ => editor.merge(earlier, load),
    }
}
