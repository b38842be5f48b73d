//! Removes a loop that is sure to end and does nothing but count.
//!
//! ```text
//! loop:
//!   %i = phi [0], [%next]
//!   %sum = phi [%x], [%sum + 3]      =>      use(%x + 3 * (%n - 1))
//!   br (%next != %n), %loop
//! use(%sum)
//! ```
//!
//! A value that is used afterwards is computed from its recurrence and the trip count, without
//! flags. That is poison only if the value was, or the branch that ended the loop.

use warpline_ir::{
    BinOp, BlockId, Editor, Extension, Function, Inst, InstId, IntPredicate, Op, Place, Table,
    Type, Value,
};

use crate::analysis::{LoopId, Polynomial, Recurrence, TripCount};
use crate::utils::loops::{hints, preheader};
use crate::utils::{Cursor, Expander, Freezer};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let mut editor = Editor::new(function);
    let mut is_removed = Table::filled(loops.len(), false);
    // An outer loop waits for the next run.
    for id in loops.ids().filter(|&id| loops[id].is_innermost && loops[id].is_reducible) {
        let is_gone = |value: Value| {
            let home = value.as_inst().and_then(|id| loops.innermost(function.block_of(id)));
            home.is_some_and(|home| is_removed[home])
        };
        // So does one whose results are in terms of a loop that has just gone.
        if let Some(dead) = DeadLoop::of(function, cx, id).filter(|it| !it.inputs().any(is_gone)) {
            is_removed[id] = true;
            cx.remark(function.terminator(dead.exit.0), Remark::Rewrote("the loop is not needed"));
            dead.remove(&mut editor, cx);
        }
    }
    editor.finish_clean()
}

struct DeadLoop {
    id: LoopId,
    exit: (BlockId, BlockId),
    /// The values that are used after it, and the count that they follow from.
    results: Vec<(InstId, Recurrence)>,
    trips: Option<TripCount>,
}

impl DeadLoop {
    fn of(function: &Function, cx: &dyn Context, id: LoopId) -> Option<DeadLoop> {
        let loops = cx.loops();
        let insts = || loops.blocks(id).iter().flat_map(|&block| function.insts_in(block));
        if !insts().all(|inst| function.effects(&function[inst].op).is_removable()) {
            return None;
        }
        let mut exits = loops.exits(id, function.cfg());
        // One that is an outer loop's back edge holds that loop's hints.
        let exit = exits.next().filter(|&(from, to)| to > from && exits.next().is_none())?;
        let is_outside = |&user: &InstId| !loops.contains(id, function.block_of(user));
        let results: Vec<_> =
            insts().filter(|&inst| cx.uses().users(inst).iter().any(is_outside)).collect();
        if results.iter().any(|&inst| function[inst].ty.int_bits().is_none_or(|bits| bits > 64)) {
            return None;
        }
        if results.is_empty() && hints(function, loops, id).must_progress {
            return Some(DeadLoop { id, exit, results: Vec::new(), trips: None });
        }
        let scev = cx.scev();
        let trips = scev.trip_count(function, loops, cx.dominators(), id)?;
        let recurrence = |inst: InstId| {
            let bits = function[inst].ty.int_bits()?;
            let expression = scev.wrapped(function, inst.into());
            Some((inst, scev.recurrence(function, loops, id, &expression, bits)?))
        };
        let results: Vec<_> = results.into_iter().map(recurrence).collect::<Option<_>>()?;
        let is_counted =
            results.is_empty() || function.type_of(trips.test.counter).int_bits().is_some();
        (trips.is_finite(function) && is_counted).then_some(DeadLoop {
            id,
            exit,
            results,
            trips: Some(trips),
        })
    }

    /// What the results are computed from.
    fn inputs(&self) -> impl Iterator<Item = Value> {
        let trips = self.trips.iter().filter(|_| !self.results.is_empty());
        let parts = self.results.iter().flat_map(|(_, it)| [&it.start, &it.step]);
        let atoms = parts.chain(trips.clone().map(|it| &it.start)).flat_map(Polynomial::atoms);
        atoms.map(|atom| atom.value).chain(trips.map(|it| it.test.limit))
    }

    fn remove(self, editor: &mut Editor, cx: &dyn Context) {
        let (exiting, exit) = self.exit;
        let before = preheader(editor, cx.loops(), self.id);
        let branch = editor.terminator(exiting).expect("an edge leaves the block");
        if let Some(trips) = self.trips.filter(|_| !self.results.is_empty()) {
            let cursor = &mut Cursor::new(editor, Place::End(before), branch);
            let mut expander = Expander { cursor, freezer: &mut Freezer::default() };
            let count = back_edge_count(&mut expander, &trips);
            for (inst, Recurrence { start, step }) in &self.results {
                let ty = expander.cursor.editor[*inst].ty;
                let [start, step] = [start, step].map(|part| {
                    expander.freeze_atoms(part);
                    expander.integer(part, ty)
                });
                let cursor = &mut *expander.cursor;
                let count = cursor.resize(count, ty, Extension::Zero);
                // A step that is poison does no harm if it is never taken.
                let step = cursor.add(Op::Freeze(step), ty);
                let total = cursor.binary(BinOp::Mul, count, step);
                let last = cursor.binary(BinOp::Add, start, total);
                cursor.editor.replace(*inst, last);
            }
        }
        let phis = editor.phis(exit);
        let inputs: Vec<_> = phis.iter().map(|&phi| editor.incoming(phi, exiting)).collect();
        editor.terminate(before, Inst::new(Op::JUMP, Type::Void, editor[branch].origin), &[exit]);
        for (phi, input) in phis.into_iter().zip(inputs) {
            editor.set_incoming(phi, before, input);
        }
    }
}

/// How often the loop goes round, which is once less than it tests.
fn back_edge_count(expander: &mut Expander, trips: &TripCount) -> Value {
    let ty = expander.cursor.editor.type_of(trips.test.counter);
    let limit = expander.freezer.freeze(expander.cursor.editor, trips.test.limit);
    expander.freeze_atoms(&trips.start);
    let start = expander.integer(&trips.start, ty);
    let cursor = &mut *expander.cursor;
    let (low, high) = if trips.step > 0 { (start, limit) } else { (limit, start) };
    let distance = cursor.binary(BinOp::Sub, high, low);
    let step = trips.step.unsigned_abs().into();
    if trips.test.predicate == IntPredicate::Ne {
        return cursor.binary_with(BinOp::UDiv, distance, step);
    }
    let last = cursor.binary_with(BinOp::Add, distance, i128::from(trips.is_inclusive()) - 1);
    let further = cursor.binary_with(BinOp::UDiv, last, step);
    let count = cursor.binary_with(BinOp::Add, further, 1);
    let is_entered = cursor.compare(trips.test.predicate, start, limit);
    let none = cursor.editor.add_int(ty, 0);
    cursor.add(Op::Select(is_entered, count, none), ty)
}
