//! Moves what a loop computes again and again to before the loop.
//!
//! ```text
//! loop:                              %row = mul i32 %y, %width
//!   %row = mul i32 %y, %width   =>   loop:
//!   use(%row, %i)                      use(%row, %i)
//! ```
//!
//! What cannot fault may always move, and that includes a load within a slot or a parameter of known
//! size. A division or another load moves only if it is sure to run, and a load only if the loop
//! writes nothing that overlaps. Each result takes a register for the whole loop, so a loop that is
//! short of them keeps its cheap instructions.

use rustc_hash::FxHashMap;
use warpline_ir::{BlockId, Editor, Function, InstId, Motion, Op, Place, Table};

use crate::analysis::{LoopId, Loops, MemoryLocation, MustExecute};
use crate::utils::loops::preheader;
use crate::{Context, Remark, cost};

/// What costs no more than this is recomputed rather than kept in a scarce register.
const MAX_RECOMPUTED_COST: u32 = 2;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let loops = cx.loops();
    let mut licm = Licm {
        function,
        cx,
        loops,
        editor: Editor::new(function),
        blocks: function.insts().map(|(id, _)| function.block_of(id)).collect(),
        added_registers: FxHashMap::default(),
    };
    let must_execute = MustExecute::new(function, loops);
    for block in function.blocks() {
        let Some(innermost) = loops.innermost(block) else { continue };
        for id in function.insts_in(block) {
            licm.visit(id, innermost, must_execute.contains(function, id));
        }
    }
    licm.editor.finish()
}

struct Licm<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    loops: &'a Loops,
    editor: Editor<'a>,
    /// For each instruction, a block of the original that is in the loops that it is now in.
    blocks: Table<InstId, BlockId>,
    added_registers: FxHashMap<LoopId, u32>,
}

impl Licm<'_> {
    fn visit(&mut self, id: InstId, innermost: LoopId, is_sure_to_run: bool) {
        let Some(mut outermost) = self.hoist_target(id, innermost, is_sure_to_run) else { return };
        if outermost != innermost && self.is_clobbered(id, outermost) {
            outermost = innermost;
        }
        let remark = if self.is_clobbered(id, outermost) {
            Remark::Declined("the loop may write what this reads")
        } else if !self.fits_in_registers(id, innermost) {
            Remark::Declined("the loop has no register to spare for this")
        } else {
            let is_speculative = !is_sure_to_run || outermost != innermost;
            self.hoist(
                id,
                outermost,
                if is_speculative { Motion::Speculative } else { Motion::OutOfLoop },
            );
            *self.added_registers.entry(innermost).or_default() += self.registers(id);
            Remark::Rewrote("now computed once, before the loop")
        };
        self.cx.remark(id, remark);
    }

    /// The outermost loop that the instruction's operands and effects let it leave.
    fn hoist_target(&self, id: InstId, innermost: LoopId, is_sure_to_run: bool) -> Option<LoopId> {
        let op = self.function[id].op;
        if !self.is_invariant(op, innermost) {
            return None;
        }
        let effects = self.function.effects(&op);
        let depth = match op {
            _ if op.is_block_input() || op.is_terminator() => 0,
            _ if effects.is_speculatable() => cost::MAX_LOOP_DEPTH,
            Op::Load { access, .. } if access.is_plain() => {
                let is_safe =
                    |read: MemoryLocation| read.is_dereferenceable(self.function, access.align);
                if MemoryLocation::of(self.function, id).is_some_and(is_safe) {
                    cost::MAX_LOOP_DEPTH
                } else {
                    usize::from(is_sure_to_run)
                }
            }
            _ => usize::from(is_sure_to_run && effects.is_repeatable()),
        };
        let enclosing = self.loops.enclosing(self.loops[innermost].header);
        enclosing.take(depth).take_while(|&outer| self.is_invariant(op, outer)).last()
    }

    fn is_invariant(&self, op: Op, within: LoopId) -> bool {
        let is_inside = |used| self.loops.contains(within, self.blocks[used]);
        self.loops[within].entry.is_some()
            && !self.function.any_operand(op, |operand| operand.as_inst().is_some_and(is_inside))
    }

    fn is_clobbered(&self, id: InstId, within: LoopId) -> bool {
        MemoryLocation::of(self.function, id).is_some_and(|read| {
            let writers = self.cx.clobbers().in_loop(self.function, self.loops, within);
            writers.may_write(self.function, self.cx.aliases(), &read)
        })
    }

    fn registers(&self, id: InstId) -> u32 {
        cost::registers(self.function, &self.function[id])
    }

    fn fits_in_registers(&self, id: InstId, within: LoopId) -> bool {
        if self.registers(id) == 0 || cost::alone(self.function, id) > MAX_RECOMPUTED_COST {
            return true;
        }
        let added = self.added_registers.get(&within).copied().unwrap_or(0);
        self.cx.pressure().around(self.loops, within) + added + self.registers(id)
            <= cost::register_budget(self.function)
    }

    fn hoist(&mut self, id: InstId, out_of: LoopId, motion: Motion) {
        let preheader = preheader(&mut self.editor, self.loops, out_of);
        self.editor.move_to(id, Place::End(preheader), motion);
        self.blocks[id] = self.loops[out_of].entry.expect("an invariant's loop has one entry");
    }
}
