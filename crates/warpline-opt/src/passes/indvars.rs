//! Uses what a loop's exit test says of its counter: that it cannot wrap, and that 32 bits hold it.
//!
//! ```text
//! %i = phi i64 [0], [%next]                %j = phi i32 [0], [%j.next]
//! %next = add i64 %i, 1              =>    %j.next = add nsw i32 %j, 1
//! br (%next < sext %n), %loop              %i = sext %j
//!                                          br (%j.next < %n), %loop
//! ```
//!
//! The counter lies between its start and a step past the limit. If the start is poison so is the
//! counter, and if the limit is, the branch is undefined before a second step is taken.
//!
//! No counter is widened: on a GPU a 64-bit step and test cost more than the extension they save.

use warpline_ir::{
    BinOp, CastOp, Editor, Extension, Flags, Function, IntPredicate, Op, Place, Type, Value,
};

use crate::analysis::{ExitTest, LoopId};
use crate::utils::Cursor;
use crate::utils::loops::InductionVariable;
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    for id in cx.loops().ids() {
        simplify_counter(function, cx, &mut editor, id);
    }
    editor.finish_clean()
}

fn simplify_counter(
    function: &Function,
    cx: &dyn Context,
    editor: &mut Editor,
    id: LoopId,
) -> Option<()> {
    let loops = cx.loops();
    let test = ExitTest::of(function, loops, id, loops[id].latch()?)?;
    let is_tested =
        |it: &InductionVariable| [it.phi, it.next].map(Value::from).contains(&test.counter);
    let variable = InductionVariable::all(function, loops, id).find(is_tested)?;
    let next = function[variable.next];
    let flag = if test.predicate.is_signed() { Flags::NSW } else { Flags::NUW };
    if test.predicate.is_equality() || next.flags.contains(flag) && next.ty != Type::I64 {
        return None;
    }
    let (min, max) = extent(function, cx, &test, &variable)?;
    let fits = |bits: u16| -(1 << (bits - 1)) <= min && max < 1 << (bits - 1);
    let bits = next.ty.int_bits()?;
    if bits == 64 && fits(32) {
        cx.remark(variable.phi, Remark::Rewrote("the counter fits in 32 bits"));
        narrow(editor, cx, id, &variable);
        return Some(());
    }
    let mut flags = Flags::empty();
    flags.set(Flags::NSW, fits(bits));
    flags.set(Flags::NUW, function.small_int(variable.step)? > 0 && min >= 0 && max < 1 << bits);
    if !next.flags.contains(flags) {
        cx.remark(variable.next, Remark::Rewrote("the loop ends before this can wrap"));
        editor.set(variable.next, editor[variable.next].with_flags(next.flags | flags));
    }
    Some(())
}

/// The least and the greatest that the counter and its increment are, in exact arithmetic. `None`
/// if they may leave the numbers that the test can tell apart.
fn extent(
    function: &Function,
    cx: &dyn Context,
    test: &ExitTest,
    variable: &InductionVariable,
) -> Option<(i128, i128)> {
    let bits = function[variable.phi].ty.int_bits().filter(|&bits| bits <= 64)?;
    let step = i128::from(function.small_int(variable.step)?);
    let is_signed = test.predicate.is_signed();
    let lowest = if is_signed { -(1 << (bits - 1)) } else { 0 };
    let highest = lowest + (1 << bits) - 1;
    let [start, limit] = [variable.start, test.limit].map(|value| {
        let range = cx.ranges().of(function, value);
        let is_plain = is_signed || range.is_non_negative();
        if is_plain { (range.min.into(), range.max.into()) } else { (lowest, highest) }
    });
    // The step after the last test that holds, and one more if the test lags behind.
    let overshoot = if test.counter == variable.phi.into() { 2 * step } else { step };
    let (min, max) = match (test.predicate.unsigned(), step > 0) {
        (IntPredicate::Ult, true) => (start.0, (start.1 + step).max(limit.1 - 1 + overshoot)),
        (IntPredicate::Ule, true) => (start.0, (start.1 + step).max(limit.1 + overshoot)),
        (IntPredicate::Ugt, false) => ((start.0 + step).min(limit.0 + 1 + overshoot), start.1),
        (IntPredicate::Uge, false) => ((start.0 + step).min(limit.0 + overshoot), start.1),
        _ => return None,
    };
    (lowest <= min && max <= highest).then_some((min, max))
}

fn narrow(editor: &mut Editor, cx: &dyn Context, id: LoopId, variable: &InductionVariable) {
    let &InductionVariable { phi, next, start, step } = variable;
    let natural = &cx.loops()[id];
    let entry = natural.entry.expect("it has an induction variable");
    let mut cursor = Cursor::new(editor, Place::End(entry), phi);
    let [start, step] = [start, step].map(|it| {
        let current = cursor.editor.resolve(it);
        cursor.resize(current, Type::I32, Extension::Sign)
    });
    let narrow_phi = editor.add_phi(natural.header, start, editor[phi].origin);
    let sum = Op::Binary(BinOp::Add, narrow_phi.into(), step);
    let narrow_next = Cursor::before(editor, next).add_with(sum, Type::I32, Flags::NSW);
    editor.set_incoming(narrow_phi, natural.latches[0], narrow_next);
    for (old, new) in [(next, narrow_next), (phi, narrow_phi.into())] {
        let wide = Cursor::new(editor, Place::After(old), old).cast(CastOp::SExt, new, Type::I64);
        editor.replace(old, wide);
    }
}
