//! Finds loops, and goes round them.

use warpline_ir::{BlockId, Cfg, DomTree, Function, InstId, Table};

use super::{Executor, Values};
use crate::prove::ProofError;
use crate::prove::guard::Guard;

/// A loop, or the whole function.
pub(super) struct Loop {
    /// In reverse post-order, with each inner loop at the position of its header.
    parts: Vec<Part>,
    /// Sorted, so the header is first.
    blocks: Vec<BlockId>,
    /// The instructions that are used outside it.
    results: Vec<InstId>,
}

enum Part {
    Block(BlockId),
    Loop(Loop),
}

impl Loop {
    pub(super) fn whole(function: &Function) -> Result<Loop, ProofError> {
        const MAX_NESTING: usize = 24;
        Loop::new(function, &DomTree::new(function.cfg()), function.blocks().collect(), MAX_NESTING)
    }

    fn new(
        function: &Function,
        dominators: &DomTree,
        blocks: Vec<BlockId>,
        depth: usize,
    ) -> Result<Loop, ProofError> {
        let cfg = function.cfg();
        let mut parts = vec![Part::Block(blocks[0])];
        let mut is_taken = function.block_table(false);
        for &header in &blocks[1..] {
            if is_taken[header] {
                continue;
            }
            is_taken[header] = true;
            let latches: Vec<_> =
                cfg.predecessors(header).iter().copied().filter(|&from| from >= header).collect();
            if latches.is_empty() {
                parts.push(Part::Block(header));
                continue;
            }
            if !latches.iter().all(|&latch| dominators.dominates(header, latch)) {
                return Err(ProofError::Unsupported(
                    "a loop that can be entered in two places".into(),
                ));
            }
            let inner = natural_loop(cfg, header, latches, &mut is_taken);
            let depth = depth.checked_sub(1).ok_or(ProofError::TooLarge)?;
            parts.push(Part::Loop(Loop::new(function, dominators, inner, depth)?));
        }
        let results = live_outs(function, &blocks);
        Ok(Loop { parts, blocks, results })
    }
}

/// The sorted blocks of a loop, found by walking back from its latches. Marks them as taken.
fn natural_loop(
    cfg: &Cfg,
    header: BlockId,
    latches: Vec<BlockId>,
    is_taken: &mut Table<BlockId, bool>,
) -> Vec<BlockId> {
    let mut blocks = vec![header];
    let mut worklist = latches;
    while let Some(block) = worklist.pop() {
        if !is_taken[block] {
            is_taken[block] = true;
            blocks.push(block);
            worklist.extend(cfg.predecessors(block));
        }
    }
    blocks.sort_unstable();
    blocks
}

/// The instructions in the sorted `blocks` that are used outside them.
fn live_outs(function: &Function, blocks: &[BlockId]) -> Vec<InstId> {
    let is_inside = |id| blocks.binary_search(&function.block_of(id)).is_ok();
    let mut results = Vec::new();
    for (_, inst) in function.insts().filter(|&(id, _)| !is_inside(id)) {
        function.for_each_operand(inst.op, |used| {
            results.extend(used.as_inst().filter(|&id| is_inside(id)))
        });
    }
    results.sort_unstable();
    results.dedup();
    results
}

impl Executor<'_, '_> {
    pub(super) fn run_body(&mut self, body: &Loop) -> Result<(), ProofError> {
        body.parts.iter().try_for_each(|part| match part {
            Part::Block(block) => self.block(*block),
            Part::Loop(inner) => self.unroll(inner),
        })
    }

    fn unroll(&mut self, unrolled: &Loop) -> Result<(), ProofError> {
        let guards = &self.pair.guards;
        let header = unrolled.blocks[0];
        let mut left = self.unrolling;
        // For each round, when the loop is left in it, and what the results then are.
        let mut rounds: Vec<(Guard, Vec<Values>)> = Vec::new();
        let mut entering = self.arriving(header);
        let cfg = self.function.cfg();
        let successors = unrolled.blocks.iter().flat_map(|&block| cfg.successors(block));
        let exits: Vec<_> =
            successors.filter(|to| unrolled.blocks.binary_search(to).is_err()).collect();
        let departures =
            |executor: &Self| exits.iter().map(|&&to| executor.arrivals[to].len()).sum::<usize>();
        while entering != Guard::NEVER {
            let earlier_departures = departures(self);
            let earlier_cut = self.trace.cut;
            self.run_body(unrolled)?;
            let again = self.arriving(header);
            let results = unrolled.results.iter().map(|&id| self.values[id].clone());
            rounds.push((guards.without(entering, again), results.collect()));
            // A call that may not return is no way out that would make the loop end sooner.
            let is_certain = again == entering
                || departures(self) == earlier_departures && self.trace.cut == earlier_cut;
            let allowance =
                if is_certain && left.certain > 0 { &mut left.certain } else { &mut left.bound };
            entering = again;
            if *allowance == 0 && again != Guard::NEVER {
                self.arrivals[header].clear();
                self.trace.loops.entry(header).or_default().is_cut = true;
                self.trace.cut = Some(self.trace.cut.map_or(again, |cut| guards.or(cut, again)));
                self.beyond_cuts
                    .extend(unrolled.blocks.iter().flat_map(|&block| cfg.successors(block)));
                break;
            }
            *allowance = allowance.saturating_sub(1);
            self.back_edges += usize::from(again != Guard::NEVER);
        }
        let exits = rounds.iter().map(|&(guard, _)| guard);
        self.trace.loops.entry(header).or_default().exits.extend(exits);
        for (position, &id) in unrolled.results.iter().enumerate() {
            let cases = rounds.iter().map(|(guard, values)| (*guard, &values[position]));
            let merged = self.merge(
                cases.filter(|(guard, values)| *guard != Guard::NEVER && !values.is_empty()),
            );
            self.values[id] = merged;
            self.is_used[id] = true;
        }
        Ok(())
    }
}
