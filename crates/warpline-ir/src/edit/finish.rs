//! Turns an editor back into a function: orders the blocks and numbers the instructions afresh.

use std::sync::Arc;

use super::Editor;
use super::blocks::Edges;
use super::order::reverse_post_order;
use crate::{
    Block, BlockId, Cfg, DataFlowGraph, Function, Id, Inst, InstId, List, Op, Origin, Table, Value,
    VerifyError,
};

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
        let is_live = self.liveness();
        for id in is_live.ids().filter(|&id| !is_live[id]) {
            self.remove(id);
        }
    }

    fn liveness(&self) -> Table<InstId, bool> {
        let dfg: &DataFlowGraph = self;
        let mut is_live = dfg.inst_table(false);
        let mut worklist = Vec::new();
        // Backwards, so that most operands are marked before the sweep reaches them.
        for (id, inst) in dfg.insts.iter().rev() {
            if !(is_live[id] || self.is_root(inst.op) && self.contains(id)) {
                continue;
            }
            is_live[id] = true;
            let mut next = Some(id);
            while let Some(user) = next {
                dfg.for_each_operand(dfg[user].op, |operand| {
                    let Some(used) = operand.as_inst() else { return };
                    if !std::mem::replace(&mut is_live[used], true) && used > id {
                        worklist.push(used);
                    }
                });
                next = worklist.pop();
            }
        }
        is_live
    }

    #[inline]
    fn is_root(&self, op: Op) -> bool {
        op.is_terminator() || matches!(op, Op::Param(_)) || !self.effects(&op).is_removable()
    }

    /// Fails if a reachable instruction uses one that is removed, unreachable or yet to come.
    pub(crate) fn build(&self) -> Result<Function, VerifyError> {
        let Some(edges) = &self.edges else {
            let order: Vec<_> = self.original.blocks().collect();
            return Renumbering::new(self).build(&order, self.original.cfg.clone());
        };
        let order = reverse_post_order(edges);
        let cfg = renumbered_graph(edges, &order);
        let cfg = if cfg == *self.original.cfg { self.original.cfg.clone() } else { Arc::new(cfg) };
        Renumbering::new(self).build(&order, cfg)
    }
}

/// Copies an editor's instructions in their final order.
struct Renumbering<'a> {
    editor: &'a Editor<'a>,
    old: &'a DataFlowGraph,
    /// What each instruction that has been copied is now called.
    new_ids: Table<InstId, Option<InstId>>,
    insts: Table<InstId, Inst>,
    lists: Vec<Value>,
    phis: Vec<Phi>,
    /// The first user of an instruction that has no new id, and that instruction.
    undefined: Option<(Origin, InstId)>,
}

/// A copied phi, with its list in the editor and its new one.
struct Phi {
    id: InstId,
    old: List,
    new: List,
}

impl<'a> Renumbering<'a> {
    fn new(editor: &'a Editor<'a>) -> Renumbering<'a> {
        Renumbering {
            editor,
            old: editor,
            new_ids: editor.inst_table(None),
            insts: Table::with_capacity(editor.layout().len()),
            lists: Vec::with_capacity(editor.lists.len()),
            phis: Vec::new(),
            undefined: None,
        }
    }

    /// `order` has the editor's block for each of `cfg`.
    fn build(mut self, order: &[BlockId], cfg: Arc<Cfg>) -> Result<Function, VerifyError> {
        let editor = self.editor;
        let layout = editor.layout();
        let mut blocks = Table::with_capacity(order.len());
        let mut parents = Table::with_capacity(layout.len());
        for (&block, new) in order.iter().zip(cfg.blocks()) {
            let start = InstId::new(self.insts.len());
            let predecessors = cfg.predecessors(new).len();
            for id in layout.insts_in(block) {
                self.copy(id, predecessors);
            }
            let end = InstId::new(self.insts.len());
            blocks.push(Block { start, end, label: layout.label(block) });
            parents.extend(std::iter::repeat_n(new, end.index() - start.index()));
        }
        self.fill_phis(order, &cfg, &parents);
        if let Some((at, used)) = self.undefined {
            return Err(VerifyError::NotDominated { at, used: editor[used].origin });
        }
        Ok(Function { dfg: editor.with_insts(self.insts, self.lists), parents, blocks, cfg })
    }

    /// A phi's operands may come later, so it only gets room for them.
    #[inline]
    fn copy(&mut self, id: InstId, predecessors: usize) {
        let mut inst = self.old[id];
        let origin = inst.origin;
        if let Op::Phi(old) = &mut inst.op {
            let new = List { start: self.lists.len() as u32, len: predecessors as u32 };
            self.lists.resize(new.range().end, id.into());
            self.phis.push(Phi { id: InstId::new(self.insts.len()), old: *old, new });
            *old = new;
        } else if let Some(list) = inst.op.visit_inline(|it| *it = self.renumber(*it, origin)) {
            *list = self.add_list(self.old.list(*list), origin);
        }
        self.new_ids[id] = Some(self.insts.push(inst));
    }

    /// Puts each phi's operands in the order of its block's new predecessors.
    fn fill_phis(&mut self, order: &[BlockId], cfg: &Cfg, parents: &Table<InstId, BlockId>) {
        let editor = self.editor;
        let mut old_positions = Table::filled(editor.blocks().len(), 0);
        for phis in std::mem::take(&mut self.phis).chunk_by(|a, b| parents[a.id] == parents[b.id]) {
            let block = parents[phis[0].id];
            for (position, &from) in editor.predecessors(order[block.index()]).iter().enumerate() {
                old_positions[from] = position;
            }
            for phi in phis {
                for (at, from) in phi.new.range().zip(cfg.predecessors(block)) {
                    let value = editor.list(phi.old)[old_positions[order[from.index()]]];
                    self.lists[at] = self.renumber(value, self.insts[phi.id].origin);
                }
            }
        }
    }

    fn add_list(&mut self, values: &[Value], user: Origin) -> List {
        let start = self.lists.len() as u32;
        for &value in values {
            let value = self.renumber(value, user);
            self.lists.push(value);
        }
        List { start, len: self.lists.len() as u32 - start }
    }

    #[inline(always)]
    fn renumber(&mut self, value: Value, user: Origin) -> Value {
        let Some(used) = value.as_inst() else { return value };
        let Some(new) = self.new_ids[used] else {
            self.undefined.get_or_insert((user, used));
            return value;
        };
        new.into()
    }
}

fn renumbered_graph(edges: &Table<BlockId, Edges>, order: &[BlockId]) -> Cfg {
    let mut new_ids = Table::filled(edges.len(), Cfg::ENTRY);
    for (position, &block) in order.iter().enumerate() {
        new_ids[block] = BlockId::new(position);
    }
    Cfg::new(order.iter().map(|&block| edges[block].successors.iter().map(|&to| new_ids[to])))
}
