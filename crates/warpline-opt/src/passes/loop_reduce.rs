//! Loop strength reduction: steps a pointer along where that is cheaper than indexing, and has
//! counters that move together share one phi.
//!
//! ```text
//! loop:                               loop:
//!   %j = add nsw i32 %i, %offset        %p = phi [%first, %entry], [%next, %loop]
//!   %p = gep %base, %j * 4        =>    use(%p)
//!   use(%p)                             %next = gep %p, 4
//! ```
//!
//! The pointer is built from the address's recurrence, without flags, so it equals the address
//! wherever that is not poison.

mod counters;
mod indices;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{Editor, Extension, Function, Inst, InstId, Op, Place, Type, Value};

use super::separate_const_offset_from_gep::is_final_address;
use crate::analysis::{LoopId, Loops, Polynomial, Recurrence, width};
use crate::cost::{self, Ledger};
use crate::rewrite::{Cursor, Draft, Preheaders};
use crate::{Analyses, Remark, Tuning};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    if !function.cfg().has_cycle() {
        return None;
    }
    let (loops, ledger) = (analyses.loops(), Ledger::new(function, analyses.uses()));
    let mut reducer = Reducer {
        function,
        analyses,
        loops,
        ledger,
        draft: Draft::new(function),
        preheaders: Preheaders::default(),
        added: FxHashMap::default(),
    };
    // From the cheapest step to the dearest: a pointer by a 32-bit stride, an index, any pointer.
    let (strided, others): (Vec<_>, Vec<_>) = reducer
        .families()
        .into_iter()
        .partition(|family| narrow_stride(function, &family.recurrence.step).is_some());
    strided.iter().for_each(|family| reducer.reduce(family));
    reducer.reduce_indices();
    others.iter().for_each(|family| reducer.reduce(family));
    for id in loops.ids() {
        reducer.share_counters(id);
    }
    reducer.draft.finish_clean()
}

struct Reducer<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    loops: &'a Loops,
    ledger: Ledger<'a>,
    draft: Draft<'a>,
    preheaders: Preheaders,
    /// The registers that each loop has gained.
    added: FxHashMap<LoopId, u32>,
}

/// Addresses in one loop that keep constant distances from each other.
struct Family {
    within: LoopId,
    recurrence: Recurrence,
    members: SmallVec<[(InstId, i64); 4]>,
}

impl Reducer<'_> {
    fn families(&self) -> Vec<Family> {
        let (function, loops) = (self.function, self.loops);
        let (mut numbers, mut families) = (FxHashMap::default(), Vec::<Family>::new());
        for block in function.blocks() {
            let Some(within) = loops.innermost(block) else { continue };
            for id in function.insts_in(block) {
                let is_candidate = is_final_address(function, self.analyses, id);
                let Some((recurrence, offset)) =
                    is_candidate.then(|| self.recurrence(within, id)).flatten()
                else {
                    continue;
                };
                let number = *numbers.entry((within, recurrence.clone())).or_insert(families.len());
                if number == families.len() {
                    families.push(Family { within, recurrence, members: SmallVec::new() });
                }
                families[number].members.push((id, offset));
            }
        }
        families
    }

    /// Of an address that is not yet a stepping pointer, with its constant part taken out.
    fn recurrence(&self, within: LoopId, id: InstId) -> Option<(Recurrence, i64)> {
        let (function, scev) = (self.function, self.analyses.scev());
        let address = scev.of(function, id.into());
        let is_pointer = |value| function.type_of(value).space().is_some();
        let is_inside = |value| self.loops.computes(within, function, value);
        if address.atoms().any(|atom| is_pointer(atom.value) && is_inside(atom.value)) {
            return None;
        }
        let Some(Recurrence { start, step }) = scev.recurrence(
            function,
            self.loops,
            within,
            &address,
            width(function, function[id].ty)?,
        ) else {
            self.analyses.remark(
                id,
                Remark::Declined("this index does not step evenly, or it may wrap: it has no nsw"),
            );
            return None;
        };
        let (start, offset) = start.split_constant();
        (!step.is_zero() && i32::try_from(offset).is_ok())
            .then_some((Recurrence { start, step }, offset))
    }

    fn reduce(&mut self, family: &Family) {
        let (function, loops, within) = (self.function, self.loops, family.within);
        let (first, Recurrence { start, step }) = (family.members[0].0, &family.recurrence);
        let ty = function[first].ty;
        if cost::narrow_index(function, first).is_some_and(|index| !self.draft.has(index)) {
            return;
        }
        let stride = narrow_stride(function, step);
        let (words, own) = (
            cost::words(function, ty),
            family.members.iter().map(|member| cost::alone(function, member.0)).sum::<u32>(),
        );
        let price = if stride.is_some() { 1 } else { words };
        let saving = self.ledger.remove(family.members.iter().map(|member| member.0), |id| {
            loops.contains(within, function.block_of(id))
        });
        // At the same price, a lone indexing instruction has the advantage of holding no register.
        let pays = saving.cost > price || saving.cost == price && saving.cost > own;
        let added = self.added.entry(within).or_default();
        let objection = match pays {
            false => Some("indexing is as cheap as stepping a pointer"),
            true if self.analyses.pressure().around(loops, within) + *added + words
                > cost::REGISTER_BUDGET =>
            {
                Some("the loop has no register to spare for a pointer")
            }
            true => None,
        };
        if let Some(reason) = objection {
            self.analyses.remark(first, Remark::Declined(reason));
            return self.ledger.cancel(saving);
        }
        *added += words;
        self.analyses.remark(
            first,
            Remark::Rewrote("the address is now a pointer that steps with the loop"),
        );
        start.atoms().chain(step.atoms()).for_each(|atom| self.ledger.keep(atom.value));

        let editor = self.draft.edit();
        let preheader = self.preheaders.of(editor, loops, within);
        let mut cursor = Cursor::new(editor, Place::End(preheader), first);
        let latch = loops[within].latch().expect("it has a recurrence");
        // If the first iteration is sure to use the address, its own arithmetic is exact, and shorter.
        let is_exact = self.analyses.poison().is_fatal(first)
            && self.analyses.dominators().dominates(function.block_of(first), latch);
        let start = match is_exact
            .then(|| on_entry(function, loops, within, &mut cursor, first.into(), &mut 32))
            .flatten()
        {
            Some(address) => cursor.offset(address, -family.members[0].1),
            None => cursor.expand_address(start),
        };
        let index_type = cursor.index_type(start);
        let (index, scale) = match stride {
            Some((value, extension, scale)) => (cursor.resize(value, index_type, extension), scale),
            None => (cursor.expand_integer(step, index_type), 1),
        };
        let phi = add_counter(editor, loops, within, start, first, |cursor, phi| {
            cursor.gep(phi, index, scale)
        });
        for &(id, offset) in &family.members {
            let address = Cursor::before(editor, id).offset(phi, offset);
            editor.replace(id, address);
        }
    }
}

/// A phi that begins as `start` and is advanced at the latch.
fn add_counter(
    editor: &mut Editor,
    loops: &Loops,
    within: LoopId,
    start: Value,
    like: InstId,
    advance: impl FnOnce(&mut Cursor, Value) -> Value,
) -> Value {
    let (header, latch) =
        (loops[within].header, loops[within].latch().expect("it has a recurrence"));
    let inputs = editor.add_list(&[start; 2]);
    let phi = editor.insert(
        Place::Start(header),
        Inst::new(Op::Phi(inputs), editor[like].ty, editor[like].origin),
    );
    let next = advance(&mut Cursor::new(editor, Place::End(latch), like), phi.into());
    let back = editor.phi_sources(header).iter().position(|&source| source == latch);
    editor.list_mut(inputs)[back.expect("a loop has a latch")] = next;
    phi.into()
}

/// Computes what `value` is in the first iteration, with at most `budget` instructions.
fn on_entry(
    function: &Function,
    loops: &Loops,
    within: LoopId,
    cursor: &mut Cursor,
    value: Value,
    budget: &mut u32,
) -> Option<Value> {
    let Some(id) = value.as_inst().filter(|&id| loops.contains(within, function.block_of(id)))
    else {
        return Some(value);
    };
    *budget = budget.checked_sub(1)?;
    let header = loops[within].header;
    let mut first = |value| on_entry(function, loops, within, cursor, value, budget);
    Some(match function[id].op {
        Op::Phi(inputs) if function.block_of(id) == header => {
            function.list(inputs)[function.cfg().phi_index(loops[within].entry?, header)]
        }
        Op::Binary(op, a, b) if !op.is_integer_division() => {
            let (a, b) = (first(a)?, first(b)?);
            cursor.binary(op, a, b)
        }
        Op::Cast(op, x) => {
            let x = first(x)?;
            cursor.cast(op, x, function[id].ty)
        }
        Op::Gep { base, index, scale } => {
            let (base, index) = (first(base)?, first(index)?);
            cursor.gep(base, index, scale)
        }
        _ => return None,
    })
}

/// A step that is a 32-bit value times a constant, which ptxas adds in one instruction.
fn narrow_stride(function: &Function, step: &Polynomial) -> Option<(Value, Extension, u32)> {
    let ([term], 1) = (step.terms(), step.atoms().count()) else { return None };
    let atom = step.atoms().next().filter(|atom| function.type_of(atom.value) == Type::I32)?;
    Some((
        atom.value,
        atom.extension(),
        u32::try_from(term.coefficient).ok().filter(|&scale| scale > 1)?,
    ))
}
