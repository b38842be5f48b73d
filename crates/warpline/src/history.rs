//! What happened to a function on its way to PTX, as plain data. [`Compiler::histories`] gives it, and
//! `warpline explain` shows it.
//!
//! The texts are for people. They, and which passes there are, may change between releases.
//!
//! [`Compiler::histories`]: crate::Compiler::histories

/// One function, from its source to its code.
#[derive(Debug)]
#[non_exhaustive]
pub struct History {
    /// Its name in the IR.
    pub symbol: String,
    /// As its source language spells it.
    pub name: String,
    /// Whether the host launches it.
    pub is_kernel: bool,
    /// Where it is defined.
    pub place: String,
    /// The names of the callees that were copied into it, each once.
    pub inlined: Vec<String>,
    /// Before the first pass.
    pub start: Snapshot,
    /// In the order in which they ran.
    pub passes: Vec<PassRun>,
    /// This and the rest describe the function after the last pass.
    pub blocks: Vec<Block>,
    /// Each after the loop that holds it.
    pub loops: Vec<Loop>,
    /// What could not be kept in registers.
    pub stack: Vec<StackVariable>,
    /// Its PTX, in order.
    pub code: Vec<Stretch>,
}

/// The function between two passes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// A value keeps its name from one snapshot to the next.
    pub ir: String,
    /// How many there are in the IR.
    pub instructions: usize,
    /// The most 32-bit registers that its values need at once.
    pub pressure: u32,
}

/// One run of a pass.
#[derive(Debug)]
#[non_exhaustive]
pub struct PassRun {
    /// The pass's.
    pub name: &'static str,
    /// `None` if the pass changed nothing.
    pub result: Option<Snapshot>,
    /// Each with the instructions of the pass's input that it is about.
    pub remarks: Vec<(Remark, Vec<Instruction>)>,
}

/// What a pass says of some instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    /// What it did to them.
    Rewrote(&'static str),
    /// Why a rewrite that seemed possible was not made.
    Declined(&'static str),
}

/// An instruction that a remark is about.
#[derive(Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// In the front end's source if there are debug locations, or else in the IR.
    pub place: String,
    /// As LLVM writes it.
    pub text: String,
}

/// A basic block.
#[derive(Debug)]
#[non_exhaustive]
pub struct Block {
    /// As the snapshots have it.
    pub label: String,
    /// How many it holds.
    pub instructions: usize,
    /// By their index in [`History::blocks`].
    pub successors: Vec<usize>,
    /// How many loops it is in.
    pub loop_depth: u32,
}

/// A natural loop.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loop {
    /// By its index in [`History::blocks`].
    pub header: usize,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Of its backward branch.
    pub place: String,
    /// How often its body runs, if that is known.
    pub trip_count: Option<String>,
    /// Its induction variables.
    pub recurrences: Vec<Recurrence>,
    /// Whether it is, or finishes the work of, a loop that does several iterations at a time.
    pub is_partly_unrolled: bool,
    /// Why it was not unrolled fully.
    pub obstacle: &'static str,
}

/// A variable in local memory.
#[derive(Debug)]
#[non_exhaustive]
pub struct StackVariable {
    /// In the source, if the front end has kept that.
    pub name: String,
    /// `None` if that is known only at run time.
    pub bytes: Option<u64>,
    /// Why it is there.
    pub obstacle: &'static str,
    /// Of the instruction that keeps it there.
    pub place: String,
}

/// A value that grows by the same amount in each iteration.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recurrence {
    /// Its name in the snapshots.
    pub value: String,
    /// What it is in the first iteration.
    pub start: String,
    /// What each iteration adds.
    pub step: String,
}

/// Some lines of PTX, and the IR that they are for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stretch {
    /// Where that IR stems from.
    pub place: String,
    /// The instructions.
    pub ir: String,
    /// Their code.
    pub ptx: String,
}

impl History {
    /// After the last pass.
    pub fn end(&self) -> &Snapshot {
        self.passes.iter().rev().find_map(|pass| pass.result.as_ref()).unwrap_or(&self.start)
    }

    /// Each pass, with the function as it was given to it.
    pub fn steps(&self) -> impl Iterator<Item = (&Snapshot, &PassRun)> {
        self.passes.iter().scan(&self.start, |current, pass| {
            Some((std::mem::replace(current, pass.result.as_ref().unwrap_or(current)), pass))
        })
    }
}
