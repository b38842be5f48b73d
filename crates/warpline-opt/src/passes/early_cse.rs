//! Replaces an instruction by an equal one that dominates it.
//!
//! ```text
//! %a = add nsw i32 %x, %y        %a = add i32 %x, %y
//! %b = add i32 %y, %x       =>
//! use(%a, %b)                    use(%a, %a)
//! ```
//!
//! The survivor keeps only the flags and facts that both had, so it is no more poisonous than
//! either.

use warpline_ir::{Editor, Function};

use crate::Context;
use crate::utils::AvailableExpressions;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    let mut expressions = AvailableExpressions::new(function, cx);
    for &block in cx.dominators().preorder() {
        for id in function.insts_in(block) {
            expressions.visit(&mut editor, id);
        }
    }
    editor.finish()
}
