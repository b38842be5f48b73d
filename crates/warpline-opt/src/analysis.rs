//! What can be known of a function without changing it. Each analysis is one immutable value.

mod alias;
mod alignment;
mod clobbers;
mod divergence;
mod location;
mod loops;
mod must_execute;
mod poison;
mod pressure;
mod ranges;
mod scev;
mod uses;

pub use alias::AliasAnalysis;
pub(crate) use alignment::Derivation;
pub use clobbers::Clobbers;
pub use divergence::Divergence;
pub use location::{Anchor, Iterations, MemoryLocation, extent};
pub use loops::{Loop, LoopId, Loops};
pub(crate) use must_execute::MustExecute;
pub use poison::Poison;
pub use pressure::{Liveness, Pressure};
pub use ranges::*;
pub use scev::*;
pub use uses::Uses;
use warpline_ir::DomTree;

/// The analyses of one function, each computed when it is first asked for.
pub trait Analyses {
    fn dominators(&self) -> &DomTree;
    fn loops(&self) -> &Loops;
    fn uses(&self) -> &Uses;
    fn ranges(&self) -> &Ranges;
    fn poison(&self) -> &Poison;
    fn scev(&self) -> &Scev;
    fn aliases(&self) -> &AliasAnalysis;
    fn clobbers(&self) -> &Clobbers;
    fn divergence(&self) -> &Divergence;
    fn liveness(&self) -> &Liveness;
    fn pressure(&self) -> &Pressure;
}
