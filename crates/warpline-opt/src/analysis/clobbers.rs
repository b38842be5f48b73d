//! Whether what a load reads may be written on the way to it.
//!
//! The instructions that may write memory are listed in the order of the loop layout.
//! In that order a loop is one run of blocks, and every path between two instructions stays
//! between them, apart from going round the loops that the later one is in.

use std::ops::Range;

use warpline_ir::{BlockId, Effects, Function, Id, InstId, Table};

use super::{AliasAnalysis, LoopId, Loops, MemoryLocation};

/// With more writes than this in the way, one is assumed to overlap.
const MAX_WRITES: usize = 48;

#[derive(Debug, PartialEq, Eq)]
pub struct Clobbers {
    writers: Vec<InstId>,
    of_block: Table<BlockId, Range<u32>>,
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
        Clobbers { writers, of_block }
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

    /// Whether what `later` reads may have changed since `earlier`, which dominates it.
    pub fn is_clobbered_between(
        &self,
        function: &Function,
        loops: &Loops,
        aliases: &AliasAnalysis,
        earlier: InstId,
        later: InstId,
    ) -> bool {
        let home = function.block_of(earlier);
        let block = function.block_of(later);
        if home != block && !loops.is_reducible() {
            return true;
        }
        let entered = loops.enclosing(block).take_while(|&id| !loops.contains(id, home)).last();
        let end = entered.map_or_else(
            || self.position(function, later, false),
            |id| self.of_loop(loops, id).end,
        );
        self.is_clobbered(
            function,
            aliases,
            self.position(function, earlier, true)..end,
            later,
            home == block,
        )
    }

    /// Whether what `load` reads, at an address that is the same throughout the loop, may change in it.
    pub fn is_clobbered_in(
        &self,
        function: &Function,
        loops: &Loops,
        aliases: &AliasAnalysis,
        id: LoopId,
        load: InstId,
    ) -> bool {
        self.is_clobbered(function, aliases, self.of_loop(loops, id), load, false)
    }

    fn is_clobbered(
        &self,
        function: &Function,
        aliases: &AliasAnalysis,
        writers: Range<usize>,
        load: InstId,
        is_one_iteration: bool,
    ) -> bool {
        let Some(read) = MemoryLocation::of(function, load) else { return true };
        if function.facts(read.facts).invariant || aliases.is_read_only(function, read.base) {
            return false;
        }
        let overlaps = |&writer: &InstId| {
            MemoryLocation::of(function, writer).is_none_or(|written| {
                aliases.may_alias(function, &read, &written)
                    && !(is_one_iteration && read.is_scoped_apart(&written, function))
            })
        };
        writers.len() > MAX_WRITES || self.writers[writers].iter().any(overlaps)
    }
}
