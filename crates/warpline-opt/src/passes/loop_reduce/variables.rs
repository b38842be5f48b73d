//! Starts and steps the new induction variables.

use warpline_ir::{InstId, Op, Place, Value};

use super::Reducer;
use crate::analysis::LoopId;
use crate::utils::Cursor;

/// How many instructions are copied to compute an address for the first iteration.
const MAX_PEELED: u32 = 32;

impl Reducer<'_> {
    /// An induction variable that begins as `start` and is advanced at each latch.
    pub(super) fn add_variable(
        &mut self,
        within: LoopId,
        start: Value,
        like: InstId,
        advance: impl Fn(&mut Cursor, Value) -> Value,
    ) -> Value {
        let phi = self.editor.add_phi(self.loops[within].header, start, self.function[like].origin);
        for &latch in &self.loops[within].latches {
            let cursor = &mut Cursor::new(&mut self.editor, Place::End(latch), like);
            let next = advance(cursor, phi.into());
            self.editor.set_incoming(phi, latch, next);
        }
        phi.into()
    }

    /// Whether no iteration goes round without relying on the instruction's result.
    pub(super) fn is_sure_to_be_used(&self, within: LoopId, id: InstId) -> bool {
        let block = self.function.block_of(id);
        self.cx.poison().poison_is_ub(id)
            && self.loops[within]
                .latches
                .iter()
                .all(|&it| self.cx.dominators().dominates(block, it))
    }

    /// An instruction's value in the first iteration, by its own arithmetic, which is shorter than its
    /// expression multiplied out. That is exact only if the first iteration is sure to rely on it.
    pub(super) fn peel(&mut self, within: LoopId, id: InstId, place: Place) -> Option<Value> {
        let mut budget = MAX_PEELED;
        let is_exact = self.is_sure_to_be_used(within, id);
        is_exact.then(|| self.first_iteration(within, id.into(), (place, id), &mut budget))?
    }

    /// Computes what `value` is in the first iteration, with at most `budget` instructions. They go
    /// to a place before the loop, and stem from the instruction that is given with it.
    fn first_iteration(
        &mut self,
        within: LoopId,
        value: Value,
        at: (Place, InstId),
        budget: &mut u32,
    ) -> Option<Value> {
        let function = self.function;
        let Some(id) = value.as_inst().filter(|_| self.loops.computes(within, function, value))
        else {
            return Some(self.freezer.current(value));
        };
        *budget = budget.checked_sub(1)?;
        let header = self.loops[within].header;
        let mut first = |value| self.first_iteration(within, value, at, budget);
        let op = match function[id].op {
            Op::Phi(inputs) if function.block_of(id) == header => {
                let entry = self.loops[within].entry?;
                let start = function.list(inputs)[function.cfg().phi_index(entry, header)];
                return Some(self.freezer.current(start));
            }
            Op::Binary(op, a, b) if !op.is_integer_division() => {
                Op::Binary(op, first(a)?, first(b)?)
            }
            Op::Cast(op, x) => Op::Cast(op, first(x)?),
            Op::Gep { base, index, scale } => {
                Op::Gep { base: first(base)?, index: first(index)?, scale }
            }
            _ => return None,
        };
        let mut cursor = Cursor::new(&mut self.editor, at.0, at.1);
        Some(match op {
            Op::Binary(op, a, b) => cursor.binary(op, a, b),
            Op::Gep { base, index, scale } => cursor.gep(base, index, scale),
            op => cursor.add(op, function[id].ty),
        })
    }
}
