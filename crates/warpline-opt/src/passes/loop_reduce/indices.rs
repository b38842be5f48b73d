//! Gives a 32-bit index its own counter, where it takes several instructions to compute. That holds
//! modulo 2³², so it serves indices that may wrap too.

use warpline_ir::{BinOp, InstId, Place, Type};

use super::{Reducer, add_counter};
use crate::analysis::Recurrence;
use crate::rewrite::Cursor;
use crate::{Remark, cost};

impl Reducer<'_> {
    pub(super) fn reduce_indices(&mut self) {
        let function = self.function;
        let in_loops = function.blocks().filter(|&block| self.loops.depth(block) > 0);
        for address in in_loops.flat_map(|block| function.insts_in(block)) {
            cost::narrow_index(function, address).and_then(|index| self.reduce_index(index));
        }
    }

    fn reduce_index(&mut self, id: InstId) -> Option<()> {
        let (function, loops) = (self.function, self.loops);
        let within = loops.innermost(function.block_of(id))?;
        let is_gone = !self.ledger.is_used(id) || !self.draft.has(id);
        if is_gone || function[id].op.is_block_input() {
            return None;
        }
        let saving =
            self.ledger.remove([id], |freed| loops.contains(within, function.block_of(freed)));
        let added = self.added.entry(within).or_default();
        let pays = saving.cost > 1
            && self.analyses.pressure().around(loops, within) + *added < cost::REGISTER_BUDGET;
        let recurrence = pays.then(|| {
            let scev = self.analyses.scev();
            scev.recurrence(function, loops, within, &scev.wrapped(function, id.into()), 32)
        });
        let Some(Recurrence { start, step }) =
            recurrence.flatten().filter(|recurrence| !recurrence.step.is_zero())
        else {
            self.ledger.cancel(saving);
            return None;
        };
        *added += 1;
        self.analyses.remark(id, Remark::Rewrote("the index now has a counter of its own"));
        let editor = self.draft.edit();
        let preheader = self.preheaders.of(editor, loops, within);
        let mut cursor = Cursor::new(editor, Place::End(preheader), id);
        let [start, step] = [start, step].map(|part| cursor.expand_integer(&part, Type::I32));
        let phi = add_counter(editor, loops, within, start, id, |cursor, phi| {
            cursor.binary(BinOp::Add, phi, step)
        });
        editor.replace(id, phi);
        Some(())
    }
}
