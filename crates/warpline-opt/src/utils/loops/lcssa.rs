//! Loop-closed SSA form: a value leaves its loop only through a phi at an exit. A copy of the loop
//! then has only those phis to add its own values to.

use std::cmp::Reverse;

use smallvec::SmallVec;
use warpline_ir::{BlockId, Cfg, DomTree, Editor, Function, InstId, SsaUpdater, Value};

use crate::Context;
use crate::analysis::{LoopId, Loops};

/// An editor of the function in which the loops `ids` are closed.
pub(crate) fn close_loops<'f>(
    function: &'f Function,
    cx: &dyn Context,
    ids: impl Iterator<Item = LoopId>,
) -> Editor<'f> {
    let loops = cx.loops();
    let mut ids: Vec<_> = ids.collect();
    // Closing a loop adds phis to those around it and those after it.
    ids.sort_unstable_by_key(|&id| (loops.end(id), Reverse(id)));
    let mut editor = Editor::new(function);
    ids.into_iter().for_each(|id| close(&mut editor, function.cfg(), cx.dominators(), loops, id));
    editor
}

fn close(editor: &mut Editor, cfg: &Cfg, dominators: &DomTree, loops: &Loops, id: LoopId) {
    let mut exits: Vec<_> = loops.exits(id, cfg).map(|(_, to)| to).collect();
    exits.sort_unstable();
    exits.dedup();
    let closer = Closer { dominators, loops, id };
    for &block in loops.blocks(id) {
        // A value can leave only by an exit that it dominates.
        let dominated = exits.iter().copied().filter(|&exit| dominators.dominates(block, exit));
        let dominated: SmallVec<[_; 2]> = dominated.collect();
        if dominated.is_empty() {
            continue;
        }
        let escapes = |&inst: &InstId| closer.outside_uses(editor, inst).next().is_some();
        for inst in editor.insts_in(block).filter(escapes).collect::<Vec<_>>() {
            closer.close(editor, inst, &dominated);
        }
    }
}

struct Closer<'a> {
    dominators: &'a DomTree,
    loops: &'a Loops,
    id: LoopId,
}

impl Closer<'_> {
    /// Each user, the position of the operand, and the block in which it is needed.
    fn outside_uses(
        &self,
        editor: &Editor,
        inst: InstId,
    ) -> impl Iterator<Item = (InstId, usize, BlockId)> {
        editor.uses(inst).filter(|&(.., block)| !self.loops.contains(self.id, block))
    }

    fn close(&self, editor: &mut Editor, inst: InstId, exits: &[BlockId]) {
        let origin = editor[inst].origin;
        let add_phi = |&exit| (exit, Value::from(editor.add_phi(exit, inst.into(), origin)));
        let phis: SmallVec<[_; 2]> = exits.iter().map(add_phi).collect();
        let mut updater = SsaUpdater::new(editor[inst].ty, origin);
        phis.iter().for_each(|&(exit, phi)| updater.define(exit, phi));
        for (user, position, block) in self.outside_uses(editor, inst).collect::<Vec<_>>() {
            let nearest = phis.iter().rfind(|&&(exit, _)| self.dominators.dominates(exit, block));
            let value = nearest.map_or_else(|| updater.live_in(editor, block), |&(_, phi)| phi);
            editor.set_operand(user, position, value);
        }
    }
}
