//! Folds constants and simplifies algebra, in one sweep.
//!
//! ```text
//! %t = call i32 @tid.x()           %t = call i32 @tid.x()
//! %a = sdiv i32 %t, 32       =>    %b = lshr i32 %t, 5
//! %b = and i32 %a, 255
//! ```
//!
//! Each rewrite gives a value that equals the old one unless that was poison, so ranges and known
//! bits may be relied on. Those of algebra are a table of [`rules`], each with a proof.
//!
//! An instruction is visited after its operands, and its range is found then. A branch that is
//! decided loses its other arm at once. So constants run through a whole unrolled loop in one sweep.

mod addresses;
mod aggregates;
mod constant_loads;
mod floats;
mod phis;
mod rules;
mod vectors;

use smallvec::SmallVec;
use warpline_ir::{
    BinOp, BlockId, CastOp, Cfg, ConstKind, Editor, Flags, Function, IdRange, Inst, InstId,
    Intrinsic, Op, Type, Value,
};

use crate::analysis::Ranges;
use crate::utils::{Freezer, jump_to, taken_successor};
use crate::{Context, Remark};

/// One rewrite of an instruction can open the way for another.
const MAX_ROUNDS: usize = 6;
/// What a rewrite adds is simplified in turn, and may add more.
const MAX_DEPTH: u32 = 8;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut combiner = Combiner {
        function,
        cx,
        editor: Editor::new(function),
        ranges: Ranges::unknown(function),
        freezer: Freezer::default(),
    };
    for block in function.blocks() {
        if combiner.is_cut_off(block) {
            combiner.editor.remove_block(block);
            continue;
        }
        for id in function.insts_in(block) {
            combiner.visit_original(id);
        }
    }
    combiner.revisit_loop_phis();
    combiner.editor.finish_clean()
}

struct Combiner<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    ranges: Ranges,
    freezer: Freezer,
}

/// What a rule makes of an instruction.
enum Rewrite {
    Value(Value),
    Op(Op, Flags),
}

impl From<Value> for Rewrite {
    fn from(value: Value) -> Rewrite {
        Rewrite::Value(value)
    }
}

impl From<Op> for Rewrite {
    fn from(op: Op) -> Rewrite {
        Rewrite::Op(op, Flags::empty())
    }
}

impl Combiner<'_> {
    /// Whether the branches that have been decided leave no way into the block.
    fn is_cut_off(&self, block: BlockId) -> bool {
        block != Cfg::ENTRY && self.editor.predecessors(block).iter().all(|&from| from >= block)
    }

    #[inline]
    fn visit_original(&mut self, id: InstId) {
        if self.visit(id, 0) {
            let remark = match self.function[id].op {
                _ if self.editor.resolve(id.into()).is_const() => "its value is always the same",
                Op::Binary(op, ..) if op.is_integer_division() => {
                    "the division is now done more cheaply"
                }
                _ => "simplified by algebra, or by what is known of its operands' bits",
            };
            self.cx.remark(id, Remark::Rewrote(remark));
        }
    }

    /// Says whether it was rewritten.
    fn visit(&mut self, id: InstId, depth: u32) -> bool {
        for round in 0..MAX_ROUNDS {
            let first_added = self.editor.inst_count();
            let rewrite = if self.editor.contains(id) { self.simplify(id) } else { None };
            let Some(rewrite) = rewrite else { return round > 0 };
            self.commit(id, rewrite);
            if depth < MAX_DEPTH {
                for added in IdRange::new(first_added..self.editor.inst_count()) {
                    self.visit(added, depth + 1);
                }
            }
        }
        true
    }

    /// What is left dead goes at once, or it would count as a use.
    fn commit(&mut self, id: InstId, rewrite: Rewrite) {
        let editor = &mut self.editor;
        let old = editor[id];
        let mut worklist = SmallVec::<[_; 8]>::new();
        editor.for_each_operand(old.op, |operand| worklist.extend(operand.as_inst()));
        match rewrite {
            Rewrite::Value(value) => editor.replace(id, value),
            Rewrite::Op(op, flags) => editor.set(id, Inst { op, flags, ..old }),
        }
        while let Some(id) = worklist.pop() {
            let op = editor[id].op;
            // The freezer may hand out a `freeze` again.
            let is_removable =
                !matches!(op, Op::Param(_) | Op::Freeze(_)) && editor.effects(&op).is_removable();
            if is_removable && editor.contains(id) && editor.users(id).next().is_none() {
                editor.for_each_operand(op, |operand| worklist.extend(operand.as_inst()));
                editor.remove(id);
            }
        }
    }

    #[inline]
    fn simplify(&mut self, id: InstId) -> Option<Rewrite> {
        let Inst { op, ty, flags, .. } = self.editor[id];
        if let Some(folded) = self.editor.fold(op, ty) {
            return Some(folded.into());
        }
        // What has not folded is undefined, or depends on an address, and no rule expects it.
        if matches!(op, Op::Binary(_, a, b) if a.is_const() && b.is_const()) {
            return None;
        }
        let range = self.ranges.update(self.function, &self.editor, id);
        if let Some(number) = range.and_then(|range| range.as_constant())
            && !matches!(op, Op::Param(_))
            && self.editor.effects(&op).is_removable()
        {
            return Some(self.editor.add_int(ty, number.into()).into());
        }
        match op {
            Op::ICmp(_, a, b) if a.is_const() && b.is_const() => self.compare_addresses(id),
            Op::Binary(op, a, b) if a.is_const() && op.is_commutative() => {
                Some(Rewrite::Op(Op::Binary(op, b, a), flags))
            }
            Op::ICmp(predicate, a, b) if a.is_const() => {
                Some(Op::ICmp(predicate.swapped(), b, a).into())
            }
            Op::Binary(..)
            | Op::ICmp(..)
            | Op::Cast(..)
            | Op::Select(..)
            | Op::Intrinsic { .. } => {
                rules::apply(&mut self.editor, &self.ranges, id).or_else(|| self.restructure(id))
            }
            _ => self.restructure(id),
        }
    }

    /// The rewrites that the table of rules cannot express.
    #[inline]
    fn restructure(&mut self, id: InstId) -> Option<Rewrite> {
        let Inst { op, ty, .. } = self.editor[id];
        let is_poison = |value| self.editor.constant(value) == Some(&ConstKind::Poison);
        match op {
            Op::Binary(op, a, b) if ty.lane_count().is_some() => self.divide_lanes(id, op, [a, b]),
            Op::Binary(op, a, b) if op.is_float() => self.float_arithmetic(id, op, a, b),
            Op::Binary(BinOp::Xor, test, _) if ty == Type::I1 => self.negate_float_test(id, test),
            Op::Binary(..) => self.subtract_addresses(id),
            Op::FNeg(x) => self.negated(x).map(Rewrite::Value),
            Op::FCmp(predicate, a, b) => self.compare_singles(predicate, a, b),
            Op::Cast(CastOp::FpTrunc, x) => self.compute_in_single(id, x),
            Op::Cast(op @ (CastOp::SiToFp | CastOp::UiToFp), x) => self.convert_narrow(op, x),
            Op::ICmp(..) => self.compare_addresses(id).or_else(|| self.fold_into_phi(id)),
            Op::Cast(op, x) => self.undo_cast(op, x, ty).or_else(|| self.fold_into_phi(id)),
            Op::Select(_, kept, other) | Op::Select(_, other, kept) if is_poison(other) => {
                Some(kept.into())
            }
            Op::Gep { .. } => self.join_steps(id),
            Op::Load { ptr, access, .. } if access.is_plain() => self.load_constant(ptr, ty),
            Op::ExtractValue { aggregate, leaf } => self.extract_value(id, aggregate, leaf),
            Op::ExtractElement(vector, index) => self.extract_element(ty, vector, index),
            Op::InsertElement(..) => self.rebuilt_vector(id),
            Op::Phi(_) => self.simplify_phi(id),
            Op::Branch(_, test) | Op::Switch(_, test, _) if test.is_const() => {
                self.decide_branch(id);
                None
            }
            Op::Intrinsic { intrinsic: Intrinsic::Assume, args, .. }
                if self.editor.small_int(self.editor.list(args)[0]) == Some(-1) =>
            {
                self.editor.remove(id);
                None
            }
            _ => None,
        }
    }

    fn has_one_use(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|id| self.editor.users(id).nth(1).is_none())
    }

    /// For the casts that change no bits, and those of vectors.
    fn undo_cast(&self, op: CastOp, x: Value, ty: Type) -> Option<Rewrite> {
        use CastOp::*;
        let editor = &self.editor;
        let middle = editor.type_of(x);
        if middle == ty {
            return Some(x.into());
        }
        let Op::Cast(first, source) = editor.op_of(x)? else { return None };
        let is_lossless = match (first, op) {
            // Poison in one lane would spread to the others.
            (ZExt | SExt, Trunc) | (Bitcast, Bitcast) => middle.lane_count() >= ty.lane_count(),
            (AddrSpace, AddrSpace) => middle == Type::PTR,
            (IntToPtr, PtrToInt) => editor.types.bits_of(middle) >= editor.types.bits_of(ty),
            _ => false,
        };
        (is_lossless && editor.type_of(source) == ty).then_some(source.into())
    }

    /// Where a cycle has two ways in, it takes `simplifycfg` to see which blocks are cut off.
    fn decide_branch(&mut self, id: InstId) {
        let block = self.editor.block_of(id);
        if let Some(target) = taken_successor(&self.editor, block)
            && self.cx.loops().is_reducible()
        {
            self.cx.remark(id, Remark::Rewrote("the branch always goes the same way"));
            jump_to(&mut self.editor, block, target);
        }
    }
}
