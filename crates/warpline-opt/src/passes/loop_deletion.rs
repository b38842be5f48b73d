//! Not written yet.

use warpline_ir::Function;

use crate::Context;

pub(crate) fn run(_: &Function, _: &dyn Context) -> Option<Function> {
    None
}
