//! Loop strength reduction: steps a pointer along where that is cheaper than indexing, and has
//! induction variables that move together share one phi.
//!
//! ```text
//! loop:                               loop:
//!   %j = add nsw i32 %i, %offset        %p = phi [%first, %entry], [%next, %loop]
//!   %p = gep %base, %j * 4        =>    use(%p)
//!   use(%p)                             %next = gep %p, 4
//! ```
//!
//! The pointer is built from the address's recurrence, without flags, so it equals the address
//! wherever that is not poison. The step is used in each iteration, so it is frozen if it may be
//! `undef`.

mod indices;
mod induction;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use warpline_ir::{Editor, Extension, Function, InstId, Op, Place, Type, Value};

use crate::analysis::{LoopId, Loops, Polynomial, Recurrence, width};
use crate::utils::{Cursor, Expander, Freezer, Preheaders, Savings, is_final_address};
use crate::{Context, Remark, cost};

/// How many instructions are copied to compute an address for the first iteration.
const MAX_PEELED: u32 = 32;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut reducer = Reducer {
        function,
        cx,
        loops: cx.loops(),
        editor: Editor::new(function),
        savings: Savings::new(function, cx.uses()),
        freezer: Freezer::default(),
        preheaders: Preheaders::default(),
        added_registers: FxHashMap::default(),
    };
    // From the cheapest step to the dearest: a pointer by a 32-bit stride, an index, any pointer.
    let has_narrow_stride =
        |group: &AddressGroup| NarrowStride::of(function, &group.recurrence.step).is_some();
    let (strided, others): (Vec<_>, Vec<_>) =
        reducer.address_groups().into_iter().partition(has_narrow_stride);
    strided.iter().for_each(|group| reducer.reduce(group));
    reducer.reduce_indices();
    others.iter().for_each(|group| reducer.reduce(group));
    for within in cx.loops().ids() {
        reducer.remove_redundant_variables(within);
    }
    reducer.editor.finish_clean()
}

struct Reducer<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    loops: &'a Loops,
    editor: Editor<'a>,
    savings: Savings<'a>,
    freezer: Freezer,
    preheaders: Preheaders,
    added_registers: FxHashMap<LoopId, u32>,
}

/// Addresses in one loop that keep constant distances from each other.
struct AddressGroup {
    within: LoopId,
    recurrence: Recurrence,
    /// Each address, and what it adds to the recurrence.
    members: SmallVec<[(InstId, i64); 4]>,
}

impl Reducer<'_> {
    fn address_groups(&self) -> Vec<AddressGroup> {
        let function = self.function;
        let mut groups = IndexMap::<_, SmallVec<_>, FxBuildHasher>::default();
        for block in function.blocks() {
            let Some(within) = self.loops.innermost(block) else { continue };
            for id in function.insts_in(block).filter(|&id| is_final_address(function, self.cx, id))
            {
                if let Some((recurrence, offset)) = self.recurrence(within, id) {
                    groups.entry((within, recurrence)).or_default().push((id, offset));
                }
            }
        }
        let group = |((within, recurrence), members)| AddressGroup { within, recurrence, members };
        groups.into_iter().map(group).collect()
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

    fn reduce(&mut self, group: &AddressGroup) {
        let (first, _) = group.members[0];
        let index = cost::narrow_index(self.function, first);
        let is_reduced = index.is_some_and(|index| !self.editor.contains(index));
        if is_reduced || !self.commit(group) {
            return;
        }
        let place = Place::End(self.preheaders.of(&mut self.editor, self.loops, group.within));
        let (index, scale) = self.expand_step(group, place);
        let start = self.expand_start(group, place);
        let pointer = self
            .add_variable(group.within, start, first, |cursor, phi| cursor.gep(phi, index, scale));
        for &(id, offset) in &group.members {
            let address = Cursor::before(&mut self.editor, id).offset(pointer, offset);
            self.editor.replace(id, address);
        }
    }

    /// Counts the group as reduced, unless that would not pay.
    fn commit(&mut self, group: &AddressGroup) -> bool {
        let Reducer { function, loops, .. } = *self;
        let Recurrence { start, step } = &group.recurrence;
        let members = group.members.iter().map(|&(id, _)| id);
        let (first, _) = group.members[0];
        let words = cost::words(function, function[first].ty);
        let price = if NarrowStride::of(function, step).is_some() { 1 } else { words };
        let own_cost: u32 = members.clone().map(|id| cost::alone(function, id)).sum();
        let dead =
            self.savings.remove(members, |id| loops.contains(group.within, function.block_of(id)));
        // At the same price, a lone indexing instruction has the advantage of holding no register.
        let objection = if dead.cost < price || dead.cost == price && dead.cost <= own_cost {
            Some("indexing is as cheap as stepping a pointer")
        } else if !self.has_registers(group.within, words) {
            Some("the loop has no register to spare for a pointer")
        } else {
            None
        };
        if let Some(reason) = objection {
            self.cx.remark(first, Remark::Declined(reason));
            self.savings.roll_back(dead);
            return false;
        }
        self.cx.remark(
            first,
            Remark::Rewrote("the address is now a pointer that steps with the loop"),
        );
        *self.added_registers.entry(group.within).or_default() += words;
        start.atoms().chain(step.atoms()).for_each(|atom| self.savings.add_use(atom.value));
        true
    }

    fn has_registers(&self, within: LoopId, count: u32) -> bool {
        let added = self.added_registers.get(&within).copied().unwrap_or(0);
        self.cx.pressure().around(self.loops, within) + added + count
            <= cost::register_budget(self.function)
    }

    /// The index and the scale by which the group's pointer advances.
    fn expand_step(&mut self, group: &AddressGroup, place: Place) -> (Value, u32) {
        let (first, _) = group.members[0];
        let step = &group.recurrence.step;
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

    fn expand_start(&mut self, group: &AddressGroup, place: Place) -> Value {
        let (first, offset) = group.members[0];
        let peeled = self.peel(group.within, first, place);
        let cursor = &mut Cursor::new(&mut self.editor, place, first);
        match peeled {
            Some(address) => cursor.offset(address, -offset),
            None => {
                Expander { cursor, freezer: &mut self.freezer }.address(&group.recurrence.start)
            }
        }
    }

    /// An instruction's value in the first iteration, by its own arithmetic, which is shorter than its
    /// expression multiplied out. That is exact only if the first iteration is sure to rely on it.
    fn peel(&mut self, within: LoopId, id: InstId, place: Place) -> Option<Value> {
        let latch = self.loops[within].latch().expect("it has a recurrence");
        let is_exact = self.cx.poison().poison_is_ub(id)
            && self.cx.dominators().dominates(self.function.block_of(id), latch);
        let mut budget = MAX_PEELED;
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
            op => cursor.add(op, function[id].ty),
        })
    }

    /// An induction variable that begins as `start` and is advanced at the latch.
    fn add_variable(
        &mut self,
        within: LoopId,
        start: Value,
        like: InstId,
        advance: impl FnOnce(&mut Cursor, Value) -> Value,
    ) -> Value {
        let latch = self.loops[within].latch().expect("it has a recurrence");
        let phi = self.editor.add_phi(self.loops[within].header, start, self.function[like].origin);
        let next = advance(&mut Cursor::new(&mut self.editor, Place::End(latch), like), phi.into());
        self.editor.set_incoming(phi, latch, next);
        phi.into()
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
