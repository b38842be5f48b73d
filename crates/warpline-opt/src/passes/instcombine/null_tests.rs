//! Comparisons with the null pointer. Rust's `Option<&T>` makes one of every step of an iterator.

use warpline_ir::{CastOp, ConstKind, DataFlowGraph, InstId, IntPredicate, Op, Type, Value};

use super::{Combiner, Rewrite};
use crate::utils::{Cursor, is_null};

impl Combiner<'_> {
    pub(super) fn test_for_null(&mut self, id: InstId) -> Option<Rewrite> {
        let editor = &mut self.editor;
        let Op::ICmp(predicate, tested, zero) = editor[id].op else { return None };
        if !predicate.is_equality() || !is_zero(editor, zero) {
            return None;
        }
        let holds_of_null = predicate == IntPredicate::Eq;
        // In the other spaces, zero is an address like any other.
        let is_generic = |pointer| editor.type_of(pointer) == Type::PTR;
        match editor.op_of(tested) {
            Some(Op::Cast(CastOp::PtrToInt, pointer))
                if is_generic(pointer)
                    && editor.types.bits_of(Type::PTR)
                        == editor.types.bits_of(editor.type_of(tested)) =>
            {
                Some(Op::ICmp(predicate, pointer, editor.add_zero(Type::PTR)).into())
            }
            _ if !is_generic(tested) => None,
            Some(Op::Select(test, a, b)) if is_zero(editor, a) || is_zero(editor, b) => {
                let [a, b] = [a, b].map(|arm| {
                    if is_zero(editor, arm) {
                        return editor.add_int(Type::I1, holds_of_null.into());
                    }
                    Cursor::before(editor, id).compare(predicate, arm, zero)
                });
                Some(Op::Select(test, a, b).into())
            }
            _ => {
                let holds = is_null(editor, tested)? == holds_of_null;
                Some(editor.add_int(Type::I1, holds.into()).into())
            }
        }
    }

    /// The rules do this for integers.
    pub(super) fn negate_pointer_test(&self, not: InstId, test: Value) -> Option<Rewrite> {
        let editor = &self.editor;
        let (Op::Binary(_, _, mask), Op::ICmp(predicate, a, b)) =
            (editor[not].op, editor.op_of(test)?)
        else {
            return None;
        };
        let pays = editor.small_int(mask) == Some(-1) && self.has_one_use(test);
        (pays && editor.type_of(a).space().is_some())
            .then(|| Op::ICmp(predicate.negated(), a, b).into())
    }
}

fn is_zero(dfg: &DataFlowGraph, value: Value) -> bool {
    dfg.constant(value) == Some(&ConstKind::Bits(0))
}
