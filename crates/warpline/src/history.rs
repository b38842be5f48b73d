//! What happened to a function on its way to PTX, as plain data for `warpline explain`.
//!
//! This follows the passes too closely to be promised: it is no part of the library's API.

#![allow(missing_docs)]

pub use warpline_opt::Remark;

#[derive(Debug)]
pub struct History {
    pub symbol: String,
    /// As its source language spells it.
    pub name: String,
    pub is_kernel: bool,
    pub place: String,
    /// The names of the callees that were copied into it, each once.
    pub inlined: Vec<String>,
    /// Before the first pass.
    pub start: Snapshot,
    pub passes: Vec<PassRun>,
    /// This and the rest describe the function after the last pass.
    pub blocks: Vec<Block>,
    /// Each after the loop that holds it.
    pub loops: Vec<Loop>,
    pub code: Vec<Stretch>,
}

#[derive(Debug)]
pub struct Snapshot {
    /// A value keeps its name from one snapshot to the next.
    pub ir: String,
    pub instructions: usize,
    /// The most 32-bit registers that its values need at once.
    pub pressure: u32,
}

#[derive(Debug)]
pub struct PassRun {
    pub name: &'static str,
    /// `None` if the pass changed nothing.
    pub result: Option<Snapshot>,
    /// Each with the instructions of the pass's input that it is about.
    pub remarks: Vec<(Remark, Vec<Instruction>)>,
}

#[derive(Debug)]
pub struct Instruction {
    /// In the front end's source if there are debug locations, or else in the IR.
    pub place: String,
    pub text: String,
}

#[derive(Debug)]
pub struct Block {
    pub label: String,
    pub instructions: usize,
    pub successors: Vec<usize>,
    pub loop_depth: u32,
}

#[derive(Debug)]
pub struct Loop {
    pub header: usize,
    pub depth: u32,
    pub place: String,
    pub trip_count: Option<String>,
    pub recurrences: Vec<Recurrence>,
}

/// A value that grows by the same amount in each iteration.
#[derive(Debug)]
pub struct Recurrence {
    pub value: String,
    pub start: String,
    pub step: String,
}

/// Some lines of PTX, and the IR that they are for.
#[derive(Debug)]
pub struct Stretch {
    pub place: String,
    pub ir: String,
    pub ptx: String,
}

impl History {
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
