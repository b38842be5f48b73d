//! Unrolls by a count that is known only when the loop starts.

use warpline_ir::{
    BinOp, CastOp, Effects, FactsId, Function, Inst, Int, IntPredicate, LoopHints, Op, Place, Type,
    Unroll, Value,
};

use crate::analysis::{LoopId, Loops, TripCount};
use crate::utils::loops::{LoopCopier, set_hints};
use crate::utils::{Cursor, Expander, Freezer};

pub(super) fn unroll(
    function: &Function,
    loops: &Loops,
    copier: &mut LoopCopier,
    id: LoopId,
    factor: u32,
    trips: &TripCount,
    hints: LoopHints,
) {
    let test = trips.test;
    let header = loops[id].header;
    let [preheader, entry] = copier.begin(id);
    let cursor = &mut Cursor::new(&mut copier.editor, Place::End(preheader), test.compare);
    let ends = Ends::expand(cursor, trips, is_test_sure_to_run(function, loops, id));
    let has_enough = ends.has_enough(cursor, factor);
    cursor.move_to(Place::End(entry));
    let stop = ends.stop(cursor, factor);
    let guard =
        Inst::new(Op::Branch(FactsId::NONE, has_enough), Type::Void, function[test.compare].origin);
    copier.editor.terminate(preheader, guard, &[entry, header]);

    let copied = copier.open_loop(id).expect("the guard leads there");
    for _ in 0..factor {
        copier.copy_iteration(id, Some((test.block, header)));
    }
    copier.close_loop_if(id, &copied, hints, |copier, block| {
        let counter = copier.value(test.counter);
        let mut cursor = Cursor::new(&mut copier.editor, Place::End(block), test.compare);
        cursor.compare(IntPredicate::Ne, counter, stop)
    });
    set_hints(&mut copier.editor, test.block, LoopHints { unroll: Unroll::Disable, ..hints });
}

/// Whether a thread that enters the loop is sure to reach its latch.
pub(super) fn is_test_sure_to_run(function: &Function, loops: &Loops, id: LoopId) -> bool {
    let mut insts = loops.blocks(id).iter().flat_map(|&block| function.insts_in(block));
    loops[id].is_innermost
        && loops.exits(id, function.cfg()).nth(1).is_none()
        && insts.all(|id| !function.effects(&function[id].op).contains(Effects::MAY_NOT_RETURN))
}

/// The counter one step before its first test, and its limit.
struct Ends<'a> {
    trips: &'a TripCount,
    start: Value,
    limit: Value,
    /// If the test would hold of `start`, it holds after `k` steps where `k * step` is less than this.
    distance: Value,
}

impl<'a> Ends<'a> {
    fn expand(cursor: &mut Cursor, trips: &'a TripCount, is_defined: bool) -> Ends<'a> {
        let ty = cursor.editor.type_of(trips.test.counter);
        let freezer = &mut Freezer::default();
        let limit = freezer.freeze(cursor.editor, trips.test.limit);
        let mut expander = Expander { cursor, freezer };
        expander.freeze_atoms(&trips.start);
        let (variable, constant) = trips.start.clone().split_constant();
        let constant = constant.wrapping_sub(trips.step);
        let start = if let Type::Ptr(_) = ty {
            let base = expander.address(&variable);
            cursor.offset(base, constant)
        } else {
            let base = expander.integer(&variable, ty);
            cursor.binary_with(BinOp::Add, base, constant.into())
        };
        let [start, limit] =
            [start, limit].map(|it| if is_defined { it } else { cursor.add(Op::Freeze(it), ty) });
        let [from, to] = [start, limit].map(|it| match ty {
            Type::Ptr(_) => cursor.cast(CastOp::PtrToInt, it, cursor.index_type(it)),
            _ => it,
        });
        let (low, high) = if trips.step > 0 { (from, to) } else { (to, from) };
        let distance = cursor.binary(BinOp::Sub, high, low);
        let distance = cursor.binary_with(BinOp::Add, distance, trips.is_inclusive().into());
        Ends { trips, start, limit, distance }
    }

    fn steps(&self, count: u32) -> i128 {
        i128::from(count) * i128::from(self.trips.step.unsigned_abs())
    }

    /// Whether the first `factor - 1` tests are sure to hold.
    fn has_enough(&self, cursor: &mut Cursor, factor: u32) -> Value {
        let predicate = self.trips.test.predicate;
        let ty = cursor.editor.type_of(self.distance);
        if let Some(start) = cursor.editor.int(self.start) {
            let span = self.steps(factor - 1) * i128::from(self.trips.step.signum());
            let last = Int::from_signed(start.width(), start.signed() + span);
            if predicate != IntPredicate::Ne && predicate.holds(start, last) {
                let last = cursor.editor.add_int(ty, last.signed());
                return cursor.compare(predicate.swapped(), self.limit, last);
            }
        }
        let needed = cursor.editor.add_int(ty, self.steps(factor - 1));
        let is_far = cursor.compare(IntPredicate::Ugt, self.distance, needed);
        if predicate == IntPredicate::Ne {
            return is_far;
        }
        let is_entered = cursor.compare(predicate, self.start, self.limit);
        cursor.binary(BinOp::And, is_entered, is_far)
    }

    /// The counter at the test of the last iteration that is part of a whole round.
    fn stop(&self, cursor: &mut Cursor, factor: u32) -> Value {
        let round = self.steps(factor);
        let covered = if round.count_ones() == 1 {
            let rounded_up = cursor.binary_with(BinOp::Add, self.distance, self.steps(1) - 1);
            cursor.binary_with(BinOp::And, rounded_up, -round)
        } else {
            // Rounding up might wrap.
            let beyond = cursor.binary_with(BinOp::Add, self.distance, -self.steps(factor - 1) - 1);
            let further_rounds = cursor.binary_with(BinOp::UDiv, beyond, round);
            let further = cursor.binary_with(BinOp::Mul, further_rounds, round);
            cursor.binary_with(BinOp::Add, further, round)
        };
        let op = if self.trips.step > 0 { BinOp::Add } else { BinOp::Sub };
        if cursor.editor.type_of(self.start).space().is_none() {
            return cursor.binary(op, self.start, covered);
        }
        let bytes = cursor.binary_with(BinOp::Mul, covered, self.trips.step.signum().into());
        cursor.gep(self.start, bytes, 1)
    }
}
