//! What passes share when they change a function.

mod available;
mod cursor;
mod draft;
mod expand;
mod preheaders;

pub(crate) use available::Available;
pub(crate) use cursor::Cursor;
pub(crate) use draft::Draft;
pub(crate) use expand::{Stride, expansion_cost};
pub(crate) use preheaders::Preheaders;
use warpline_ir::{BinOp, Editor, Flags, Inst, InstId, Op};

/// Makes an instruction compute its wrapped result where it was poison. An `or disjoint` that was
/// read as a sum becomes one.
pub(crate) fn drop_poison_flags(editor: &mut Editor, id: InstId) {
    let inst = editor[id];
    let op = match inst.op {
        Op::Binary(BinOp::Or, a, b) => Op::Binary(BinOp::Add, a, b),
        op => op,
    };
    editor.set(id, Inst { op, flags: inst.flags - Flags::POISON, ..inst });
}
