//! The instructions that the first iteration of their loop is sure to run.

use warpline_ir::{BlockId, Effects, Function, InstId, Table};

use super::{LoopId, Loops};

/// For each block, its last instruction that is sure to run.
pub(crate) struct MustExecute(Table<BlockId, Option<InstId>>);

impl MustExecute {
    pub(crate) fn new(function: &Function, loops: &Loops) -> MustExecute {
        let mut sure = MustExecute(function.block_table(None));
        loops.ids().for_each(|id| sure.follow(function, loops, id));
        sure
    }

    /// Whether entering the innermost loop around the instruction leads to it.
    pub(crate) fn contains(&self, function: &Function, id: InstId) -> bool {
        Some(id) <= self.0[function.block_of(id)]
    }

    /// Goes as far as the first exit, cycle or call that may not return.
    fn follow(&mut self, function: &Function, loops: &Loops, id: LoopId) {
        let mut furthest = loops[id].header;
        for &block in loops.blocks(id).iter().take_while(|&&it| loops.innermost(it) == Some(id)) {
            let may_stop =
                |&it: &InstId| function.effects(&function[it].op).contains(Effects::MAY_NOT_RETURN);
            let stop = function.insts_in(block).find(may_stop);
            // No edge leads past the block.
            if block == furthest {
                self.0[block] = Some(stop.unwrap_or(function.terminator(block)));
            }
            let successors = function.cfg().successors(block);
            if stop.is_some() || successors.iter().any(|&to| to <= block || !loops.contains(id, to))
            {
                return;
            }
            furthest = successors.iter().copied().fold(furthest, BlockId::max);
        }
    }
}
