//! Branches that always go one way.

use warpline_ir::{BlockId, Editor, Inst, Op, Value};

/// Where a branch or a switch on a constant leads.
pub(crate) fn taken_successor(editor: &Editor, block: BlockId) -> Option<BlockId> {
    match editor[editor.terminator(block)?].op {
        Op::Branch(_, value) | Op::Switch(_, value, _) => successor_on(editor, block, value),
        _ => None,
    }
}

/// Where a branch or a switch would lead if it tested `value`, which may be no constant.
pub(crate) fn successor_on(editor: &Editor, block: BlockId, value: Value) -> Option<BlockId> {
    let number = editor.int(value)?;
    let index = match editor[editor.terminator(block)?].op {
        Op::Switch(_, _, cases) => {
            editor.list(cases).iter().position(|&case| case == value).map_or(0, |case| case + 1)
        }
        _ => usize::from(number.unsigned() == 0),
    };
    Some(editor.successors(block)[index])
}

/// Turns a block's terminator into a jump. One that closes a loop keeps the loop's hints.
pub(crate) fn jump_to(editor: &mut Editor, block: BlockId, target: BlockId) {
    let terminator = editor.terminator(block).expect("the block is complete");
    let old = editor[terminator];
    let op = if target <= block { Op::Jump(old.op.facts()) } else { Op::JUMP };
    editor.terminate(block, Inst { op, ..old }, &[target]);
}
