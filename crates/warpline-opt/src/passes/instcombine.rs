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

use super::nary_reassociate::as_min_max;
use crate::analysis::{Bound, Bounds};
use crate::rewrite::Cursor;
use crate::{Analyses, Remark, Tuning};

/// One rule can open the way for another.
const MOST_ROUNDS: usize = 4;

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let mut combiner = Combiner { editor: Editor::new(function), bounds: analyses.bounds() };
    for (id, inst) in function.insts() {
        if combiner.visit(id) {
            analyses
                .remark(id, Remark::Rewrote(describe(inst, combiner.editor.resolve(id.into()))));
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
    editor: Editor,
    bounds: &'a Bounds,
}

/// What a rule makes of an instruction.
enum Simpler {
    Value(Value),
    Op(Op, Flags),
}

impl From<Value> for Simpler {
    fn from(value: Value) -> Simpler {
        Simpler::Value(value)
    }
}

impl From<Op> for Simpler {
    fn from(op: Op) -> Simpler {
        Simpler::Op(op, Flags::empty())
    }
}

impl Combiner<'_> {
    /// Says whether a rule applied.
    fn visit(&mut self, id: InstId) -> bool {
        for round in 0..MOST_ROUNDS {
            let inst = self.editor.refresh(id);
            match self.simplify(id, inst) {
                None => return round > 0,
                Some(Simpler::Value(value)) => {
                    self.editor.replace(id, value);
                    break;
                }
                Some(Simpler::Op(op, flags)) => self.editor.set(id, Inst { op, flags, ..inst }),
            }
        }
        true
    }

    fn simplify(&mut self, id: InstId, inst: Inst) -> Option<Simpler> {
        let editor = &mut self.editor;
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
            Op::Phi(inputs) => {
                let mut others =
                    editor.list(inputs).iter().copied().filter(|&input| input != id.into());
                others
                    .next()
                    .filter(|&first| others.all(|input| input == first))
                    .map(Simpler::Value)
            }
            Op::Freeze(x) => matches!(editor.constant(x)?, ConstKind::Bits(_) | ConstKind::Zero)
                .then_some(x.into()),
            Op::Intrinsic { intrinsic: Intrinsic::Expect, args, .. } => {
                Some(editor.list(args)[0].into())
            }
            // Nothing reads an assumption, and it would keep its condition alive.
            Op::Intrinsic { intrinsic: Intrinsic::Assume, .. } => {
                editor.remove(id);
                None
            }
            _ => None,
        }
    }

    /// `None` unless it is an integer of at most 64 bits.
    fn bound(&self, value: Value) -> Option<Bound> {
        self.editor.type_of(value).int_bits().filter(|&bits| bits <= 64)?;
        Some(self.bounds.of(&self.editor, value))
    }

    fn int(&mut self, ty: Type, value: i128) -> Option<Simpler> {
        Some(self.editor.add_int(ty, value).into())
    }

    fn before(&mut self, id: InstId) -> Cursor<'_> {
        Cursor::before(&mut self.editor, id)
    }

    fn add_simplified(&mut self, before: InstId, op: Op, ty: Type) -> Value {
        let value = self.before(before).add(op, ty);
        value.as_inst().into_iter().for_each(|id| _ = self.visit(id));
        self.editor.resolve(value)
    }

    fn select(&mut self, inst: Inst, test: Value, a: Value, b: Value) -> Option<Simpler> {
        let editor = &self.editor;
        if let Some(test) = editor.small_int(test) {
            return Some(if test == 0 { b } else { a }.into());
        }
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
    ) -> Option<Simpler> {
        let ty = self.editor[id].ty;
        if let Some((a, b)) = self.editor.int(a).zip(self.editor.int(b)) {
            return self.int(ty, predicate.holds(a, b).into());
        }
        if a.is_const() && !b.is_const() {
            return Some(Op::ICmp(predicate.swapped(), b, a).into());
        }
        if let Some(holds) = self.bound(a)?.decides(predicate, self.bound(b)?) {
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

    fn address(&mut self, inst: Inst, base: Value, index: Value, scale: u32) -> Option<Simpler> {
        let editor = &mut self.editor;
        let bytes = |editor: &Editor, index, scale: u32| {
            i32::try_from(editor.small_int(index)?.checked_mul(scale.into())?).ok()
        };
        let step = bytes(editor, index, scale)?;
        if step == 0 {
            return Some(base.into());
        }
        if let Some((symbol, offset)) = editor.address(base) {
            let offset = offset.checked_add(step.into())?;
            return Some(
                editor.add_constant(inst.ty, ConstKind::Address { symbol, offset }).into(),
            );
        }
        let Op::Gep { base, index, scale } = editor.op_of(base)? else { return None };
        let sum = step.checked_add(bytes(editor, index, scale)?)?;
        let index = editor.add_int(editor.types.index_type(inst.ty.space()?), sum.into());
        Some(Op::Gep { base, index, scale: 1 }.into())
    }
}
