//! Makes a 32-bit index an induction variable, where it takes several instructions to compute. That
//! holds modulo 2³², so it serves indices that may wrap too.

use smallvec::{SmallVec, smallvec};
use warpline_ir::{BinOp, InstId, Place, Type};

use super::choice::Candidate;
use super::{Formula, Reducer};
use crate::analysis::{LoopId, Recurrence};
use crate::utils::loops::preheader;
use crate::utils::{Cursor, Expander};
use crate::{Remark, cost};

impl Reducer<'_> {
    pub(super) fn index_candidates(&self, within: LoopId, addresses: &[InstId]) -> Vec<Candidate> {
        let Reducer { function, loops, .. } = *self;
        let left = addresses.iter().filter(|&&address| self.editor.contains(address));
        let mut indices = Vec::from_iter(left.filter_map(|&it| cost::narrow_index(function, it)));
        indices.retain(|&id| {
            loops.innermost(function.block_of(id)) == Some(within)
                && !function[id].op.is_block_input()
        });
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().filter_map(|id| self.index_candidate(within, id)).collect()
    }

    fn index_candidate(&self, within: LoopId, id: InstId) -> Option<Candidate> {
        let Reducer { function, loops, .. } = *self;
        let scev = self.cx.scev();
        let recurrence = scev
            .recurrence(function, loops, within, &scev.wrapped(function, id.into()), 32)
            .filter(|it| !it.step.is_zero())?;
        Some(Candidate {
            replaced: smallvec![id],
            operands: SmallVec::new(),
            price: 1,
            setup: 1 + recurrence.step.terms().len() as u32,
            registers: 1,
            formula: Formula::Index(recurrence),
        })
    }

    pub(super) fn add_index(&mut self, within: LoopId, id: InstId, recurrence: &Recurrence) {
        self.cx.remark(id, Remark::Rewrote("the index now has a counter of its own"));
        let preheader = preheader(&mut self.editor, self.loops, within);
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
