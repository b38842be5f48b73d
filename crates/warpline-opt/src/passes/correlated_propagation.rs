//! Simplifies by what the branches and assumptions on the way to an instruction say.
//!
//! ```text
//! %inside = icmp ult i32 %i, 100         %inside = icmp ult i32 %i, 100
//! br %inside, %then, %else               br %inside, %then, %else
//! then:                            =>    then:
//!   %q = sdiv i32 %i, 3                    %q = udiv i32 %i, 3
//!   %c = icmp slt i32 %q, 64               use(%q, true)
//!   use(%q, %c)
//! ```
//!
//! To branch on poison is undefined, and so is to branch on what `undef` could turn either way. So
//! below an edge, its condition holds of every use. A flag that is added here makes poison only
//! where the instruction does not run; if it is hoisted later, its users are still guarded.

mod relations;

use warpline_ir::{
    BinOp, BlockId, CastOp, Editor, Flags, Function, Inst, InstId, IntPredicate, Intrinsic, Op,
    Table, Type, Value,
};

use self::relations::Relations;
use crate::analysis::{Ranges, ValueRange};
use crate::{Context, Remark};

/// How far a condition is taken apart.
const MAX_DEPTH: u32 = 6;
/// Each target of a switch looks through all its cases.
const MAX_CASES: usize = 256;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let has_assumption = || function.insts().any(|(_, inst)| assumed(function, inst.op).is_some());
    if function.cfg().block_count() == 1 && !has_assumption() {
        return None;
    }
    let mut propagator = Propagator {
        function,
        cx,
        editor: Editor::new(function),
        ranges: cx.ranges().clone(),
        is_narrowed: function.inst_table(false),
        hidden: Vec::new(),
        relations: Relations::new(function, cx),
    };
    for &block in cx.dominators().preorder() {
        propagator.enter(block);
        for id in function.insts_in(block) {
            propagator.visit(id, block);
        }
        propagator.leave(block);
    }
    propagator.editor.finish_clean()
}

/// It reasons about `function`, which every edit leaves as true as it was.
struct Propagator<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    /// As they are in the block at hand.
    ranges: Ranges,
    /// Whether a range may differ from the one that holds everywhere.
    is_narrowed: Table<InstId, bool>,
    /// The ranges to restore on leaving all that a block dominates.
    hidden: Vec<(BlockId, InstId, ValueRange)>,
    relations: Relations<'a>,
}

fn assumed(function: &Function, op: Op) -> Option<Value> {
    match op {
        Op::Intrinsic { intrinsic: Intrinsic::Assume, args, .. } => Some(function.list(args)[0]),
        _ => None,
    }
}

impl Propagator<'_> {
    fn enter(&mut self, block: BlockId) {
        let dominators = self.cx.dominators();
        while let Some((_, id, range)) = self.hidden.pop_if(|it| !dominators.dominates(it.0, block))
        {
            self.ranges.set(id, range);
        }
        let cfg = self.function.cfg();
        // A loop's back edges come from below the edge that enters it.
        let Some((&from, others)) = cfg.predecessors(block).split_first() else { return };
        let is_only_way_in = others.iter().all(|&latch| dominators.dominates(block, latch));
        if !is_only_way_in || cfg.successors(from).len() > MAX_CASES {
            return;
        }
        let mut edges = cfg.successors(from).iter().enumerate().filter(|&(_, &to)| to == block);
        match (self.function[self.function.terminator(from)].op, edges.next(), edges.next()) {
            (Op::Branch(_, test), Some((index, _)), None) => {
                self.assume(test, index == 0, block, MAX_DEPTH);
            }
            (Op::Switch(_, value, cases), Some((index @ 1.., _)), None) => {
                let case = self.function.list(cases)[index - 1];
                self.assume_comparison(IntPredicate::Eq, value, case, block);
            }
            _ => {}
        }
    }

    fn assume(&mut self, test: Value, holds: bool, block: BlockId, depth: u32) {
        self.narrow(test, ValueRange::constant(-i64::from(holds)), block);
        let Some(depth) = depth.checked_sub(1) else { return };
        let is = |value, truth: bool| self.function.small_int(value) == Some(-i64::from(truth));
        let parts = match self.function.op_of(test) {
            Some(Op::ICmp(predicate, a, b)) => {
                let predicate = if holds { predicate } else { predicate.negated() };
                return self.assume_comparison(predicate, a, b, block);
            }
            Some(Op::Binary(BinOp::Xor, x, one)) if is(one, true) => {
                return self.assume(x, !holds, block, depth);
            }
            Some(Op::Binary(BinOp::And, a, b)) if holds => [(a, true), (b, true)],
            Some(Op::Binary(BinOp::Or, a, b)) if !holds => [(a, false), (b, false)],
            Some(Op::Select(c, a, b)) if is(b, !holds) => [(c, true), (a, holds)],
            Some(Op::Select(c, a, b)) if is(a, !holds) => [(c, false), (b, holds)],
            _ => return,
        };
        for (part, holds) in parts {
            self.assume(part, holds, block, depth);
        }
    }

    fn assume_comparison(&mut self, predicate: IntPredicate, a: Value, b: Value, block: BlockId) {
        self.relations.assume(predicate, a, b, block);
        let Some(bits @ ..=64) = self.function.type_of(a).int_bits() else { return };
        let [of_a, of_b] = [a, b].map(|value| self.ranges.of(self.function, value));
        self.narrow(a, of_a.satisfying(predicate, of_b, bits), block);
        self.narrow(b, of_b.satisfying(predicate.swapped(), of_a, bits), block);
    }

    /// Also narrows what the value is an extension of, or a constant away from.
    fn narrow(&mut self, mut value: Value, mut range: ValueRange, block: BlockId) {
        let function = self.function;
        for _ in 0..MAX_DEPTH {
            let old = self.ranges.of(function, value);
            let new = old.intersection(range);
            let Some(id) = value.as_inst().filter(|_| new != old) else { return };
            self.hidden.push((block, id, old));
            self.ranges.set(id, new);
            self.is_narrowed[id] = true;
            let Inst { op, ty, flags, .. } = function[id];
            let bits = |ty: Type| ty.int_bits().expect("it has a range");
            (value, range) = match op {
                Op::Cast(CastOp::SExt, x) => (x, new),
                Op::Cast(CastOp::ZExt, x) if new.fits_signed(bits(function.type_of(x))) => (x, new),
                Op::Binary(BinOp::Add, x, step) if step.is_const() => {
                    let step = self.ranges.of(function, step);
                    (x, new.binary(BinOp::Sub, flags & Flags::NSW, step, bits(ty)))
                }
                _ => return,
            };
        }
    }

    fn visit(&mut self, id: InstId, block: BlockId) {
        let function = self.function;
        let inst = function[id];
        if inst.op.is_block_input() {
            return self.narrow_phi(id);
        }
        self.substitute_arms(id);
        let is_narrowed = |value: Value| value.as_inst().is_some_and(|id| self.is_narrowed[id]);
        if function.any_operand(inst.op, is_narrowed) {
            self.substitute_constants(id);
            let range = self.ranges.update(function, function, id);
            self.is_narrowed[id] =
                range.is_some_and(|it| it != self.cx.ranges().of(function, id.into()));
            self.strengthen(id, inst);
        }
        if let Op::ICmp(predicate, a, b) = inst.op
            && inst.ty == Type::I1
            && let Some(holds) = self.relations.decide(predicate, a, b, block)
        {
            self.ranges.set(id, ValueRange::constant(-i64::from(holds)));
            self.is_narrowed[id] = true;
        }
        if self.is_narrowed[id]
            && !matches!(inst.op, Op::Load { .. } | Op::Call { .. })
            && let Some(constant) = self.constant(id.into())
        {
            self.cx.remark(id, Remark::Rewrote("the conditions that lead here decide its value"));
            self.editor.replace(id, constant);
        }
        if let Some(test) = assumed(function, inst.op) {
            self.assume(test, true, block, MAX_DEPTH);
        }
    }

    /// A loop that is entered only with a positive bound may keep its variables positive.
    fn narrow_phi(&mut self, id: InstId) {
        let function = self.function;
        let (Op::Phi(_), Some(bits @ 2..=64)) = (function[id].op, function[id].ty.int_bits())
        else {
            return;
        };
        let range = self.ranges.of(function, id.into());
        if !self.hidden.is_empty()
            && !range.is_non_negative()
            && self.ranges.stays_non_negative(function, function, id)
        {
            self.ranges.set(id, range.satisfying(IntPredicate::Sge, ValueRange::constant(0), bits));
            self.is_narrowed[id] = true;
        }
    }

    fn constant(&mut self, value: Value) -> Option<Value> {
        value.as_inst().filter(|&id| self.is_narrowed[id])?;
        let number = self.ranges.of(self.function, value).as_constant()?;
        Some(self.editor.add_int(self.function.type_of(value), number.into()))
    }

    fn substitute_constants(&mut self, id: InstId) {
        let function = self.function;
        let mut position = 0;
        function.for_each_operand(function[id].op, |operand| {
            if let Some(constant) = self.constant(operand) {
                self.cx
                    .remark(id, Remark::Rewrote("the conditions that lead here decide an operand"));
                self.editor.set_operand(id, position, constant);
            }
            position += 1;
        });
    }

    /// The arm that a `select` has taken, if its condition is known here.
    fn taken_arm(&self, value: Value) -> Option<Value> {
        let Op::Select(test, a, b) = self.function.op_of(value)? else { return None };
        test.as_inst().filter(|&id| self.is_narrowed[id])?;
        let arm = if self.ranges.of(self.function, test).as_constant()? == 0 { b } else { a };
        Some(arm)
    }

    fn substitute_arms(&mut self, id: InstId) {
        let function = self.function;
        let mut position = 0;
        function.for_each_operand(function[id].op, |operand| {
            self.substitute_arm(id, position, operand);
            position += 1;
        });
    }

    /// A phi takes its value at the end of the block that it comes from.
    fn leave(&mut self, block: BlockId) {
        let function = self.function;
        for &to in function.cfg().successors(block).iter().take(MAX_CASES) {
            let position = function.cfg().phi_index(block, to);
            for (phi, inputs) in function.phis(to) {
                self.substitute_arm(phi, position, inputs[position]);
            }
        }
    }

    fn substitute_arm(&mut self, id: InstId, position: usize, operand: Value) {
        if let Some(arm) = self.taken_arm(operand) {
            self.cx.remark(id, Remark::Rewrote("the conditions that lead here decide an operand"));
            self.editor.set_operand(id, position, arm);
        }
    }

    /// Makes a division unsigned, or records that arithmetic does not wrap.
    fn strengthen(&mut self, id: InstId, original: Inst) {
        use BinOp::*;
        let function = self.function;
        let inst = self.editor[id];
        let (Op::Binary(op, x, y), Op::Binary(_, a, b), Some(2..=64)) =
            (original.op, inst.op, inst.ty.int_bits())
        else {
            return;
        };
        match op {
            SDiv | SRem
                if [x, y].iter().all(|&it| self.ranges.of(function, it).is_non_negative()) =>
            {
                self.cx.remark(id, Remark::Rewrote("nothing is negative here, so it is unsigned"));
                self.editor.set_op(id, Op::Binary(if op == SDiv { UDiv } else { URem }, a, b));
            }
            Add | Sub | Mul | Shl if !inst.flags.contains(Flags::NO_WRAP) => {
                let flags = self.ranges.flags(function, &original);
                if flags != inst.flags
                    && !self.cx.ranges().flags(function, &original).contains(flags)
                {
                    self.cx.remark(id, Remark::Rewrote("it cannot wrap here"));
                    self.editor.set(id, inst.with_flags(flags));
                }
            }
            _ => {}
        }
    }
}
