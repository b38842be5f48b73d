//! Turns an editor back into a function: orders the blocks, applies the replacements and numbers
//! the instructions afresh.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use la_arena::Arena;

use super::blocks::Edges;
use super::{Editor, NONE, Slot, resolve_and_shorten};
use crate::{Block, BlockId, Cfg, Function, Id, Inst, InstId, List, Op, Table, Value, Violation};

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
            let op = &self.function[id].op;
            let is_root = || {
                op.is_terminator() || matches!(op, Op::Param(_)) || !self.effects(op).is_removable()
            };
            if !(live[id] || self.is_placed(id) && is_root()) {
                continue;
            }
            live[id] = true;
            let mut next = Some(id);
            while let Some(user) = next {
                let mut need = |operand: Value| {
                    if let Some(used) = operand.as_inst()
                        && !std::mem::replace(&mut live[used], true)
                        && used > id
                    {
                        pending.push(used);
                    }
                };
                // A replaced instruction needs just its replacement.
                match self.slots[user] {
                    Slot { placed: true, .. } => {
                        self.function.for_each_operand(self.function[user].op, need)
                    }
                    Slot { forward, .. } => need(forward),
                }
                next = pending.pop();
            }
        }
        for (id, _) in live.iter().filter(|&(_, &live)| !live) {
            self.remove(id);
        }
    }

    /// Fails if a reachable instruction uses one that is removed or unreachable.
    pub(crate) fn build(self) -> Result<Function, Violation> {
        let Editor { function: old, slots, ends, edges, .. } = self;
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

        let mut numbers = Numbers { new_ids, slots, missing: None };
        let mut operands = Vec::with_capacity(old.operands.len());
        let mut phi_slots = PhiSlots { block: None, slot_of: old.block_table(0) };
        let mut violation = None;
        let mut insts: Arena<Inst> = sequence.iter().map(|&id| old[id]).collect();
        for ((new, inst), &id) in insts.iter_mut().zip(&sequence) {
            let is_phi = matches!(inst.op, Op::Phi(_));
            if let Some(list) = inst.op.visit_inline(
                #[inline(always)]
                |operand| *operand = numbers.of(*operand),
            ) {
                let (start, values) = (operands.len(), old.list(*list));
                match &edges {
                    Some(edges) if is_phi => {
                        let slot_of = phi_slots.of(old.block_of(id), edges);
                        let sources = cfg.predecessors(parents[new]).iter();
                        let kept = sources.map(|source| values[slot_of[order[source.index()]]]);
                        operands.extend(kept.map(|value| numbers.of(value)));
                    }
                    _ => operands.extend(values.iter().map(|&value| numbers.of(value))),
                }
                *list = List { start: start as u32, len: (operands.len() - start) as u32 };
            }
            if let Some(used) = numbers.missing.take() {
                violation =
                    Some(Violation::NotDominated { at: inst.origin, used: old[used].origin });
            }
        }
        violation.map_or(Ok(Function { insts, parents, operands, blocks, cfg, ..old }), Err)
    }
}

/// What each value of the editor is called in the finished function.
struct Numbers {
    new_ids: Table<InstId, InstId>,
    slots: Table<InstId, Slot>,
    /// An instruction that was asked for, but is in no reachable block.
    missing: Option<InstId>,
}

impl Numbers {
    #[inline(always)]
    fn of(&mut self, value: Value) -> Value {
        match value.as_inst().map(|id| self.new_ids[id]) {
            None => value,
            Some(new) if new == NONE => self.of_replaced(value),
            Some(new) => new.into(),
        }
    }

    #[cold]
    fn of_replaced(&mut self, value: Value) -> Value {
        let value = resolve_and_shorten(&mut self.slots, value);
        let Some(id) = value.as_inst() else { return value };
        if self.new_ids[id] == NONE {
            self.missing = Some(id);
        }
        self.new_ids[id].into()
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
