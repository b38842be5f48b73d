//! Does what `early-cse` does, merges equal phis, and replaces a load by what was last read or
//! written there.
//!
//! ```text
//! then:  store float %v, ptr %p           then:  store float %v, ptr %p
//! else:  %w = load float, ptr %p     =>   else:  %w = load float, ptr %p
//! join:  store i32 %n, ptr %other         join:  %x = phi [%v, %then], [%w, %else]
//!        %x = load float, ptr %p                 store i32 %n, ptr %other
//! ```
//!
//! No write on any path between the two may overlap. An earlier load serves only if it is no more
//! poisonous: it loses what the later one does not promise, and one wider than a lane that is asked
//! for does not serve, since a single poison byte spoils it all.

mod coercion;
mod history;

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{BlockId, Editor, Function, InstId, Op, SsaUpdater};

use self::coercion::Coercion;
use self::history::{Earlier, History};
use crate::analysis::{Iterations, MemoryLocation};
use crate::utils::AvailableExpressions;
use crate::{Context, Remark};

/// How many instructions are searched for the values of a phi, on all paths together.
const MAX_SEARCH_STEPS: usize = 256;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let history = History::new(function, cx.dominators());
    let mut gvn = Gvn { function, cx, editor: Editor::new(function), history };
    let mut expressions = AvailableExpressions::new(function, cx);
    for &block in cx.dominators().preorder() {
        gvn.merge_equal_phis(block);
        for id in function.insts_in(block) {
            match function[id].op {
                Op::Load { .. } | Op::Store { .. } => gvn.visit_access(id),
                Op::Intrinsic { intrinsic, .. } if intrinsic.is_bulk_memory() => gvn.visit_fill(id),
                _ => expressions.visit(&mut gvn.editor, id),
            }
        }
    }
    gvn.editor.finish()
}

struct Gvn<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    history: History<'a>,
}

/// What a search backwards through a block comes to.
enum Found {
    Access(InstId),
    Nothing,
    Clobber,
}

impl Gvn<'_> {
    fn merge_equal_phis(&mut self, block: BlockId) {
        let count = self.function.phis(block).count();
        if count < 2 {
            return;
        }
        let mut seen = FxHashMap::with_capacity_and_hasher(count, Default::default());
        let mut duplicates = Vec::new();
        for (phi, _) in self.function.phis(block) {
            let Op::Phi(inputs) = self.editor[phi].op else { continue };
            let first = *seen.entry(self.editor.list(inputs)).or_insert(phi);
            duplicates.extend((first != phi).then_some((first, phi)));
        }
        for (first, phi) in duplicates {
            self.cx.remark(phi, Remark::Rewrote("an equal, earlier value serves for this one"));
            self.editor.merge(first, phi);
        }
    }

    fn visit_fill(&mut self, id: InstId) {
        if let Some((written, None)) = MemoryLocation::of_bulk(&self.editor, self.editor[id].op) {
            self.history.add(&self.editor, id, &written);
        }
    }

    fn visit_access(&mut self, id: InstId) {
        let Some(location) = MemoryLocation::of(&self.editor, id) else { return };
        let earlier = self.history.add(&self.editor, id, &location);
        if !matches!(self.editor[id].op, Op::Load { .. }) {
            return;
        }
        let Earlier { dominating, is_on_some_path } = earlier;
        let Some(is_replaced) = dominating
            .map(|(access, offset)| self.forward(access, offset, id, &location))
            .or(is_on_some_path.then_some(false))
        else {
            return;
        };
        if is_replaced || is_on_some_path && self.join_paths(id, &location) {
            let reason = "what was last read or written there serves for this load";
            self.cx.remark(id, Remark::Rewrote(reason));
        } else if dominating.is_some() {
            let reason = "this is read again: it may have been written meanwhile";
            self.cx.remark(id, Remark::Declined(reason));
        }
    }

    /// Replaces `load` by the bytes at `offset` of an access that dominates it.
    fn forward(
        &mut self,
        earlier: InstId,
        offset: u64,
        load: InstId,
        read: &MemoryLocation,
    ) -> bool {
        let Gvn { function, cx, .. } = *self;
        let Some(coercion) = Coercion::new(&self.editor, earlier, offset, load) else {
            return false;
        };
        let writers = cx.clobbers().between(function, cx.loops(), earlier, load);
        if writers.may_write(&self.editor, cx.aliases(), read) {
            return false;
        }
        let value = coercion.apply(&mut self.editor, load);
        self.editor.replace(load, value);
        true
    }

    /// Replaces `load` by phis, if each path to it has an access of its own.
    fn join_paths(&mut self, load: InstId, read: &MemoryLocation) -> bool {
        let Some(accesses) = self.accesses_on_all_paths(load, read) else { return false };
        let mut updater = SsaUpdater::new(self.editor[load].ty, self.editor[load].origin);
        for access in accesses {
            let value = coercion::whole_value(&mut self.editor, access);
            updater.define(self.function.block_of(access), value);
        }
        let value = updater.live_in(&mut self.editor, self.function.block_of(load));
        self.editor.replace(load, value);
        true
    }

    fn accesses_on_all_paths(&self, load: InstId, read: &MemoryLocation) -> Option<Vec<InstId>> {
        let function = self.function;
        let home = function.block_of(load);
        let mut steps = 0;
        let before = function.insts_in(home).rev().skip_while(|&id| id >= load);
        if function.insts_in(home).len() > MAX_SEARCH_STEPS * 4
            || !matches!(self.search(before, load, read, &mut steps), Found::Nothing)
        {
            return None;
        }
        let mut accesses = Vec::new();
        let mut seen = FxHashSet::default();
        let mut worklist = vec![home];
        while let Some(block) = worklist.pop() {
            let predecessors = function.cfg().predecessors(block);
            // A path that comes round a loop is left to `loop-promote`.
            if predecessors.is_empty() || predecessors.iter().any(|&from| from >= block) {
                return None;
            }
            for &from in predecessors.iter().filter(|&&from| seen.insert(from)) {
                match self.search(function.insts_in(from).rev(), load, read, &mut steps) {
                    Found::Access(access) => accesses.push(access),
                    Found::Nothing => worklist.push(from),
                    Found::Clobber => return None,
                }
            }
        }
        Some(accesses)
    }

    fn search(
        &self,
        backwards: impl Iterator<Item = InstId>,
        load: InstId,
        read: &MemoryLocation,
        steps: &mut usize,
    ) -> Found {
        let editor = &self.editor;
        for id in backwards {
            *steps += 1;
            if MemoryLocation::of(editor, id).and_then(|it| it.distance_to(read, editor)) == Some(0)
                && coercion::accessed_type(editor, id) == editor[load].ty
            {
                return Found::Access(id);
            }
            if *steps > MAX_SEARCH_STEPS
                || read.base == id.into()
                || self.cx.aliases().may_write(editor, id, read, Iterations::Same)
            {
                return Found::Clobber;
            }
        }
        Found::Nothing
    }
}
