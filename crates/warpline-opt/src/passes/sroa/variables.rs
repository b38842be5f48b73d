//! Puts variables in SSA form: phis on the iterated dominance frontiers of their writes, then one
//! walk of the dominator tree (Cytron and others). Phis that nothing reads are left for dead.

use smallvec::SmallVec;
use warpline_ir::{BlockId, Cfg, DomTree, Editor, Function, InstId, Table, Value};

pub(super) struct Variables<'a> {
    cfg: &'a Cfg,
    dominators: &'a DomTree,
    phis: Table<BlockId, Vec<(usize, InstId)>>,
    values: Vec<Value>,
    /// The values that writes have hidden, each with the block of the write.
    hidden: Vec<(BlockId, usize, Value)>,
    block: BlockId,
}

impl<'a> Variables<'a> {
    pub(super) fn new(
        function: &'a Function,
        editor: &mut Editor,
        dominators: &'a DomTree,
        initial: Vec<Value>,
        writes: impl Iterator<Item = (usize, BlockId)>,
    ) -> Variables<'a> {
        let cfg = function.cfg();
        let frontiers = frontiers(cfg, dominators);
        let mut writes: Vec<_> = writes.filter(|write| !frontiers[write.1].is_empty()).collect();
        writes.sort_unstable();
        writes.dedup();
        let mut phis = function.block_table(Vec::<(usize, InstId)>::new());
        while let Some((variable, block)) = writes.pop() {
            for &join in &frontiers[block] {
                if phis[join].last().is_none_or(|phi| phi.0 != variable) {
                    let origin = function[function.terminator(join)].origin;
                    phis[join].push((variable, editor.add_phi(join, initial[variable], origin)));
                    writes.push((variable, join));
                }
            }
        }
        Variables { cfg, dominators, phis, values: initial, hidden: Vec::new(), block: Cfg::ENTRY }
    }

    /// Blocks are entered in the dominator tree's preorder.
    pub(super) fn enter(&mut self, block: BlockId) {
        while let Some((_, variable, value)) =
            self.hidden.pop_if(|write| !self.dominators.dominates(write.0, block))
        {
            self.values[variable] = value;
        }
        self.block = block;
        for index in 0..self.phis[block].len() {
            let (variable, phi) = self.phis[block][index];
            self.set(variable, phi.into());
        }
    }

    pub(super) fn leave(&self, editor: &mut Editor, block: BlockId) {
        for &successor in self.cfg.successors(block) {
            let index = self.cfg.phi_index(block, successor);
            for &(variable, phi) in &self.phis[successor] {
                editor.set_operand(phi, index, self.values[variable]);
            }
        }
    }

    pub(super) fn get(&self, variable: usize) -> Value {
        self.values[variable]
    }

    pub(super) fn set(&mut self, variable: usize, value: Value) {
        self.hidden.push((
            self.block,
            variable,
            std::mem::replace(&mut self.values[variable], value),
        ));
    }
}

fn frontiers(cfg: &Cfg, dominators: &DomTree) -> Table<BlockId, SmallVec<[BlockId; 2]>> {
    let mut frontiers = Table::filled(cfg.block_count(), SmallVec::new());
    for join in cfg.blocks().filter(|&block| cfg.predecessors(block).len() > 1) {
        for &source in cfg.predecessors(join) {
            let above = std::iter::successors(Some(source), |&block| dominators.parent(block));
            for block in above.take_while(|&block| Some(block) != dominators.parent(join)) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
            }
        }
    }
    frontiers
}
