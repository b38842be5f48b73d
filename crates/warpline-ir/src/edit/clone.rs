//! Copies a region of a function, as unrolling, peeling and unswitching do.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::import::FreshScopes;
use super::{Editor, Place};
use crate::{AliasScope, BlockId, Facts, Inst, InstId, Op, Value};

/// The copy of each block and instruction of a region.
pub struct Clones {
    blocks: FxHashMap<BlockId, BlockId>,
    copies: FxHashMap<InstId, InstId>,
    /// The instructions of the region, in order.
    originals: Vec<InstId>,
}

impl Clones {
    /// A block outside the region stands for itself.
    pub fn block(&self, block: BlockId) -> BlockId {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// A value from outside the region stands for itself.
    pub fn value(&self, value: Value) -> Value {
        value.as_inst().and_then(|id| self.copies.get(&id)).map_or(value, |&copy| copy.into())
    }

    /// Each instruction of the region, with its copy.
    pub fn insts(&self) -> impl Iterator<Item = (InstId, InstId)> {
        self.originals.iter().map(|original| (*original, self.copies[original]))
    }
}

impl Editor<'_> {
    /// Copies `region`, which does not hold the entry block. The copy leaves by the same exits, whose
    /// phis get its values, and nothing [enters](Self::enter_clone) it yet. Other uses outside the
    /// region are left for [`repair_ssa`](Self::repair_ssa).
    ///
    /// A copy keeps the origin of its original, and with it the chain of calls that brought it here.
    pub fn clone_blocks(&mut self, region: &[BlockId]) -> Clones {
        let clones = self.create_clones(region);
        // Edges come before phis, which then need not grow one operand at a time.
        for &block in region {
            let successors: Vec<_> =
                self.successors(block).iter().map(|&to| clones.block(to)).collect();
            self.set_successors(clones.block(block), &successors);
        }
        let mut scopes = FreshScopes::new(self.alias_scope_count());
        for (original, copy) in clones.insts() {
            let op = self.cloned_op(original, region, &clones);
            self.set_op(copy, op);
            self.update_facts(copy, |facts| scopes.renumber(facts));
            self.place(copy, Place::End(clones.block(self.block_of(original))));
        }
        for &block in region {
            let mut exits = self.successors(block).to_vec();
            exits.retain(|&to| clones.block(to) == to);
            for phi in exits.into_iter().flat_map(|exit| self.phis(exit)).collect::<Vec<_>>() {
                let value = clones.value(self.incoming(phi, block));
                self.set_incoming(phi, clones.block(block), value);
            }
        }
        clones
    }

    /// An instruction, other than a phi, with `map` applied to its operands and `scope_offset` added
    /// to its alias scopes.
    #[inline]
    pub fn copied(&mut self, id: InstId, scope_offset: u32, map: impl Fn(Value) -> Value) -> Inst {
        let mut inst = self[id];
        if let Some(list) = inst.op.visit_inline(|operand| *operand = map(*operand)) {
            let values: SmallVec<[_; 8]> = self.list(*list).iter().copied().map(map).collect();
            *list = self.add_list(&values);
        }
        if let Some(facts) = inst.op.facts_mut().filter(|_| scope_offset > 0) {
            *facts = self.add_facts(with_shifted_scopes(self.facts(*facts).clone(), scope_offset));
        }
        inst
    }

    /// Leads the edge from `from` to `block` to the copy of `block`, with the values that it carried.
    pub fn enter_clone(&mut self, from: BlockId, block: BlockId, clones: &Clones) {
        let phis = self.phis(block);
        let carried: Vec<_> = phis.iter().map(|&phi| self.incoming(phi, from)).collect();
        self.redirect(from, block, clones.block(block));
        for (phi, value) in phis.iter().zip(carried) {
            self.set_incoming(clones.copies[phi], from, value);
        }
    }

    fn create_clones(&mut self, region: &[BlockId]) -> Clones {
        let last = *region.last().expect("a region has blocks");
        let blocks = region.iter().map(|&block| (block, self.add_block(last))).collect();
        let originals: Vec<_> = region.iter().flat_map(|&block| self.insts_in(block)).collect();
        let copies = originals.iter().map(|&id| (id, self.create(self[id]))).collect();
        Clones { blocks, copies, originals }
    }

    fn cloned_op(&mut self, original: InstId, region: &[BlockId], clones: &Clones) -> Op {
        let mut op = self[original].op;
        let is_phi = matches!(op, Op::Phi(_));
        if let Some(list) = op.visit_inline(|operand| *operand = clones.value(*operand)) {
            let values = if is_phi {
                // The copy's predecessors were added in the order of the region.
                let predecessors = self.predecessors(self.block_of(original));
                let inside = region.iter().filter(|from| predecessors.contains(from));
                inside.map(|&from| self.incoming(original, from)).collect()
            } else {
                self.list(*list).to_vec()
            };
            let values: Vec<_> = values.into_iter().map(|value| clones.value(value)).collect();
            *list = self.add_list(&values);
        }
        op
    }
}

/// Scopes are optional, so they are dropped once the numbers run out.
fn with_shifted_scopes(facts: Facts, offset: u32) -> Facts {
    const MAX_OFFSET: u32 = 1 << 24;
    let shift = |scopes: &[AliasScope]| {
        let kept = scopes.iter().filter(|_| offset <= MAX_OFFSET);
        kept.map(|it| AliasScope { domain: it.domain + offset, scope: it.scope + offset, ..*it })
            .collect()
    };
    Facts { scopes: shift(&facts.scopes), disjoint_scopes: shift(&facts.disjoint_scopes), ..facts }
}
