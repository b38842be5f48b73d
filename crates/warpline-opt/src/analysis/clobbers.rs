//! Whether what a load reads may be written on the way to it.
//!
//! The instructions that may write memory are listed in the order of the loop layout.
//! In that order a loop is one run of blocks, and every path between two instructions stays
//! between them, apart from going round the loops that the later one is in.

use std::ops::Range;

use warpline_ir::{BlockId, DataFlowGraph, Effects, Function, Id, InstId, Table};

use super::{AliasAnalysis, Iterations, LoopId, Loops, MemoryLocation};

/// With more writes than this in the way, one is assumed to overlap.
const MAX_WRITES: usize = 512;

#[derive(Debug, PartialEq, Eq)]
pub struct Clobbers {
    writers: Vec<InstId>,
    of_block: Table<BlockId, Range<u32>>,
    /// The positions of the writers that may let other threads write: barriers, and the like.
    synchronising: Vec<usize>,
}

impl Clobbers {
    pub fn new(function: &Function, loops: &Loops) -> Clobbers {
        let mut writers = Vec::new();
        let mut of_block = function.block_table(0..0);
        for &block in loops.layout() {
            let first = writers.len() as u32;
            let writes =
                |&id: &InstId| function.effects(&function[id].op).contains(Effects::WRITES);
            writers.extend(function.insts_in(block).filter(writes));
            of_block[block] = first..writers.len() as u32;
        }
        let synchronises = |&at: &usize| {
            function.effects(&function[writers[at]].op).contains(Effects::HIDDEN_STATE)
        };
        let synchronising = (0..writers.len()).filter(synchronises).collect();
        Clobbers { writers, of_block, synchronising }
    }

    /// How many writers come before an instruction, or with `inclusive` no later.
    fn position(&self, function: &Function, id: InstId, inclusive: bool) -> usize {
        let Range { start, end } = self.of_block[function.block_of(id)];
        let range = id.index() + usize::from(inclusive);
        start as usize
            + self.writers[start as usize..end as usize]
                .partition_point(|writer| writer.index() < range)
    }

    fn of_loop(&self, loops: &Loops, id: LoopId) -> Range<usize> {
        let blocks = loops.blocks(id);
        self.of_block[blocks[0]].start as usize
            ..self.of_block[blocks[blocks.len() - 1]].end as usize
    }

    /// The writers that may run between the last run of `earlier` and `later`, which it dominates.
    pub fn between<'a>(
        &'a self,
        function: &'a Function,
        loops: &'a Loops,
        earlier: InstId,
        later: InstId,
    ) -> Writers<'a> {
        let home = function.block_of(earlier);
        let block = function.block_of(later);
        if home != block && !loops.is_reducible() {
            return self.within(0..self.writers.len(), function, loops);
        }
        let entered = loops.enclosing(block).take_while(|&id| !loops.contains(id, home)).last();
        let start = self.position(function, earlier, true);
        let end = entered.map_or_else(
            || self.position(function, later, false),
            |id| self.of_loop(loops, id).end,
        );
        let iteration_of = entered.is_none().then_some(block);
        Writers { iteration_of, ..self.within(start..end, function, loops) }
    }

    pub fn in_loop<'a>(
        &'a self,
        function: &'a Function,
        loops: &'a Loops,
        id: LoopId,
    ) -> Writers<'a> {
        self.within(self.of_loop(loops, id), function, loops)
    }

    fn within<'a>(
        &'a self,
        range: Range<usize>,
        function: &'a Function,
        loops: &'a Loops,
    ) -> Writers<'a> {
        let first = self.synchronising.partition_point(|&at| at < range.start);
        let synchronises = self.synchronising.get(first).is_some_and(|at| range.contains(at));
        Writers { ids: &self.writers[range], synchronises, function, loops, iteration_of: None }
    }
}

/// The instructions that may write memory on the way to a read.
pub struct Writers<'a> {
    ids: &'a [InstId],
    synchronises: bool,
    function: &'a Function,
    loops: &'a Loops,
    /// The block of the read, if no loop around it is gone round on the way.
    iteration_of: Option<BlockId>,
}

impl Writers<'_> {
    /// The address of `read` is the same all the way.
    pub fn may_write(
        &self,
        dfg: &DataFlowGraph,
        aliases: &AliasAnalysis,
        read: &MemoryLocation,
    ) -> bool {
        self.may_write_except(dfg, aliases, read, |_| false)
    }

    pub fn may_write_except(
        &self,
        dfg: &DataFlowGraph,
        aliases: &AliasAnalysis,
        read: &MemoryLocation,
        is_ignored: impl Fn(InstId) -> bool,
    ) -> bool {
        if dfg.facts(read.facts).invariant || aliases.is_read_only(dfg, read.base) {
            return false;
        }
        let overlaps =
            |&id: &InstId| aliases.may_write(dfg, id, read, self.iterations(id)) && !is_ignored(id);
        self.synchronises && !aliases.is_private(dfg, read.base)
            || self.ids.len() > MAX_WRITES
            || self.ids.iter().any(overlaps)
    }

    fn iterations(&self, writer: InstId) -> Iterations {
        let around = self.loops.innermost(self.function.block_of(writer));
        match self.iteration_of {
            Some(block) if self.loops.innermost(block) == around => Iterations::Same,
            _ => Iterations::Any,
        }
    }
}
