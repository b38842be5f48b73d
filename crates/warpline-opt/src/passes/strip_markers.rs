//! Removes assumptions and lifetime markers, once the passes that can use them have run.
//!
//! ```text
//! %small = icmp ult i32 %n, 64
//! call void @llvm.assume(i1 %small)    =>    use(%n)
//! use(%n)
//! ```
//!
//! An assumption keeps its condition alive, and a marker counts as a write to memory. Both would
//! stand in the way of lowering. Without them a function is only more defined.

use warpline_ir::Function;

use crate::Context;
use crate::utils::without_markers;

pub(crate) fn run(function: &Function, _: &dyn Context) -> Option<Function> {
    without_markers(function)
}
