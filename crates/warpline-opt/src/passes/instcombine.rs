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
mod null_tests;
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
            if combiner.visit(id, 0) {
                combiner.remark(id);
            }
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

    fn remark(&self, id: InstId) {
        let remark = match self.function[id].op {
            _ if self.editor.resolve(id.into()).is_const() => "its value is always the same",
            Op::Binary(op, ..) if op.is_integer_division() => {
                "the division is now done more cheaply"
            }
            _ => "simplified by algebra, or by what is known of its operands' bits",
        };
        self.cx.remark(id, Remark::Rewrote(remark));
    }

    /// Says whether it was rewritten.
    #[inline]
    fn visit(&mut self, id: InstId, depth: u32) -> bool {
        let mut rounds = 0;
        while rounds < MAX_ROUNDS && self.editor.contains(id) {
            let first_added = self.editor.inst_count();
            let Some(rewrite) = self.simplify(id) else { break };
            self.commit(id, rewrite);
            self.visit_added(first_added, depth + 1);
            rounds += 1;
        }
        rounds > 0
    }

    #[inline(never)]
    fn visit_added(&mut self, first: usize, depth: u32) {
        if depth <= MAX_DEPTH {
            for added in IdRange::new(first..self.editor.inst_count()) {
                self.visit(added, depth);
            }
        }
    }

    /// What is left dead goes at once, or it would count as a use.
    #[inline(never)]
    fn commit(&mut self, id: InstId, rewrite: Rewrite) {
        let old = self.editor[id];
        let mut worklist = SmallVec::<[_; 8]>::new();
        self.editor.for_each_operand(old.op, |operand| worklist.extend(operand.as_inst()));
        match rewrite {
            Rewrite::Value(value) => self.editor.replace(id, value),
            Rewrite::Op(op, flags) => self.editor.set(id, Inst { op, flags, ..old }),
        }
        while let Some(id) = worklist.pop() {
            let op = self.editor[id].op;
            if self.editor.users(id).next().is_none()
                && self.editor.contains(id)
                && self.is_removable(op)
            {
                self.editor.for_each_operand(op, |operand| worklist.extend(operand.as_inst()));
                self.editor.remove(id);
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
            && self.is_removable(op)
        {
            return Some(self.editor.add_int(ty, number.into()).into());
        }
        match op {
            Op::Binary(op, a, b) if a.is_const() && op.is_commutative() => {
                Some(Rewrite::Op(Op::Binary(op, b, a), flags))
            }
            Op::ICmp(predicate, a, b) if a.is_const() && !b.is_const() => {
                Some(Op::ICmp(predicate.swapped(), b, a).into())
            }
            Op::Binary(op, a, b) if op.is_float() => self.float_arithmetic(id, op, a, b),
            Op::Binary(..)
            | Op::ICmp(..)
            | Op::Cast(..)
            | Op::Select(..)
            | Op::Intrinsic { .. } => {
                rules::apply(&mut self.editor, &self.ranges, id).or_else(|| self.restructure(id))
            }
            Op::FNeg(x) => self.negated(x).map(Rewrite::Value),
            Op::FCmp(predicate, a, b) => self.compare_singles(predicate, a, b),
            Op::Gep { index, .. } if index.is_const() => self.join_steps(id),
            Op::Load { ptr, access, .. } if ptr.is_const() && access.is_plain() => {
                self.load_constant(ptr, ty)
            }
            Op::Call { callee, args, .. } => self.test_space(callee, args),
            Op::ExtractValue { aggregate, leaf } => self.extract_value(id, aggregate, leaf),
            Op::ExtractElement(vector, index) => self.extract_element(ty, vector, index),
            Op::InsertElement(..) => self.rebuilt_vector(id),
            Op::Phi(_) => self.simplify_phi(id).or_else(|| self.narrow_to_truth_values(id)),
            Op::Branch(_, test) | Op::Switch(_, test, _) if test.is_const() => {
                self.decide_branch(id);
                None
            }
            _ => None,
        }
    }

    /// For the operations that have rules, the rewrites that those cannot express.
    fn restructure(&mut self, id: InstId) -> Option<Rewrite> {
        let Inst { op, ty, .. } = self.editor[id];
        match op {
            Op::Binary(op, a, b) if ty.lane_count().is_some() => self.divide_lanes(id, op, [a, b]),
            Op::Binary(BinOp::Xor, test, _) if ty == Type::I1 => {
                self.negate_float_test(id, test).or_else(|| self.negate_pointer_test(id, test))
            }
            Op::Binary(BinOp::Sub, ..) => self.subtract_addresses(id),
            Op::ICmp(..) => self
                .test_for_null(id)
                .or_else(|| self.compare_addresses(id))
                .or_else(|| self.fold_into_phi(id)),
            Op::Cast(CastOp::FpTrunc, x) => self.compute_in_single(id, x),
            Op::Cast(op @ (CastOp::SiToFp | CastOp::UiToFp), x) => self.convert_narrow(op, x),
            Op::Cast(op, x) => self.undo_cast(op, x, ty).or_else(|| self.fold_into_phi(id)),
            Op::Select(_, a, b) => self.only_arm(a, b).or_else(|| self.only_arm(b, a)),
            Op::Intrinsic { intrinsic: Intrinsic::IsFpClass, args, .. } => {
                self.test_class(id, args)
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

    /// A selection between `arm` and nothing in particular.
    fn only_arm(&self, arm: Value, other: Value) -> Option<Rewrite> {
        match self.editor.constant(other)? {
            ConstKind::Poison => Some(arm.into()),
            // `undef` cannot be poison. A frozen pointer would hide what it points into.
            ConstKind::Undef if self.editor.type_of(arm).space().is_none() => {
                Some(Op::Freeze(arm).into())
            }
            _ => None,
        }
    }

    /// The freezer may hand out a `freeze` again.
    fn is_removable(&self, op: Op) -> bool {
        !matches!(op, Op::Param(_) | Op::Freeze(_)) && self.editor.effects(&op).is_removable()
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
