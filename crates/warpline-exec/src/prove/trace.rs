//! What symbolic execution records of a function.

use indexmap::IndexMap;
use warpline_ir::{BlockId, Origin, Type};

use super::formulas::Formula;
use super::guard::Guard;
use super::history::{History, Place};
use super::term::Term;

/// All that a function does, in an order that each path follows.
#[derive(Default)]
pub(super) struct Trace {
    pub(super) ub_conditions: Vec<UbCondition>,
    pub(super) branches: Vec<(Guard, Term)>,
    pub(super) accesses: Vec<Access>,
    /// Those that load or store a whole number, for the words of a counterexample.
    pub(super) typed_accesses: Vec<TypedAccess>,
    pub(super) events: Vec<Event>,
    /// Each call of a function without effects, and whether an argument is poison.
    pub(super) pure_calls: Vec<(Guard, Term)>,
    /// Of the shared regions.
    pub(super) history: History,
    pub(super) cut: Option<Guard>,
    /// Whether there is code that only paths which were cut would reach.
    pub(super) misses_code: bool,
    /// By their headers.
    pub(super) loops: IndexMap<BlockId, LoopRuns>,
}

/// All the times that one loop is entered.
#[derive(Default)]
pub(super) struct LoopRuns {
    pub(super) is_cut: bool,
    /// For each round that was followed, when the loop is left in it.
    pub(super) exits: Vec<Guard>,
}

pub(super) struct TypedAccess {
    pub(super) access: Access,
    pub(super) ty: Type,
    pub(super) origin: Origin,
}

/// Undefined behaviour, if both the guard and the condition hold.
pub(super) struct UbCondition {
    pub(super) guard: Guard,
    pub(super) condition: Term,
    pub(super) reason: &'static str,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) guard: Guard,
    pub(super) place: Place,
    pub(super) written: Option<Formula>,
}

/// Something that the outside sees happen: a call, an atomic or volatile access, or the return.
pub(super) struct Event {
    pub(super) guard: Guard,
    /// Events are alike if these are equal. It reads as what the function does.
    pub(super) action: String,
    pub(super) args: Vec<Formula>,
    /// Of each of those.
    pub(super) types: Vec<Type>,
    /// What tells it from all others on its path, and pairs it with one of the other function.
    pub(super) identity: Term,
    /// The memory that it sees, if any.
    pub(super) memory: Option<History>,
    pub(super) is_return: bool,
    pub(super) origin: Origin,
}
