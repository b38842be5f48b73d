//! Gets a remainder from its quotient, where that is computed anyway.
//!
//! ```text
//! %q = udiv i32 %a, %b         %q = udiv i32 %a, %b
//! %r = urem i32 %a, %b    =>   %m = mul i32 %q, %b
//!                              %r = sub i32 %a, %m
//! ```
//!
//! A quotient that comes later moves up: it is undefined just where the remainder is.
//!
//! The quotient loses `exact`, which would make it poison for any remainder but zero. Both operands
//! gain a use, so they are frozen if they may be `undef`.

use warpline_ir::{BinOp, Editor, Function, InstId, Motion, Op, Place, Value};

use crate::utils::{Cursor, Freezer, ScopedMap};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    function
        .insts()
        .find(|(_, inst)| matches!(inst.op, Op::Binary(BinOp::URem | BinOp::SRem, ..)))?;
    let mut editor = Editor::new(function);
    let mut freezer = Freezer::default();
    let mut divisions = ScopedMap::new(cx.dominators(), 0);
    for &block in cx.dominators().preorder() {
        for id in function.insts_in(block) {
            let Op::Binary(op, a, b) = function[id].op else { continue };
            // Two mentions of `undef` are two values.
            if !op.is_integer_division() || function.has_undef(a) || function.has_undef(b) {
                continue;
            }
            let key = (matches!(op, BinOp::SDiv | BinOp::SRem), a, b);
            let is_remainder =
                |id| matches!(editor[id].op, Op::Binary(BinOp::URem | BinOp::SRem, ..));
            let (quotient, remainder) = match divisions.nearest(&key, block) {
                Some(earlier) if is_remainder(id) && is_quotient(&editor, earlier) => (earlier, id),
                Some(earlier) if is_remainder(earlier) && !is_remainder(id) => {
                    editor.move_to(id, Place::Before(earlier), Motion::Speculative);
                    divisions.insert(key, block, id);
                    (id, earlier)
                }
                _ => {
                    divisions.insert(key, block, id);
                    continue;
                }
            };
            cx.remark(remainder, Remark::Rewrote("the remainder now comes from its quotient"));
            let operands = [a, b].map(|operand| freezer.freeze(&mut editor, operand));
            rewrite(&mut editor, remainder, quotient, operands);
        }
    }
    editor.finish()
}

fn is_quotient(editor: &Editor, id: InstId) -> bool {
    matches!(editor[id].op, Op::Binary(BinOp::UDiv | BinOp::SDiv, ..))
}

fn rewrite(editor: &mut Editor, remainder: InstId, quotient: InstId, [a, b]: [Value; 2]) {
    editor.drop_poison_annotations(quotient);
    let multiple = Cursor::before(editor, remainder).binary(BinOp::Mul, quotient.into(), b);
    editor.set_op(remainder, Op::Binary(BinOp::Sub, a, multiple));
}
