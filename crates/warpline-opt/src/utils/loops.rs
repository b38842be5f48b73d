//! What the passes that restructure loops share.

mod copier;
mod form;
mod induction;
mod lcssa;
mod size;

pub(crate) use copier::{LoopCopier, Unrolling};
pub(crate) use form::{hints, preheader, set_hints, split_predecessors};
pub(crate) use induction::InductionVariable;
pub(crate) use lcssa::close_loops;
pub(crate) use size::{
    LoopSize, MAX_FULL_COST, MAX_REQUESTED_COST, MAX_UNDECIDED, code_size, growth_budget,
};
