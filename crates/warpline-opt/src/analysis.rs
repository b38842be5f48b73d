//! What can be known of a function without changing it. Each analysis is one immutable value.

mod bounds;
mod loops;
mod memory;
mod objects;
mod poison;
mod pressure;
mod scev;
mod uses;

pub use bounds::{Bound, Bounds};
pub use loops::{Loop, LoopId, Loops};
pub use memory::Writers;
pub use objects::{Location, Objects};
pub use poison::Poison;
pub use pressure::{Liveness, Pressure};
pub use scev::{Atom, Monomial, Polynomial, Recurrence, Scev, TripCount, width};
pub use uses::Uses;
use warpline_ir::{DomTree, InstId};

use crate::Remark;

/// The analyses of one function, each computed when it is first asked for.
pub trait Analyses {
    fn dominators(&self) -> &DomTree;
    fn loops(&self) -> &Loops;
    fn uses(&self) -> &Uses;
    fn bounds(&self) -> &Bounds;
    fn poison(&self) -> &Poison;
    fn scev(&self) -> &Scev;
    fn objects(&self) -> &Objects;
    fn writers(&self) -> &Writers;
    fn liveness(&self) -> &Liveness;
    fn pressure(&self) -> &Pressure;

    /// Hears what a pass did or did not do to an instruction of its input. Usually nobody listens.
    fn remark(&self, _: InstId, _: Remark) {}
}
