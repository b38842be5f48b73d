//! Moves what both arms of a diamond do out of them, which may leave them empty.

use smallvec::SmallVec;
use warpline_ir::{BlockId, Effects, FactsId, Inst, InstId, Motion, Op, Place};

use super::Simplifier;

/// How many instructions of each arm are compared with those of the other.
const WINDOW: usize = 8;

impl Simplifier<'_> {
    pub(super) fn share_common_code(&mut self, head: BlockId, arms: [BlockId; 2]) {
        let [left, right] = arms.map(|arm| self.exit_of_arm(arm));
        if let Some(join) = left.filter(|_| left == right) {
            while let Some([kept, twin]) = self.common_inst(arms) {
                self.remark(twin, "both arms do this, so it precedes the branch");
                self.editor.move_to(kept, Place::End(head), Motion::Guarded);
                self.editor.merge(kept, twin);
            }
            while self.sink_store(arms, join).is_some() {}
        }
    }

    /// Two equal instructions that could each come first in their arm. Their operands, which
    /// dominate both arms, are computed before the branch.
    fn common_inst(&self, arms: [BlockId; 2]) -> Option<[InstId; 2]> {
        let editor = &self.editor;
        let [left, right] = arms.map(|arm| self.hoistable(arm));
        left.iter().find_map(|&a| {
            let is_equal =
                |&&b: &&InstId| editor[a].op == editor[b].op && editor[a].ty == editor[b].ty;
            Some([a, *right.iter().find(is_equal)?])
        })
    }

    /// Loads are included until something may write, or may not return.
    fn hoistable(&self, arm: BlockId) -> SmallVec<[InstId; WINDOW]> {
        let editor = &self.editor;
        let mut is_fenced = false;
        let insts = editor.insts_in(arm).take(WINDOW).filter(|&id| {
            let op = editor[id].op;
            let effects = editor.effects(&op);
            is_fenced |= !effects.is_removable() || effects.contains(Effects::CONVERGENT);
            match op {
                Op::Load { .. } => !is_fenced,
                _ => effects.is_speculatable() && !op.is_terminator() && !op.is_block_input(),
            }
        });
        insts.collect()
    }

    /// Has the join do the store to one address with which both arms end.
    fn sink_store(&mut self, arms: [BlockId; 2], join: BlockId) -> Option<()> {
        let editor = &self.editor;
        if editor.predecessors(join).len() != 2 {
            return None;
        }
        let last = |arm| {
            let insts = editor.insts_in(arm).take(4 * WINDOW);
            let [last, end] = insts.fold([None; 2], |[_, last], id| [last, Some(id)]);
            last.filter(|_| end == editor.terminator(arm))
        };
        let stores = [last(arms[0])?, last(arms[1])?];
        let [
            Op::Store { facts, ptr, value, access },
            Op::Store { facts: other_facts, ptr: other_ptr, value: other, access: other_access },
        ] = stores.map(|id| editor[id].op)
        else {
            return None;
        };
        let is_alike = (ptr, access, editor.type_of(value))
            == (other_ptr, other_access, editor.type_of(other));
        if !is_alike || !access.is_plain() {
            return None;
        }
        self.remark(stores[0], "both arms end in this store, so it follows them");
        let editor = &mut self.editor;
        let store = editor[stores[0]];
        let phi = editor.add_phi(join, value, store.origin);
        editor.set_incoming(phi, arms[1], other);
        let facts = if facts == other_facts { facts } else { FactsId::NONE };
        let op = Op::Store { facts, ptr, value: phi.into(), access };
        editor.insert(Place::Start(join), Inst { op, ..store });
        stores.into_iter().for_each(|id| editor.remove(id));
        Some(())
    }
}
