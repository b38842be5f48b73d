//! Folds constants and simplifies algebra, in one sweep.
//!
//! ```text
//! %t = call i32 @tid.x()           %t = call i32 @tid.x()
//! %a = sdiv i32 %t, 32       =>    %b = lshr i32 %t, 5
//! %b = and i32 %a, 255
//! ```
//!
//! Each rule gives a value that equals the old one unless that was poison, so ranges and known bits
//! may be relied on.

mod aggregates;
mod arithmetic;
mod casts;
mod division;

use warpline_ir::{
    BinOp, ConstKind, Editor, Flags, Function, Inst, InstId, IntPredicate, Intrinsic, Op, Type,
    Value,
};

use crate::analysis::{Ranges, ValueRange};
use crate::utils::{Cursor, Freezer, as_min_max};
use crate::{Context, Remark};

/// One rule can open the way for another.
const MAX_ROUNDS: usize = 4;

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut combiner = Combiner {
        editor: Editor::new(function),
        ranges: cx.ranges(),
        freezer: Freezer::default(),
    };
    for (id, inst) in function.insts() {
        if combiner.visit(id) {
            cx.remark(id, Remark::Rewrote(describe(inst, combiner.editor.resolve(id.into()))));
        }
    }
    combiner.editor.finish_clean()
}

fn describe(old: &Inst, result: Value) -> &'static str {
    match old.op {
        _ if result.is_const() => "its value is always the same",
        Op::Binary(op, ..) if op.is_integer_division() => "the division is now done more cheaply",
        _ => "simplified by algebra, or by what is known of its operands' bits",
    }
}

struct Combiner<'a> {
    editor: Editor<'a>,
    ranges: &'a Ranges,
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

impl<'a> Combiner<'a> {
    /// Says whether a rule applied.
    fn visit(&mut self, id: InstId) -> bool {
        for round in 0..MAX_ROUNDS {
            let inst = self.editor[id];
            match self.simplify(id, inst) {
                None => return round > 0,
                Some(Rewrite::Value(value)) => {
                    self.editor.replace(id, value);
                    break;
                }
                Some(Rewrite::Op(op, flags)) => self.editor.set(id, Inst { op, flags, ..inst }),
            }
        }
        true
    }

    fn simplify(&mut self, id: InstId, inst: Inst) -> Option<Rewrite> {
        let editor = &mut self.editor;
        if let Some(folded) = editor.fold(inst.op, inst.ty) {
            return Some(folded.into());
        }
        match inst.op {
            Op::Binary(op, a, b) if !op.is_float() => self.binary(id, op, a, b),
            Op::ICmp(predicate, a, b) => self.compare(id, predicate, a, b),
            Op::Cast(op, x) => self.cast(id, op, x),
            Op::Select(test, a, b) => self.select(inst, test, a, b),
            Op::Gep { base, index, scale } if editor.type_of(base) == inst.ty => {
                self.address(inst, base, index, scale)
            }
            Op::ExtractValue { aggregate, leaf } => self.extract_value(inst.ty, aggregate, leaf),
            Op::ExtractElement(vector, index) => self.extract_element(inst.ty, vector, index),
            Op::Phi(_) => editor.unique_incoming(id).map(Rewrite::Value),
            Op::Intrinsic { intrinsic: Intrinsic::Expect, args, .. } => {
                Some(editor.list(args)[0].into())
            }
            Op::Intrinsic { intrinsic: Intrinsic::Assume, args, .. }
                if editor.small_int(editor.list(args)[0]) == Some(-1) =>
            {
                editor.remove(id);
                None
            }
            _ => None,
        }
    }

    /// `None` unless it is an integer of at most 64 bits.
    fn range(&self, value: Value) -> Option<ValueRange> {
        self.editor.type_of(value).int_bits().filter(|&bits| bits <= 64)?;
        Some(self.ranges.of(&self.editor, value))
    }

    fn int(&mut self, ty: Type, value: i128) -> Option<Rewrite> {
        Some(self.editor.add_int(ty, value).into())
    }

    fn before(&mut self, id: InstId) -> Cursor<'_, 'a> {
        Cursor::before(&mut self.editor, id)
    }

    fn add_simplified(&mut self, before: InstId, op: Op, ty: Type) -> Value {
        let value = self.before(before).add(op, ty);
        if let Some(id) = value.as_inst() {
            self.visit(id);
        }
        self.editor.resolve(value)
    }

    fn select(&mut self, inst: Inst, test: Value, a: Value, b: Value) -> Option<Rewrite> {
        let editor = &self.editor;
        if a == b || editor.constant(b) == Some(&ConstKind::Poison) {
            return Some(a.into());
        }
        if editor.constant(a) == Some(&ConstKind::Poison) {
            return Some(b.into());
        }
        if inst.ty == Type::I1 && (editor.small_int(a), editor.small_int(b)) == (Some(-1), Some(0))
        {
            return Some(test.into());
        }
        inst.ty.int_bits()?;
        as_min_max(editor, inst.op).map(|(op, a, b)| Op::Binary(op, a, b).into())
    }

    fn compare(
        &mut self,
        id: InstId,
        predicate: IntPredicate,
        a: Value,
        b: Value,
    ) -> Option<Rewrite> {
        let ty = self.editor[id].ty;
        if a.is_const() && !b.is_const() {
            return Some(Op::ICmp(predicate.swapped(), b, a).into());
        }
        if let Some(holds) = self.range(a)?.decides(predicate, self.range(b)?) {
            return self.int(ty, holds.into());
        }
        match (self.editor.type_of(a), predicate, self.editor.small_int(b)) {
            (Type::I1, IntPredicate::Ne, Some(0)) | (Type::I1, IntPredicate::Eq, Some(-1)) => {
                Some(a.into())
            }
            (Type::I1, IntPredicate::Eq, Some(0)) | (Type::I1, IntPredicate::Ne, Some(-1)) => {
                Some(Op::Binary(BinOp::Xor, a, self.editor.add_int(ty, 1)).into())
            }
            _ => self.compare_narrower(id, predicate, a, b),
        }
    }

    fn address(&mut self, inst: Inst, base: Value, index: Value, scale: u32) -> Option<Rewrite> {
        let editor = &mut self.editor;
        let step = editor.constant_offset(index, scale)?;
        if step == 0 {
            return Some(base.into());
        }
        let Op::Gep { base, index, scale } = editor.op_of(base)? else { return None };
        let sum = step.checked_add(editor.constant_offset(index, scale)?)?;
        let index = editor.add_int(editor.types.index_type(inst.ty.space()?), sum.into());
        Some(Op::Gep { base, index, scale: 1 }.into())
    }
}
