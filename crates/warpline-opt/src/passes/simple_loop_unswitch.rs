//! Makes a test that a loop does not change once, before it, and has a copy of the loop for each
//! outcome.
//!
//! ```text
//! loop:                          if %c:
//!   if %c: a else: b       =>      loop: a
//!                                else:
//!                                  loop: b
//! ```
//!
//! The condition is frozen, for the loop might never have branched on it. Threads that disagreed
//! on it would run the two loops one after the other, and would not meet at a convergent operation.
//! So all threads must agree, unless the test just leaves a loop that has no such operation.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{BlockId, Effects, FactsId, Function, Inst, Op, Place, Table, Type};

use crate::analysis::{LoopId, Loops};
use crate::utils::Cursor;
use crate::utils::loops::{LoopCopier, LoopSize, close_loops, growth_budget};
use crate::{Context, Remark};

/// In a longer loop one branch counts for little, and the copy for much.
const MAX_COST: u64 = 48;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let chosen = choose(function, cx);
    if chosen.is_empty() {
        return None;
    }
    let editor = close_loops(function, cx, chosen.iter().map(|&(id, _)| id));
    let mut copier = LoopCopier::new(editor, loops, FxHashMap::default());
    for &(id, block) in chosen.iter().rev() {
        let remark = "the test is now made once, and picks one of two loops";
        cx.remark(function.terminator(block), Remark::Rewrote(remark));
        unswitch(&mut copier, loops, id, block);
    }
    copier.editor.finish_clean()
}

/// Innermost loops, in descending order, each with the block of its test.
fn choose(function: &Function, cx: &dyn Context) -> Vec<(LoopId, BlockId)> {
    let loops = cx.loops();
    let mut tests = Table::filled(loops.len(), None);
    for block in function.blocks().rev() {
        if let Some(id) = loops.innermost(block)
            && loops[id].is_innermost
            && loops[id].is_reducible
            && let Op::Branch(_, test) = function[function.terminator(block)].op
            && !test.is_const()
            && !loops.computes(id, function, test)
        {
            tests[id] = Some(block);
        }
    }
    let mut budget = growth_budget(function);
    let mut chosen = Vec::new();
    for (id, block) in tests.iter().rev().filter_map(|(id, &block)| Some((id, block?))) {
        let size = LoopSize::of(function, loops, id);
        match objection(function, cx, id, block, &size) {
            Some(reason) => cx.remark(function.terminator(block), Remark::Declined(reason)),
            None if size.insts > budget => {}
            None => {
                budget -= size.insts;
                chosen.push((id, block));
            }
        }
    }
    // A condition from a loop that is copied too may come to pass through a phi of this one.
    let copied: FxHashSet<_> = chosen.iter().map(|&(id, _)| id).collect();
    chosen.retain(|&(_, block)| {
        let home = |id| loops.innermost(function.block_of(id));
        !function.any_operand(function[function.terminator(block)].op, |test| {
            test.as_inst().and_then(home).is_some_and(|home| copied.contains(&home))
        })
    });
    chosen
}

fn objection(
    function: &Function,
    cx: &dyn Context,
    id: LoopId,
    block: BlockId,
    size: &LoopSize,
) -> Option<&'static str> {
    let loops = cx.loops();
    let Op::Branch(_, test) = function[function.terminator(block)].op else { return None };
    let leaves = block == loops[id].header
        && function.cfg().successors(block).iter().any(|&to| !loops.contains(id, to));
    if size.cost > MAX_COST {
        Some("the test never changes in the loop, but the loop is too long to copy")
    } else if leaves && !size.effects.contains(Effects::CONVERGENT)
        || cx.divergence().is_uniform(function, loops, test, block)
    {
        None
    } else {
        Some("the test never changes in the loop, but threads may disagree on it")
    }
}

/// The copy is for true, and the original for false.
fn unswitch(copier: &mut LoopCopier, loops: &Loops, id: LoopId, block: BlockId) {
    let branch = copier.editor.terminator(block).expect("the loop is whole");
    let Op::Branch(_, test) = copier.editor[branch].op else {
        unreachable!("it was chosen for it")
    };
    let condition = test.as_inst().expect("it is no constant");
    let [no, yes] = [0, 1].map(|outcome| copier.editor.add_int(Type::I1, outcome));
    let [preheader, entry] = copier.begin(id);
    copier.substitute(condition, yes);
    copier.copy_loop(id);
    copier.substitute(condition, test);
    copier.end(id);

    let editor = &mut copier.editor;
    let is_inside = |&(user, _, at): &(_, _, _)| {
        loops.contains(id, at) && loops.contains(id, editor.block_of(user))
    };
    for (user, position, _) in editor.uses(condition).filter(is_inside).collect::<Vec<_>>() {
        editor.set_operand(user, position, no);
    }
    let frozen = Cursor::new(editor, Place::End(preheader), branch).add(Op::Freeze(test), Type::I1);
    let choice = Inst { op: Op::Branch(FactsId::NONE, frozen), ..editor[branch] };
    editor.terminate(preheader, choice, &[entry, loops[id].header]);
}
