//! Removes instructions on which nothing observable depends, such as an induction variable
//! that nothing else reads.

use warpline_ir::{Editor, Function};

use crate::Context;

pub(crate) fn run(function: &Function, _: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    editor.remove_dead_code();
    editor.finish()
}
