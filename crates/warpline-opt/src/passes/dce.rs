//! Removes instructions on which nothing observable depends, such as a counter that only counts.

use warpline_ir::{Editor, Function};

use crate::{Analyses, Tuning};

pub(crate) fn run(function: &Function, _: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let mut editor = Editor::new(function);
    editor.remove_dead_code();
    editor.finish()
}
