//! Turns an editor back into a function: orders the blocks and numbers the instructions afresh.

use std::sync::Arc;

use super::Editor;
use super::blocks::Edges;
use super::order::reverse_post_order;
use crate::{Block, BlockId, Cfg, Function, Id, Inst, InstId, List, Op, Table, Value, VerifyError};

impl Editor<'_> {
    /// The edited function, or `None` if it is the same as the original.
    pub fn finish(self) -> Option<Function> {
        if !self.is_dirty {
            return None;
        }
        let function = self.build().expect("what remains uses only what remains");
        // Pools only grow, so equal ids mean equal entries.
        let original = &*self.original;
        let is_same = function.insts == original.insts
            && function.lists == original.lists
            && function.blocks == original.blocks
            && function.cfg == original.cfg
            && function.header == original.header;
        (!is_same).then_some(function)
    }

    /// As [`finish`](Self::finish), but a function that was edited also loses its dead code.
    pub fn finish_clean(mut self) -> Option<Function> {
        if self.is_dirty {
            self.use_lists.take();
            self.remove_dead_code();
        }
        self.finish()
    }

    /// Removes what nothing observable depends on, cycles of phis included.
    pub fn remove_dead_code(&mut self) {
        self.remove_unreachable_blocks();
        let mut is_live = self.inst_table(false);
        let mut worklist = Vec::new();
        // Backwards, so that most operands are marked before the sweep reaches them.
        for (id, inst) in self.insts.iter().rev() {
            if !(is_live[id] || self.is_root(inst.op) && self.contains(id)) {
                continue;
            }
            is_live[id] = true;
            let mut next = Some(id);
            while let Some(user) = next {
                self.for_each_operand(self[user].op, |operand| {
                    let Some(used) = operand.as_inst() else { return };
                    if !std::mem::replace(&mut is_live[used], true) && used > id {
                        worklist.push(used);
                    }
                });
                next = worklist.pop();
            }
        }
        for id in is_live.ids().filter(|&id| !is_live[id]) {
            self.remove(id);
        }
    }

    #[inline]
    fn is_root(&self, op: Op) -> bool {
        op.is_terminator() || matches!(op, Op::Param(_)) || !self.effects(&op).is_removable()
    }

    /// Fails if a reachable instruction uses one that is removed or unreachable.
    pub(crate) fn build(&self) -> Result<Function, VerifyError> {
        let (order, cfg) = match &self.edges {
            Some(edges) => {
                let order = reverse_post_order(edges);
                let cfg = renumbered_graph(edges, &order);
                (order, Some(cfg).filter(|cfg| *cfg != *self.original.cfg).map(Arc::new))
            }
            None => (self.original.blocks().collect(), None),
        };
        let mut function = Function {
            dfg: self.with_insts(Table::with_capacity(self.inst_count()), Vec::new()),
            parents: Table::with_capacity(self.inst_count()),
            blocks: Table::with_capacity(order.len()),
            cfg: cfg.unwrap_or_else(|| self.original.cfg.clone()),
        };
        let new_ids = self.copy_insts(&order, &mut function);
        self.renumber_operands(&order, &new_ids, &mut function)?;
        Ok(function)
    }

    /// Fills the blocks, and says what each instruction is now called.
    fn copy_insts(&self, order: &[BlockId], function: &mut Function) -> NewIds {
        let layout = self.layout();
        let mut new_ids = self.inst_table(None);
        let insts = &mut function.dfg.insts;
        for &block in order {
            let start = InstId::new(insts.len());
            for id in layout.insts_in(block) {
                new_ids[id] = Some(insts.push(self[id]));
            }
            let end = InstId::new(insts.len());
            let new = function.blocks.push(Block { start, end, label: layout.label(block) });
            function.parents.extend(std::iter::repeat_n(new, end.index() - start.index()));
        }
        new_ids
    }

    fn renumber_operands(
        &self,
        order: &[BlockId],
        new_ids: &NewIds,
        function: &mut Function,
    ) -> Result<(), VerifyError> {
        let Function { dfg, parents, cfg, .. } = function;
        let mut phi_inputs = PhiInputs::new(self);
        let mut error = Ok(());
        dfg.lists.reserve(self.lists.len());
        for (inst, &block) in dfg.insts.values_mut().iter_mut().zip(parents.values()) {
            let Inst { op, origin, .. } = inst;
            let mut renumber = |value: Value| {
                let Some(used) = value.as_inst() else { return value };
                new_ids[used].map(Value::from).unwrap_or_else(|| {
                    error = Err((*origin, used));
                    value
                })
            };
            let is_phi = matches!(op, Op::Phi(_));
            let Some(list) = op.visit_inline(|operand| *operand = renumber(*operand)) else {
                continue;
            };
            let start = dfg.lists.len();
            let values = self.list(*list);
            if is_phi {
                let position_of = phi_inputs.positions(self, order[block.index()]);
                let sources = cfg.predecessors(block).iter().map(|from| order[from.index()]);
                dfg.lists.extend(sources.map(|from| renumber(values[position_of[from]])));
            } else {
                dfg.lists.extend(values.iter().copied().map(renumber));
            }
            *list = List { start: start as u32, len: (dfg.lists.len() - start) as u32 };
        }
        error.map_err(|(at, used)| VerifyError::NotDominated { at, used: self[used].origin })
    }
}

type NewIds = Table<InstId, Option<InstId>>;

/// Which operand of one block's phis belongs to which predecessor.
struct PhiInputs {
    block: Option<BlockId>,
    positions: Table<BlockId, usize>,
}

impl PhiInputs {
    fn new(editor: &Editor) -> PhiInputs {
        PhiInputs { block: None, positions: Table::filled(editor.blocks().len(), 0) }
    }

    fn positions(&mut self, editor: &Editor, block: BlockId) -> &Table<BlockId, usize> {
        if self.block.replace(block) != Some(block) {
            for (position, &from) in editor.predecessors(block).iter().enumerate() {
                self.positions[from] = position;
            }
        }
        &self.positions
    }
}

fn renumbered_graph(edges: &Table<BlockId, Edges>, order: &[BlockId]) -> Cfg {
    let mut new_ids = Table::filled(edges.len(), Cfg::ENTRY);
    for (position, &block) in order.iter().enumerate() {
        new_ids[block] = BlockId::new(position);
    }
    Cfg::new(order.iter().map(|&block| edges[block].successors.iter().map(|&to| new_ids[to])))
}
