//! Leads an edge past a branch whose outcome is known on that edge.
//!
//! ```text
//! first:                                 first:
//!   br %a, %second, %test                  br %a, %second, %no
//! second:                                second:
//!   br %test                       =>      br %b, %yes, %no
//! test:
//!   %c = phi [false, %first], [%b, %second]
//!   br %c, %yes, %no
//! ```
//!
//! The edges that decide the branch in one way get a copy of its block, which jumps. Each thread
//! runs what it ran before. A loop's header is never copied, so the loop keeps its one way in.
//!
//! The block that is passed was also a place where threads met again. So it stays if a convergent
//! operation needs them together.

use std::cell::OnceCell;

use smallvec::SmallVec;
use warpline_ir::{
    BlockId, Editor, Effects, Function, Inst, InstId, IntPredicate, Op, Table, Type, Value,
};

use crate::utils::{is_null, jump_to, successor_on};
use crate::{Context, Remark, cost};

/// Threads that part ways run both copies, one after the other.
const MAX_COPIED_COST: u32 = 3;
/// With phis and what else is free.
const MAX_COPIED_INSTS: usize = 48;
const MAX_PREDECESSORS: usize = 32;
/// Restoring SSA form tries a phi at each join on the way to a use, which could take quadratic
/// time. So the pass stops once it has made this many instructions for each that there was.
const MAX_GROWTH: usize = 4;
/// How many instructions may lie between a phi and the branch that it decides.
const MAX_DEPTH: u32 = 3;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut threader =
        Threader { function, cx, editor: Editor::new(function), convergent: OnceCell::new() };
    let limit = MAX_GROWTH * function.inst_count() + MAX_COPIED_INSTS * MAX_PREDECESSORS;
    for block in function.blocks() {
        if threader.editor.inst_count() > limit {
            break;
        }
        threader.visit(block);
    }
    threader.editor.finish_clean()
}

struct Threader<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    /// Whether each block dominates a convergent operation.
    convergent: OnceCell<Table<BlockId, bool>>,
}

/// A predecessor, and where the branch goes for it if that is known.
type Way = (BlockId, Option<BlockId>);

impl Threader<'_> {
    fn visit(&mut self, block: BlockId) {
        let branch = self.function.terminator(block);
        let (Op::Branch(_, test) | Op::Switch(_, test, _)) = self.editor[branch].op else { return };
        let is_header = self.function.cfg().predecessors(block).last() >= Some(&block);
        if is_header || !(2..=MAX_PREDECESSORS).contains(&self.editor.predecessors(block).len()) {
            return;
        }
        let sources = SmallVec::<[_; 8]>::from_slice(self.editor.predecessors(block));
        let way = |&from: &BlockId| {
            let outcome = self.evaluate(test, from, block, MAX_DEPTH);
            (from, outcome.and_then(|outcome| successor_on(&self.editor, block, outcome)))
        };
        let ways: SmallVec<[Way; 8]> = sources.iter().map(way).collect();
        let mut targets: SmallVec<[_; 8]> = ways.iter().filter_map(|way| way.1).collect();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let deciders = ways.iter().filter(|way| way.1 == Some(target)).map(|way| way.0);
            let deciders: SmallVec<[_; 8]> = deciders.collect();
            if deciders.len() == self.editor.predecessors(block).len() {
                jump_to(&mut self.editor, block, target);
            } else if let Some(reason) = self.objection(block, target, &ways) {
                self.cx.remark(branch, Remark::Declined(reason));
                continue;
            } else {
                self.thread(&deciders, block, target);
            }
            self.cx.remark(branch, Remark::Rewrote("a path that decides the branch now skips it"));
        }
    }

    /// The constant that `value` is in `block`, when that is entered from `from`.
    fn evaluate(
        &mut self,
        value: Value,
        from: BlockId,
        block: BlockId,
        depth: u32,
    ) -> Option<Value> {
        let Some(id) = value.as_inst().filter(|&id| self.editor.block_of(id) == block) else {
            return self.on_edge(value, from, block);
        };
        let Inst { op, ty, .. } = self.editor[id];
        if let Op::Phi(_) = op {
            return self.on_edge(self.editor.incoming(id, from), from, block);
        }
        if let Op::ICmp(predicate, a, b) = op
            && predicate.is_equality()
            && is_null(&self.editor, b) == Some(true)
        {
            let phi = a.as_inst().filter(|&id| self.editor.phis(block).contains(&id))?;
            let is_null = is_null(&self.editor, self.editor.incoming(phi, from))?;
            return Some(
                self.editor.add_int(ty, (is_null == (predicate == IntPredicate::Eq)).into()),
            );
        }
        let depth = depth.checked_sub(1)?;
        let mut operand = |value| self.evaluate(value, from, block, depth);
        let op = match op {
            Op::Cast(op, x) => Op::Cast(op, operand(x)?),
            Op::Binary(op, a, b) => Op::Binary(op, operand(a)?, operand(b)?),
            Op::ICmp(predicate, a, b) => Op::ICmp(predicate, operand(a)?, operand(b)?),
            _ => return None,
        };
        self.editor.fold(op, ty)
    }

    /// `value` if it is a constant, or its outcome if the way to the edge has just tested it.
    fn on_edge(&mut self, value: Value, mut from: BlockId, mut to: BlockId) -> Option<Value> {
        let editor = &mut self.editor;
        if value.is_const() {
            return Some(value);
        }
        if let (&[head], [_]) = (editor.predecessors(from), editor.successors(from)) {
            (from, to) = (head, from);
        }
        match (editor[editor.terminator(from)?].op, editor.successors(from)) {
            (Op::Branch(_, test), &[yes, no]) if test == value && yes != no => {
                Some(editor.add_int(Type::I1, (to == yes).into()))
            }
            _ => None,
        }
    }

    /// Why the ways to `target` must keep going through `block`.
    fn objection(&self, block: BlockId, target: BlockId, ways: &[Way]) -> Option<&'static str> {
        let editor = &self.editor;
        let insts = || editor.insts_in(block);
        let is_paid = |&id: &InstId| !editor[id].op.is_marker() && !editor[id].op.is_terminator();
        let total: u32 = insts().filter(is_paid).map(|id| cost::alone(editor, id)).sum();
        let is_unique = |id: InstId| {
            let op = editor[id].op;
            matches!(op, Op::Alloca { .. } | Op::Call { .. }) && !editor.effects(&op).is_empty()
        };
        let is_meeting_point =
            ways.iter().filter(|way| way.1.is_none_or(|to| to == target)).count() > 1;
        if target <= block {
            Some("to skip the branch, the loop would need a second back edge")
        } else if total > MAX_COPIED_COST || insts().count() > MAX_COPIED_INSTS {
            Some("to skip the branch, too much code would be copied")
        } else if insts().any(is_unique) {
            Some("to skip the branch, a call or a stack slot would be copied")
        } else if is_meeting_point && self.needs_reconvergence(block, target) {
            Some("threads meet at this branch before a convergent operation")
        } else {
            None
        }
    }

    /// Threads that leave a loop, or reach a join, wait for each other there in any case.
    fn needs_reconvergence(&self, block: BlockId, target: BlockId) -> bool {
        let convergent = self.convergent.get_or_init(|| self.blocks_above_convergent());
        let loops = self.cx.loops();
        convergent[target]
            && self.function.cfg().predecessors(target) == [block]
            && loops.innermost(block).is_none_or(|id| loops.contains(id, target))
    }

    fn blocks_above_convergent(&self) -> Table<BlockId, bool> {
        let function = self.function;
        let mut table = function.block_table(false);
        for block in function.blocks().rev() {
            let is_convergent =
                |id: InstId| function.effects(&function[id].op).contains(Effects::CONVERGENT);
            table[block] = table[block] || function.insts_in(block).any(is_convergent);
            if let Some(parent) = self.cx.dominators().parent(block) {
                table[parent] |= table[block];
            }
        }
        table
    }

    fn thread(&mut self, deciders: &[BlockId], block: BlockId, target: BlockId) {
        let clones = self.editor.clone_blocks(&[block]);
        let copy = clones.block(block);
        for &from in deciders {
            self.editor.enter_clone(from, block, &clones);
        }
        // Before the repair, which would otherwise follow the edges that the copy loses.
        let jump = Inst { op: Op::JUMP, ..self.editor[self.function.terminator(block)] };
        self.editor.terminate(copy, jump, &[target]);
        for (original, copy) in clones.insts() {
            if self.editor[original].ty != Type::Void {
                self.editor.repair_ssa(original, &[copy]);
            }
        }
        self.remove_trivial_phis(copy);
        self.remove_trivial_phis(block);
    }

    /// A constant that one of these holds may decide a later branch.
    fn remove_trivial_phis(&mut self, block: BlockId) {
        for phi in self.editor.phis(block) {
            if let Some(value) = self.editor.unique_incoming(phi) {
                self.editor.replace(phi, value);
            }
        }
    }
}
