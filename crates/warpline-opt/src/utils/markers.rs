//! Assumptions and lifetime markers, which become no code.

use warpline_ir::{Editor, Function};

/// The function without its markers and all that only they use; `None` if it has none.
pub(crate) fn without_markers(function: &Function) -> Option<Function> {
    let mut editor = Editor::new(function);
    for (id, _) in function.insts().filter(|(_, inst)| inst.op.is_marker()) {
        editor.remove(id);
    }
    editor.finish_clean()
}
