//! Turns an editor back into a function: orders the blocks, applies the replacements and numbers
//! the instructions afresh.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::{black_box, select_unpredictable};
use std::sync::Arc;

use la_arena::Arena;

use super::blocks::Edges;
use super::{Editor, NONE, Slot, resolve_and_shorten};
use crate::{
    Block, BlockId, Cfg, Function, Id, Inst, InstId, List, Op, Origin, Table, Value, Violation,
};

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
        let count = self.inst_count();
        let (mut live, mut pending) = (vec![false; count + 1], Vec::new());
        live[count] = true;
        // Backwards, so that most instructions are known to be live by the time they are met.
        for id in (0..count).rev().map(InstId::new) {
            let is_root = || {
                let op = &self[id].op;
                op.is_terminator() || matches!(op, Op::Param(_)) || !self.effects(op).is_removable()
            };
            if !(live[id.index()] || self.is_placed(id) && is_root()) {
                continue;
            }
            live[id.index()] = true;
            let mut next = Some(id);
            while let Some(user) = next {
                let mut need = |operand: Value| {
                    let used = operand.index_or_spare(count);
                    if operand.is_after(id) && !live[used] {
                        pending.push(InstId::new(used));
                    }
                    live[used] = true;
                };
                // A replaced instruction needs just its replacement.
                match self.slots[user] {
                    Slot { placed: true, .. } => self.for_each_operand_padded(self[user].op, need),
                    Slot { forward, .. } => need(forward),
                }
                next = pending.pop();
            }
        }
        for index in (0..count).filter(|&index| !live[index]) {
            self.remove(InstId::new(index));
        }
    }

    /// Fails if a reachable instruction uses one that is removed or unreachable.
    pub(crate) fn build(mut self) -> Result<Function, Violation> {
        let edges = self.edges.take();
        let order = edges.as_ref().map_or_else(|| self.blocks().collect(), reverse_post_order);
        let cfg = edges.as_ref().map(|edges| renumbered_graph(edges, &order));
        let cfg = cfg.filter(|cfg| *cfg != *self.cfg).map_or_else(|| self.cfg.clone(), Arc::new);
        let Layout { mut insts, parents, blocks, new_ids } = self.lay_out(&order);

        let Editor { function: old, mut slots, .. } = self;
        let mut operands = Vec::with_capacity(old.operands.len());
        let mut phi_slots = PhiSlots { block: None, slot_of: old.block_table(0) };
        let mut numbers = Numbers { slots: &mut slots, missing: None };
        let mut padding = Value::PADDING;
        // Were it seen to be unused, writing to it would become a branch again.
        let padding = black_box(&mut padding);
        for (inst, &block) in insts.values_mut().iter_mut().zip(parents.values()) {
            let Inst { op, origin, .. } = inst;
            let mut renumber = |value| numbers.of(&new_ids, value, origin);
            if op.has_fixed_operands() {
                for position in 0..2 {
                    let operand = op.operand_mut(position).unwrap_or(padding);
                    *operand = renumber(*operand);
                }
                op.operand_mut(2).into_iter().for_each(|third| *third = renumber(*third));
                continue;
            }
            let is_phi = matches!(op, Op::Phi(_));
            let Some(list) = op.visit_inline(|operand| *operand = renumber(*operand)) else {
                continue;
            };
            let (start, values) = (operands.len(), old.list(*list));
            match &edges {
                Some(edges) if is_phi => {
                    let slot_of = phi_slots.of(order[block.index()], edges);
                    let sources = cfg.predecessors(block).iter();
                    let kept = sources.map(|source| values[slot_of[order[source.index()]]]);
                    operands.extend(kept.map(renumber));
                }
                _ => operands.extend(values.iter().copied().map(renumber)),
            }
            *list = List { start: start as u32, len: (operands.len() - start) as u32 };
        }
        match numbers.missing {
            Some((at, used)) => Err(Violation::NotDominated { at, used: old[used].origin }),
            None => Ok(Function { insts, parents, operands, blocks, cfg, ..old }),
        }
    }

    fn lay_out(&self, order: &[BlockId]) -> Layout {
        let (count, slots) = (self.inst_count(), self.slots.values());
        let (mut insts, mut parents) = (Table::with_capacity(count), Table::with_capacity(count));
        let (mut blocks, mut new_ids) = (Arena::with_capacity(order.len()), vec![NONE; count + 1]);
        new_ids[count] = InstId::new(0);
        for &block in order {
            let (start, mut id) = (InstId::new(insts.len()), self.ends[block].first);
            while id != NONE {
                // Most instructions still follow the one that they did, and are copied together.
                let (first, mut end) = (id.index(), id.index());
                while id.index() == end {
                    new_ids[end] = InstId::new(insts.len() + end - first);
                    id = slots[end].next;
                    end += 1;
                }
                insts.extend_from_slice(&self.insts.values()[first..end]);
            }
            let new = blocks.alloc(Block { start, end: InstId::new(insts.len()), ..self[block] });
            parents.extend(std::iter::repeat_n(new, insts.len() - start.index()));
        }
        Layout { insts, parents, blocks, new_ids }
    }
}

/// The instructions in their new order, still with the old numbers for operands.
struct Layout {
    insts: Table<InstId, Inst>,
    parents: Table<InstId, BlockId>,
    blocks: Arena<Block>,
    /// With a spare entry for the constants.
    new_ids: Vec<InstId>,
}

/// Says what each value of the editor is called in the finished function.
struct Numbers<'a> {
    slots: &'a mut Table<InstId, Slot>,
    /// A user, and the instruction that it needs but that is in no reachable block.
    missing: Option<(Origin, InstId)>,
}

impl Numbers<'_> {
    #[inline(always)]
    fn of(&mut self, new_ids: &[InstId], value: Value, user: &Origin) -> Value {
        match new_ids[value.index_or_spare(new_ids.len() - 1)] {
            new if new == NONE => self.of_replaced(new_ids, value, *user),
            new => select_unpredictable(value.is_const(), value, new.into()),
        }
    }

    #[cold]
    #[inline(never)]
    fn of_replaced(&mut self, new_ids: &[InstId], value: Value, user: Origin) -> Value {
        let value = resolve_and_shorten(self.slots, value);
        let Some(id) = value.as_inst() else { return value };
        if new_ids[id.index()] == NONE {
            self.missing = Some((user, id));
        }
        new_ids[id.index()].into()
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
