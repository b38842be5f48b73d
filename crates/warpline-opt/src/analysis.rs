//! What can be known of a function without changing it. Each analysis is one immutable value.

mod loops;
mod uses;

pub use loops::{Loop, LoopId, Loops};
pub use uses::Uses;
use warpline_ir::DomTree;

/// The analyses of one function, each computed when it is first asked for.
pub trait Analyses {
    fn dominators(&self) -> &DomTree;
    fn loops(&self) -> &Loops;
    fn uses(&self) -> &Uses;
}
