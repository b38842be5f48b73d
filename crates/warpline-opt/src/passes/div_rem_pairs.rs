//! Gets a remainder from its quotient, where that is computed anyway.
//!
//! ```text
//! %q = udiv i32 %a, %b         %q = udiv i32 %a, %b
//! %r = urem i32 %a, %b    =>   %m = mul i32 %q, %b
//!                              %r = sub i32 %a, %m
//! ```
//!
//! The quotient loses `exact`, which would make it poison for any remainder but zero. Both operands
//! gain a use, so they are frozen if they may be `undef`.

use warpline_ir::{BinOp, Editor, Function, InstId, Op, Value};

use crate::utils::{Cursor, Freezer, ScopedMap};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    function
        .insts()
        .find(|(_, inst)| matches!(inst.op, Op::Binary(BinOp::URem | BinOp::SRem, ..)))?;
    let mut editor = Editor::new(function);
    let mut freezer = Freezer::default();
    let mut quotients = ScopedMap::new(cx.dominators(), 0);
    for &block in cx.dominators().preorder() {
        for id in function.insts_in(block) {
            let Op::Binary(op, a, b) = function[id].op else { continue };
            let quotient = match op {
                BinOp::UDiv | BinOp::SDiv => {
                    quotients.insert((op, a, b), block, id);
                    None
                }
                // Two mentions of `undef` are two values.
                _ if function.has_undef(a) || function.has_undef(b) => None,
                BinOp::URem => quotients.nearest(&(BinOp::UDiv, a, b), block),
                BinOp::SRem => quotients.nearest(&(BinOp::SDiv, a, b), block),
                _ => None,
            };
            if let Some(quotient) = quotient {
                cx.remark(id, Remark::Rewrote("the remainder now comes from its quotient"));
                let operands = [a, b].map(|operand| freezer.freeze(&mut editor, operand));
                rewrite(&mut editor, id, quotient, operands);
            }
        }
    }
    editor.finish()
}

fn rewrite(editor: &mut Editor, remainder: InstId, quotient: InstId, [a, b]: [Value; 2]) {
    editor.drop_poison_annotations(quotient);
    let multiple = Cursor::before(editor, remainder).binary(BinOp::Mul, quotient.into(), b);
    editor.set_op(remainder, Op::Binary(BinOp::Sub, a, multiple));
}
