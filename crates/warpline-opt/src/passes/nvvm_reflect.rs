//! Answers `__nvvm_reflect("NAME")`, by which code asks about its target and its float modes.
//!
//! The branches that the answers decide are removed at every level, for the side not taken may
//! hold instructions that the target lacks.

use warpline_ir::{Cfg, Editor, Function, InstId, Op, Value};

use crate::Context;
use crate::utils::{jump_to, taken_successor};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    if cx.imports().answers.is_empty() {
        return None;
    }
    let mut editor = Editor::new(function);
    for (id, inst) in function.insts() {
        if let Some(answer) = cx.imports().answer(function, inst.op) {
            let answer = editor.add_int(inst.ty, answer.into());
            editor.replace(id, answer);
        }
    }
    for block in function.blocks() {
        // A loop that has lost its way in would keep the phis after it from folding.
        if editor.predecessors(block).iter().min().is_some_and(|&first| first >= block) {
            editor.remove_unreachable_blocks();
        }
        if block != Cfg::ENTRY && editor.predecessors(block).is_empty() {
            editor.remove_block(block);
            continue;
        }
        for id in function.insts_in(block) {
            if let Some(value) = fold(&mut editor, id) {
                editor.replace(id, value);
            }
        }
        if let Some(target) = taken_successor(&editor, block) {
            jump_to(&mut editor, block, target);
        }
    }
    editor.finish_clean()
}

fn fold(editor: &mut Editor, id: InstId) -> Option<Value> {
    match editor[id].op {
        Op::Phi(_) => editor.unique_incoming(id).filter(|value| value.is_const()),
        op => editor.fold(op, editor[id].ty),
    }
}
