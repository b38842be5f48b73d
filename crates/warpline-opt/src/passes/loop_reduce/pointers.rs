//! Makes an address a pointer that steps with the loop. Those that keep constant distances from each
//! other share one.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use warpline_ir::{Extension, Function, InstId, Op, Place, Type, Unroll, Value};

use super::choice::Candidate;
use super::{Formula, Reducer};
use crate::analysis::{LoopId, Polynomial, Recurrence, width};
use crate::utils::loops::preheader;
use crate::utils::loops::{LoopSize, hints};
use crate::utils::{Cursor, Expander, expansion_cost};
use crate::{Remark, cost};

/// ptxas is sure to unroll a counted loop of up to this many instructions.
const MAX_UNROLLED_BY_PTXAS: u64 = 20;

pub(super) struct Pointer {
    recurrence: Recurrence,
    /// What each address adds to it.
    offsets: SmallVec<[i64; 4]>,
}

impl Reducer<'_> {
    pub(super) fn pointer_candidates(
        &self,
        within: LoopId,
        addresses: &[InstId],
    ) -> Vec<Candidate> {
        let mut groups = IndexMap::<_, (SmallVec<_>, SmallVec<_>), FxBuildHasher>::default();
        for &id in addresses {
            if let Some((recurrence, offset)) = self.recurrence(within, id) {
                groups.entry(recurrence).or_default().extend([(id, offset)]);
            }
        }
        let is_unrolled = !groups.is_empty() && self.is_unrolled_by_ptxas(within);
        let candidate = |(recurrence, (replaced, offsets))| {
            self.pointer_candidate(within, replaced, Pointer { recurrence, offsets }, is_unrolled)
        };
        groups.into_iter().map(candidate).collect()
    }

    /// Of an address that is not yet a stepping pointer, with its constant part taken out.
    fn recurrence(&self, within: LoopId, id: InstId) -> Option<(Recurrence, i64)> {
        let function = self.function;
        let scev = self.cx.scev();
        let address = scev.of(function, id.into());
        let is_pointer = |value| function.type_of(value).space().is_some();
        let is_inside = |value| self.loops.computes(within, function, value);
        if address.atoms().any(|atom| is_pointer(atom.value) && is_inside(atom.value)) {
            return None;
        }
        let bits = width(function, function[id].ty)?;
        let Some(Recurrence { start, step }) =
            scev.recurrence(function, self.loops, within, &address, bits)
        else {
            let reason = "this index does not step evenly, or it may wrap: it has no nsw";
            self.cx.remark(id, Remark::Declined(reason));
            return None;
        };
        let (start, offset) = start.split_constant();
        (!step.is_zero() && i32::try_from(offset).is_ok())
            .then_some((Recurrence { start, step }, offset))
    }

    /// Then a constant step is nearly free, for all copies but one add it in their accesses. ptxas
    /// cannot do that with an index, which for all it knows may wrap.
    fn is_unrolled_by_ptxas(&self, within: LoopId) -> bool {
        let Reducer { function, loops, .. } = *self;
        loops[within].is_innermost
            && hints(function, loops, within).unroll != Unroll::Disable
            && LoopSize::of(function, loops, within).cost <= MAX_UNROLLED_BY_PTXAS
            && self.cx.scev().latch_count(function, loops, within).is_some()
    }

    fn pointer_candidate(
        &self,
        within: LoopId,
        replaced: SmallVec<[InstId; 4]>,
        pointer: Pointer,
        is_unrolled: bool,
    ) -> Candidate {
        let function = self.function;
        let Recurrence { start, step } = &pointer.recurrence;
        let ty = function[replaced[0]].ty;
        let words = cost::words(function, ty);
        let (price, step_cost) = match step.as_constant() {
            Some(_) if is_unrolled => (1, 0),
            _ if NarrowStride::of(function, step).is_some() => (1, 0),
            _ => (words, expansion_cost(function, step, ty).saturating_sub(words)),
        };
        // The cost model takes the shift of a 64-bit index to be part of the addition. In a loop
        // ptxas often keeps it apart.
        let has_shift = matches!(function[replaced[0]].op, Op::Gep { index, scale: 2.., .. } if !cost::is_narrow(function, index));
        let start_cost = if self.is_sure_to_be_used(within, replaced[0]) {
            cost::alone(function, replaced[0]) + 1
        } else {
            expansion_cost(function, start, ty)
        };
        Candidate {
            operands: start.atoms().chain(step.atoms()).map(|atom| atom.value).collect(),
            price: (price - u32::from(has_shift)).max(1),
            setup: start_cost + step_cost,
            registers: words,
            replaced,
            formula: Formula::Pointer(pointer),
        }
    }

    pub(super) fn add_pointer(&mut self, within: LoopId, addresses: &[InstId], pointer: &Pointer) {
        let first = addresses[0];
        self.cx.remark(
            first,
            Remark::Rewrote("the address is now a pointer that steps with the loop"),
        );
        let place = Place::End(preheader(&mut self.editor, self.loops, within));
        let (index, scale) = self.expand_step(&pointer.recurrence.step, place, first);
        let peeled = self.peel(within, first, place);
        let cursor = &mut Cursor::new(&mut self.editor, place, first);
        let start = match peeled {
            Some(address) => cursor.offset(address, -pointer.offsets[0]),
            None => {
                Expander { cursor, freezer: &mut self.freezer }.address(&pointer.recurrence.start)
            }
        };
        let phi =
            self.add_variable(within, start, first, |cursor, phi| cursor.gep(phi, index, scale));
        for (&id, &offset) in addresses.iter().zip(&pointer.offsets) {
            let address = Cursor::before(&mut self.editor, id).offset(phi, offset);
            self.editor.replace(id, address);
        }
    }

    /// The index and the scale by which a pointer like `first` advances.
    fn expand_step(&mut self, step: &Polynomial, place: Place, first: InstId) -> (Value, u32) {
        let cursor = &mut Cursor::new(&mut self.editor, place, first);
        let ty = cursor.index_type(first.into());
        let mut expander = Expander { cursor, freezer: &mut self.freezer };
        expander.freeze_atoms(step);
        let Some(stride) = NarrowStride::of(self.function, step) else {
            return (expander.integer(step, ty), 1);
        };
        let index = self.freezer.current(cursor.editor.resolve(stride.index));
        (cursor.resize(index, ty, stride.extension), stride.scale)
    }
}

/// A step that is a 32-bit value times a constant, which ptxas adds in one instruction.
struct NarrowStride {
    index: Value,
    extension: Extension,
    scale: u32,
}

impl NarrowStride {
    fn of(function: &Function, step: &Polynomial) -> Option<NarrowStride> {
        let ([term], 1) = (step.terms(), step.atoms().count()) else { return None };
        let atom = step.atoms().next().filter(|atom| function.type_of(atom.value) == Type::I32)?;
        let scale = u32::try_from(term.coefficient).ok().filter(|&scale| scale > 1)?;
        Some(NarrowStride { index: atom.value, extension: atom.extension(), scale })
    }
}
