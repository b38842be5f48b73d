//! The instructions that may write memory, in the order of the loop layout.
//!
//! In that order a loop is one run of blocks, and every path between two instructions stays
//! between them, apart from going round the loops that the later one is in.

use std::ops::Range;

use warpline_ir::{BlockId, Effects, Function, Id, InstId, Table};

use super::{Location, LoopId, Loops, Objects};

/// With more writes than this in the way, one is assumed to overlap.
const MOST_WRITES: usize = 48;

#[derive(Debug, PartialEq, Eq)]
pub struct Writers {
    writers: Vec<InstId>,
    of_block: Table<BlockId, Range<u32>>,
}

impl Writers {
    pub fn new(function: &Function, loops: &Loops) -> Writers {
        let (mut writers, mut of_block) = (Vec::new(), function.block_table(0..0));
        for &block in loops.layout() {
            let first = writers.len() as u32;
            let writes =
                |&id: &InstId| function.effects(&function[id].op).contains(Effects::WRITES);
            writers.extend(function.insts_in(block).filter(writes));
            of_block[block] = first..writers.len() as u32;
        }
        Writers { writers, of_block }
    }

    /// How many writers come before an instruction, or with `inclusive` no later.
    fn position(&self, function: &Function, id: InstId, inclusive: bool) -> usize {
        let Range { start, end } = self.of_block[function.block_of(id)];
        let bound = id.index() + usize::from(inclusive);
        start as usize
            + self.writers[start as usize..end as usize]
                .partition_point(|writer| writer.index() < bound)
    }

    fn of_loop(&self, loops: &Loops, id: LoopId) -> Range<usize> {
        let blocks = loops.blocks(id);
        self.of_block[blocks[0]].start as usize
            ..self.of_block[blocks[blocks.len() - 1]].end as usize
    }

    /// Whether what `later` reads may have changed since `earlier`, which dominates it.
    pub fn may_change_between(
        &self,
        function: &Function,
        loops: &Loops,
        objects: &Objects,
        earlier: InstId,
        later: InstId,
    ) -> bool {
        let (home, block) = (function.block_of(earlier), function.block_of(later));
        if home != block && !loops.is_reducible() {
            return true;
        }
        let around = std::iter::successors(loops.innermost(block), |&id| loops[id].parent);
        let entered = around.take_while(|&id| !loops.contains(id, home)).last();
        let end = entered.map_or_else(
            || self.position(function, later, false),
            |id| self.of_loop(loops, id).end,
        );
        self.may_change(
            function,
            objects,
            self.position(function, earlier, true)..end,
            later,
            home == block,
        )
    }

    /// Whether what `load` reads, at an address that is the same throughout the loop, may change in it.
    pub fn may_change_in(
        &self,
        function: &Function,
        loops: &Loops,
        objects: &Objects,
        id: LoopId,
        load: InstId,
    ) -> bool {
        self.may_change(function, objects, self.of_loop(loops, id), load, false)
    }

    fn may_change(
        &self,
        function: &Function,
        objects: &Objects,
        writers: Range<usize>,
        load: InstId,
        is_one_iteration: bool,
    ) -> bool {
        let Some(read) = Location::of(function, load) else { return true };
        if function.facts(read.facts).invariant || objects.is_read_only(function, read.base) {
            return false;
        }
        let overlaps = |&writer: &InstId| {
            Location::of(function, writer).is_none_or(|written| {
                objects.may_overlap(function, &read, &written)
                    && !(is_one_iteration && read.is_scoped_apart(&written, function))
            })
        };
        writers.len() > MOST_WRITES || self.writers[writers].iter().any(overlaps)
    }
}
