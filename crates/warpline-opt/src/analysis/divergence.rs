//! Which values are the same in all the threads of a block that compute them.
//!
//! A value may differ because it comes from the thread's id or from memory, because it is a phi of
//! paths that threads choose for themselves, or because threads leave its loop at different times.

use warpline_ir::{
    AddrSpace, BlockId, DomTree, Effects, Function, Geometry, InstId, Op, Table, Type, Value,
};

use super::{LoopId, Loops};

/// Each sweep follows a value once round a loop. What needs more is taken to be divergent.
const MAX_SWEEPS: usize = 6;

#[derive(Debug, PartialEq, Eq)]
pub struct Divergence {
    is_divergent: Table<InstId, bool>,
    /// The loops that threads may leave at different times.
    has_divergent_exit: Table<LoopId, bool>,
}

impl Divergence {
    pub fn new(function: &Function, dominators: &DomTree, loops: &Loops) -> Divergence {
        let filled = |is_divergent| Divergence {
            is_divergent: function.inst_table(is_divergent),
            has_divergent_exit: Table::filled(loops.len(), is_divergent),
        };
        let mut divergence = filled(false);
        let mut sweeps = 0..if loops.is_reducible() { MAX_SWEEPS } else { 0 };
        let is_settled = sweeps.any(|_| !divergence.sweep(function, dominators, loops));
        if is_settled { divergence } else { filled(true) }
    }

    /// Whether all threads of a block that reach `at` together have the same `value` there.
    pub fn is_uniform(
        &self,
        function: &Function,
        loops: &Loops,
        value: Value,
        at: BlockId,
    ) -> bool {
        let Some(id) = value.as_inst() else { return !function.has_undef(value) };
        let enclosing = loops.enclosing(function.block_of(id));
        let mut left = enclosing.take_while(|&outer| !loops.contains(outer, at));
        !self.is_divergent[id] && !left.any(|outer| self.has_divergent_exit[outer])
    }

    /// Says whether it found more that is divergent.
    fn sweep(&mut self, function: &Function, dominators: &DomTree, loops: &Loops) -> bool {
        let mut changed = false;
        // How many divergent branches come before each block in the layout.
        let mut branches_before = function.block_table(0);
        let mut branches = 0;
        for &block in loops.layout() {
            branches_before[block] = branches;
            let parts_since = |earlier: BlockId| branches_before[earlier] < branches;
            let is_divergent_join = match loops.headed_by(block) {
                Some(id) => loops[id].entry.is_none() || loops[id].latch().is_none(),
                None => dominators.parent(block).is_some_and(parts_since),
            };
            for id in function.insts_in(block) {
                let op = function[id].op;
                let is_divergent = is_source(function, op)
                    || is_divergent_join && matches!(op, Op::Phi(_))
                    || function.any_operand(op, |it| !self.is_uniform(function, loops, it, block));
                changed |= is_divergent && !std::mem::replace(&mut self.is_divergent[id], true);
            }
            let is_divergent_branch = self.is_divergent[function.terminator(block)];
            for &to in function.cfg().successors(block) {
                for id in loops.enclosing(block).take_while(|&id| !loops.contains(id, to)) {
                    let is_passed_by_all = loops.innermost(block) == Some(id)
                        && loops[id].latches.iter().all(|&it| dominators.dominates(block, it));
                    if is_divergent_branch || !is_passed_by_all && parts_since(loops[id].header) {
                        changed |= !std::mem::replace(&mut self.has_divergent_exit[id], true);
                    }
                }
            }
            branches += u32::from(is_divergent_branch);
        }
        changed
    }
}

/// Whether the result may differ between threads even if the operands do not.
fn is_source(function: &Function, op: Op) -> bool {
    match op {
        Op::Param(_) => !function.header.is_kernel,
        Op::Geometry(what, ..) => what == Geometry::ThreadId,
        // Threads may read other memory at different times, or have their own.
        Op::Load { ptr, access, .. } => {
            let is_fixed = match function.type_of(ptr) {
                Type::Ptr(AddrSpace::PARAM) => function.header.is_kernel,
                ty => ty == Type::Ptr(AddrSpace::CONSTANT),
            };
            !(is_fixed && access.is_plain())
        }
        Op::Call { .. } | Op::Freeze(_) => true,
        _ => function.effects(&op).contains(Effects::READS),
    }
}
