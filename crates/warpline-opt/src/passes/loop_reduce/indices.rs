//! Makes a 32-bit index an induction variable, where it takes several instructions to compute. That
//! holds modulo 2³², so it serves indices that may wrap too.

use warpline_ir::{BinOp, InstId, Place, Type};

use super::Reducer;
use crate::analysis::{LoopId, Recurrence};
use crate::utils::{Cursor, Expander};
use crate::{Remark, cost};

impl Reducer<'_> {
    pub(super) fn reduce_indices(&mut self) {
        let Reducer { function, loops, .. } = *self;
        let in_loops = function.blocks().filter(|&block| loops.depth(block) > 0);
        for address in in_loops.flat_map(|block| function.insts_in(block)) {
            if let Some(index) = cost::narrow_index(function, address)
                && let Some(within) = loops.innermost(function.block_of(index))
                && let Some(recurrence) = self.commit_index(within, index)
            {
                self.reduce_index(within, index, &recurrence);
            }
        }
    }

    /// Counts the index as reduced and gives its recurrence, unless it has none or that would not pay.
    fn commit_index(&mut self, within: LoopId, id: InstId) -> Option<Recurrence> {
        let Reducer { function, loops, .. } = *self;
        let is_gone = !self.savings.is_used(id) || !self.editor.contains(id);
        if is_gone || function[id].op.is_block_input() {
            return None;
        }
        let dead = self.savings.remove([id], |it| loops.contains(within, function.block_of(it)));
        if dead.cost > 1 && self.has_registers(within, 1) {
            let scev = self.cx.scev();
            let recurrence =
                scev.recurrence(function, loops, within, &scev.wrapped(function, id.into()), 32);
            if let Some(recurrence) = recurrence.filter(|it| !it.step.is_zero()) {
                *self.added_registers.entry(within).or_default() += 1;
                return Some(recurrence);
            }
        }
        self.savings.roll_back(dead);
        None
    }

    fn reduce_index(&mut self, within: LoopId, id: InstId, recurrence: &Recurrence) {
        self.cx.remark(id, Remark::Rewrote("the index now has a counter of its own"));
        let preheader = self.preheaders.of(&mut self.editor, self.loops, within);
        let place = Place::End(preheader);
        let peeled = self.peel(within, id, place);
        let cursor = &mut Cursor::new(&mut self.editor, place, id);
        let mut expander = Expander { cursor, freezer: &mut self.freezer };
        expander.freeze_atoms(&recurrence.step);
        let start = peeled.unwrap_or_else(|| expander.integer(&recurrence.start, Type::I32));
        let step = expander.integer(&recurrence.step, Type::I32);
        let phi = self
            .add_variable(within, start, id, |cursor, phi| cursor.binary(BinOp::Add, phi, step));
        self.editor.replace(id, phi);
    }
}
