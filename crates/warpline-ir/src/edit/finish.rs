//! Turns an editor back into a function: orders the blocks, applies the replacements and numbers
//! the instructions afresh.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use la_arena::Arena;

use super::blocks::Edges;
use super::{Editor, NONE, resolve_and_shorten};
use crate::{Block, BlockId, Cfg, Function, Id, InstId, List, Op, Table, Value, Violation};

impl Editor {
    /// The edited function, or `None` if nothing was changed.
    pub fn finish(self) -> Option<Function> {
        self.changed.then(|| self.build().expect("what remains uses only what remains"))
    }

    /// As [`finish`](Self::finish), but a changed function also loses its dead code.
    pub fn finish_clean(mut self) -> Option<Function> {
        if self.changed {
            self.remove_dead_code();
        }
        self.finish()
    }

    /// Removes what nothing observable depends on, cycles of phis included.
    pub fn remove_dead_code(&mut self) {
        let mut live = self.inst_table(false);
        let mut pending = Vec::new();
        // Backwards, so that most instructions are known to be live by the time they are met.
        for id in (0..self.inst_count()).rev().map(InstId::new) {
            let op = &self[id].op;
            let is_root = || {
                op.is_terminator() || matches!(op, Op::Param(_)) || !self.effects(op).is_removable()
            };
            if !self.is_placed(id) || !(live[id] || is_root()) {
                continue;
            }
            live[id] = true;
            let mut next = Some(id);
            while let Some(user) = next {
                let op = self.refresh(user).op;
                self.for_each_operand(op, |operand| {
                    if let Some(used) = operand.as_inst()
                        && !std::mem::replace(&mut live[used], true)
                        && used > id
                    {
                        pending.push(used);
                    }
                });
                next = pending.pop();
            }
        }
        for (id, _) in live.iter().filter(|&(_, &live)| !live) {
            self.remove(id);
        }
    }

    /// Fails if a reachable instruction uses one that is removed or unreachable.
    pub(crate) fn build(self) -> Result<Function, Violation> {
        let Editor { function: old, mut slots, ends, edges, .. } = self;
        let order = edges.as_ref().map_or_else(|| old.blocks().collect(), reverse_post_order);
        let cfg = edges.as_ref().map(|edges| renumbered_graph(edges, &order));
        let cfg = cfg.filter(|cfg| *cfg != *old.cfg).map_or_else(|| old.cfg.clone(), Arc::new);

        let mut new_ids = old.inst_table(NONE);
        let mut sequence = Vec::with_capacity(old.inst_count());
        let mut parents = Table::with_capacity(old.inst_count());
        let mut blocks = Arena::with_capacity(order.len());
        for &block in &order {
            let start = InstId::new(sequence.len());
            let mut id = ends[block].first;
            while id != NONE {
                new_ids[id] = parents.push(BlockId::new(blocks.len()));
                sequence.push(id);
                id = slots[id].next;
            }
            blocks.alloc(Block { start, end: InstId::new(sequence.len()), ..old[block] });
        }

        let mut operands = Vec::with_capacity(old.operands.len());
        let mut phi_slots = PhiSlots { block: None, slot_of: old.block_table(0) };
        let mut violation = None;
        let insts = sequence.iter().map(|&id| {
            let mut inst = old[id];
            let origin = inst.origin;
            let mut renumber = |operand: Value| {
                let operand = resolve_and_shorten(&mut slots, operand);
                let Some(used) = operand.as_inst() else { return operand };
                if new_ids[used] == NONE {
                    violation =
                        Some(Violation::NotDominated { at: origin, used: old[used].origin });
                }
                new_ids[used].into()
            };
            let is_phi = matches!(inst.op, Op::Phi(_));
            if let Some(list) = inst.op.visit_inline(|operand| *operand = renumber(*operand)) {
                let (start, values) = (operands.len(), old.list(*list));
                match &edges {
                    Some(edges) if is_phi => {
                        let slot_of = phi_slots.of(old.block_of(id), edges);
                        let sources = cfg.predecessors(parents[new_ids[id]]).iter();
                        let kept = sources.map(|source| values[slot_of[order[source.index()]]]);
                        operands.extend(kept.map(renumber));
                    }
                    _ => operands.extend(values.iter().copied().map(renumber)),
                }
                *list = List { start: start as u32, len: (operands.len() - start) as u32 };
            }
            inst
        });
        let insts = insts.collect();
        violation.map_or(Ok(Function { insts, parents, operands, blocks, cfg, ..old }), Err)
    }
}

/// Which operand of one block's phis belongs to which source.
struct PhiSlots {
    block: Option<BlockId>,
    slot_of: Table<BlockId, usize>,
}

impl PhiSlots {
    fn of(&mut self, block: BlockId, edges: &Table<BlockId, Edges>) -> &Table<BlockId, usize> {
        if self.block.replace(block) != Some(block) {
            for (slot, &source) in edges[block].phi_sources.iter().enumerate() {
                self.slot_of[source] = slot;
            }
        }
        &self.slot_of
    }
}

fn renumbered_graph(edges: &Table<BlockId, Edges>, order: &[BlockId]) -> Cfg {
    let mut new_ids = Table::filled(edges.len(), Cfg::ENTRY);
    for (position, &block) in order.iter().enumerate() {
        new_ids[block] = BlockId::new(position);
    }
    Cfg::new(order.iter().map(|&block| edges[block].successors.iter().map(|&to| new_ids[to])))
}

/// The reachable blocks, each after the sources of its forward edges, and otherwise by rank.
fn reverse_post_order(edges: &Table<BlockId, Edges>) -> Vec<BlockId> {
    let finish_times = depth_first_finish_times(edges);
    let forward_edges = |from: BlockId| {
        let finished = &finish_times;
        edges[from].successors.iter().copied().filter(move |&to| finished[to] < finished[from])
    };
    let mut awaited = Table::filled(edges.len(), 0u32);
    for (from, _) in finish_times.iter().filter(|(_, time)| time.is_some()) {
        forward_edges(from).for_each(|to| awaited[to] += 1);
    }
    let mut order = Vec::with_capacity(edges.len());
    let mut ready = BinaryHeap::from([Reverse((0, Cfg::ENTRY))]);
    while let Some(Reverse((_, block))) = ready.pop() {
        order.push(block);
        for to in forward_edges(block) {
            awaited[to] -= 1;
            if awaited[to] == 0 {
                ready.push(Reverse((edges[to].rank, to)));
            }
        }
    }
    order
}

/// An edge closes a cycle exactly when its target finishes no earlier than its source.
fn depth_first_finish_times(edges: &Table<BlockId, Edges>) -> Table<BlockId, Option<u32>> {
    let mut times = Table::filled(edges.len(), None);
    let mut path = vec![(Cfg::ENTRY, edges[Cfg::ENTRY].successors.iter())];
    let mut clock = 0;
    times[Cfg::ENTRY] = Some(u32::MAX);
    while let Some((block, rest)) = path.last_mut() {
        if let Some(&next) = rest.find(|&&next| times[next].is_none()) {
            times[next] = Some(u32::MAX);
            path.push((next, edges[next].successors.iter()));
        } else {
            times[*block] = Some(clock);
            clock += 1;
            path.pop();
        }
    }
    times
}
