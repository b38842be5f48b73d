//! Tells a front end's IR from an optimiser's, in which the middle end would find next to nothing.

use warpline_ir::{BlockId, Cfg, Function, Op, Unroll};

/// A slot of this size holds a scalar, which any optimiser would have put in a register.
const MAX_SCALAR_SIZE: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rawness {
    Optimised,
    /// Optimised, but with arrays on the stack that more unrolling may free.
    HasSlots,
    Raw,
}

impl Rawness {
    pub fn of(function: &Function) -> Rawness {
        let slots = function.insts_in(Cfg::ENTRY).filter_map(|id| match function[id].op {
            Op::Alloca { size, .. } => Some(size),
            _ => None,
        });
        match slots.min() {
            Some(..=MAX_SCALAR_SIZE) => Rawness::Raw,
            _ if function.blocks().any(|block| ends_raw_loop(function, block)) => Rawness::Raw,
            Some(_) => Rawness::HasSlots,
            None => Rawness::Optimised,
        }
    }
}

/// Whether the block ends a loop that asks to be unrolled, or that tests at its top.
fn ends_raw_loop(function: &Function, block: BlockId) -> bool {
    let terminator = function[function.terminator(block)].op;
    let unroll = function.facts(terminator.facts()).loop_hints.unroll;
    matches!(function.cfg().successors(block), &[header] if header <= block)
        || !matches!(unroll, Unroll::Unspecified | Unroll::Disable)
}
