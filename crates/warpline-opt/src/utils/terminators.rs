//! Branches that always go one way.

use warpline_ir::{BlockId, Editor, Inst, Op};

/// Where a branch or a switch on a constant leads.
pub(crate) fn taken_successor(editor: &Editor, block: BlockId) -> Option<BlockId> {
    let index = match editor[editor.terminator(block)?].op {
        Op::Branch(_, test) => usize::from(editor.small_int(test)? == 0),
        Op::Switch(_, value, cases) if editor.int(value).is_some() => {
            editor.list(cases).iter().position(|&case| case == value).map_or(0, |case| case + 1)
        }
        _ => return None,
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
