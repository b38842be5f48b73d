//! Gives each loop one way in and one way back, which the other loop passes need.
//!
//! ```text
//! head:                                       head:
//!   %i = phi [0, %a], [%x, %b], [%y, %c]  =>    %i = phi [0, %a], [%next, %latch]
//!                                             latch:
//!                                               %next = phi [%x, %b], [%y, %c]
//! ```
//!
//! Only phis and jumps are added. Latches with different hints stem from different loops of the
//! source, and stay apart.

use warpline_ir::{Editor, Function, LoopHints};

use crate::analysis::{LoopId, Loops};
use crate::utils::loops::{hints, preheader, set_hints, split_predecessors};
use crate::{Context, Remark};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let mut editor = Editor::new(function);
    for id in loops.ids().filter(|&id| loops[id].is_reducible) {
        let first = function.insts_in(loops[id].header).start();
        if loops[id].entry.is_none() {
            cx.remark(first, Remark::Rewrote("the loop now has one way in"));
            preheader(&mut editor, loops, id);
        }
        if loops[id].latch().is_none() && merge_latches(function, &mut editor, loops, id) {
            cx.remark(first, Remark::Rewrote("the loop now has one way back"));
        }
    }
    editor.finish()
}

fn merge_latches(function: &Function, editor: &mut Editor, loops: &Loops, id: LoopId) -> bool {
    let latches = &loops[id].latches;
    let hints = hints(function, loops, id);
    if latches.iter().any(|&latch| editor.loop_hints(latch) != hints) {
        return false;
    }
    let merged = split_predecessors(editor, loops[id].header, latches);
    set_hints(editor, merged, hints);
    for &latch in latches {
        let back_edges = function.cfg().successors(latch).iter().filter(|&&to| to <= latch);
        if back_edges.count() == 1 {
            set_hints(editor, latch, LoopHints::default());
        }
    }
    true
}
