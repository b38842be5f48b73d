//! Moves a loop's test from its top to its bottom, and guards the loop with a copy of it.
//!
//! ```text
//! head:                                 br (0 < %n), %body, %exit
//!   %i = phi [0], [%next]             body:
//!   br (%i < %n), %body, %exit   =>     %i = phi [0], [%next]
//! body:                                 %next = add %i, 1
//!   %next = add %i, 1                   br (%next < %n), %body, %exit
//!   br %head
//! ```
//!
//! An iteration then takes one branch, and the body is sure to run once the loop is entered. Each
//! thread runs the same instructions as before. A header with a convergent operation is not copied:
//! threads that ran it together might come to run different copies.

use warpline_ir::{BlockId, Editor, Effects, Function, InstId, LoopHints, Op, SsaUpdater};

use crate::analysis::{ExitTest, LoopId, Loops};
use crate::utils::loops::{code_size, hints, preheader, set_hints};
use crate::{Context, Remark};

/// The most machine instructions that are copied.
const MAX_HEADER_COST: u64 = 16;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let mut editor = Editor::new(function);
    for id in loops.ids().filter(|&id| loops[id].is_reducible) {
        let Some(body) = body_after_test(function, cx, id) else { continue };
        let test = function.terminator(loops[id].header);
        match objection(function, loops[id].header) {
            Some(reason) => cx.remark(test, Remark::Declined(reason)),
            None => {
                cx.remark(test, Remark::Rewrote("the loop now tests at its end, behind a guard"));
                rotate(function, &mut editor, loops, id, body);
            }
        }
    }
    editor.finish()
}

/// Where the header goes on, if its test would serve the loop better at the end.
fn body_after_test(function: &Function, cx: &dyn Context, id: LoopId) -> Option<BlockId> {
    let loops = cx.loops();
    let cfg = function.cfg();
    let is_inside = |&block: &BlockId| loops.contains(id, block);
    let &[first, second] = cfg.successors(loops[id].header) else { return None };
    let (body, exit) = if is_inside(&first) { (first, second) } else { (second, first) };
    let latch = loops[id].latch()?;
    // A back edge of an outer loop must not be copied.
    let leaves = !is_inside(&exit) && exit > loops[id].header;
    // A latch that leaves may be a `break`, with the count still tested at the top.
    let counts = |block| {
        ExitTest::of(function, loops, id, block)
            .is_some_and(|test| cx.scev().exit_count(function, loops, id, test).is_some())
    };
    let is_better = || {
        cfg.successors(latch).iter().all(is_inside)
            || latch != loops[id].header
                && loops.innermost(latch) == Some(id)
                && counts(loops[id].header)
                && !counts(latch)
    };
    (leaves && is_better()).then_some(body)
}

fn objection(function: &Function, header: BlockId) -> Option<&'static str> {
    let is_convergent =
        |id: InstId| function.effects(&function[id].op).contains(Effects::CONVERGENT);
    if function.insts_in(header).any(is_convergent) {
        return Some("the loop's test involves other threads, so it is not copied");
    }
    let cost: u64 = function.insts_in(header).map(|id| code_size(function, id)).sum();
    (cost > MAX_HEADER_COST).then_some("the loop's test is too long to copy")
}

fn rotate(function: &Function, editor: &mut Editor, loops: &Loops, id: LoopId, body: BlockId) {
    let header = loops[id].header;
    let latch = loops[id].latches[0];
    // The body may be an inner loop's header, or have its guard by now.
    let stays = function.cfg().successors(header).iter().position(|&to| to == body);
    let body = editor.successors(header)[stays.expect("the header leads there")];
    let new_header = editor.split_edge(header, body);
    let entry = preheader(editor, loops, id);
    let guard = editor.clone_blocks(&[header]);
    editor.enter_clone(entry, header, &guard);
    for (original, copy) in guard.insts() {
        repair_uses(editor, loops, id, new_header, [original, copy]);
        // No back edge parts it from the iteration before any more.
        editor.drop_alias_scopes(original);
    }
    // The loop needs a way in that is its own.
    editor.split_edge(guard.block(header), new_header);
    set_hints(editor, guard.block(header), LoopHints::default());
    set_hints(editor, header, hints(function, loops, id));
    if function.cfg().successors(latch).iter().all(|&to| to == header || to > latch) {
        set_hints(editor, latch, LoopHints::default());
    }
}

/// A value of the header now has two definitions.
fn repair_uses(
    editor: &mut Editor,
    loops: &Loops,
    id: LoopId,
    new_header: BlockId,
    definitions: [InstId; 2],
) {
    let [original, _] = definitions;
    let header = editor.block_of(original);
    let mut updater = SsaUpdater::new(editor[original].ty, editor[original].origin);
    definitions.iter().for_each(|&it| updater.define(editor.block_of(it), it.into()));
    let uses: Vec<_> = editor.uses(original).filter(|&(.., block)| block != header).collect();
    for (user, position, block) in uses {
        // That saves a walk through the body.
        let from = if loops.contains(id, block) { new_header } else { block };
        let value = match editor[user].op {
            Op::Phi(_) => updater.live_out(editor, from),
            _ => updater.live_in(editor, from),
        };
        editor.set_operand(user, position, value);
    }
}
