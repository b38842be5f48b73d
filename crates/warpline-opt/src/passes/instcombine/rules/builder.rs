//! Turns terms into instructions.

use std::cmp::Ordering;

use smallvec::SmallVec;
use warpline_ir::{CastOp, Editor, FactsId, Flags, InstId, IntPredicate, Op, Type, Value};

use super::term::{Bindings, Operator, Term};
use crate::passes::instcombine::Rewrite;
use crate::utils::Cursor;

pub(super) struct Builder<'a, 'f> {
    cursor: Cursor<'a, 'f>,
    bindings: &'a Bindings,
}

impl<'a, 'f> Builder<'a, 'f> {
    pub(super) fn new(editor: &'a mut Editor<'f>, before: InstId, bindings: &'a Bindings) -> Self {
        Builder { cursor: Cursor::before(editor, before), bindings }
    }

    pub(super) fn value(&mut self, term: &Term, ty: Type, kept: Flags) -> Value {
        let ty = self.bindings.type_of(self.cursor.editor, term).unwrap_or(ty);
        match self.rewrite(term, ty, kept) {
            Rewrite::Value(value) => value,
            Rewrite::Op(op, flags) => self.cursor.add_with(op, ty, flags),
        }
    }

    /// Adds all of a term but its outermost instruction, which also gets the flags in `kept`.
    pub(super) fn rewrite(&mut self, term: &Term, ty: Type, kept: Flags) -> Rewrite {
        let bindings = self.bindings;
        let width = || ty.int_bits().expect("a literal is an integer");
        match *term {
            Term::Value(variable) | Term::Constant(variable) => bindings.value(variable).into(),
            Term::Literal(literal) => {
                self.cursor.editor.add_int(ty, literal.of_width(width()).signed()).into()
            }
            Term::Typed(_, inner) | Term::Guarded(_, inner) => self.rewrite(inner, ty, kept),
            Term::Defined(inner) => {
                let value = self.value(inner, ty, Flags::empty());
                Op::ICmp(IntPredicate::Eq, value, value).into()
            }
            Term::Apply(head, flags, terms) => {
                let operator = bindings.operator(head);
                let operand_type = bindings.operand_type(self.cursor.editor, operator, terms, ty);
                let operands =
                    terms.iter().map(|term| self.value(term, operand_type, Flags::empty()));
                let operands: SmallVec<[_; 3]> = operands.collect();
                self.apply(operator, &operands, ty, flags | kept & operator.flags())
            }
        }
    }

    fn apply(&mut self, operator: Operator, operands: &[Value], ty: Type, flags: Flags) -> Rewrite {
        let editor = &mut *self.cursor.editor;
        let op = match (operator, operands) {
            (Operator::Binary(op), &[a, b]) => Op::Binary(op, a, b),
            (Operator::ICmp(predicate), &[a, b]) => Op::ICmp(predicate, a, b),
            (Operator::Select, &[test, a, b]) => Op::Select(test, a, b),
            (Operator::Cast(op), &[x]) => match ty.int_bits().cmp(&editor.type_of(x).int_bits()) {
                Ordering::Equal => return x.into(),
                Ordering::Less if op != CastOp::Trunc => return Op::Cast(CastOp::Trunc, x).into(),
                Ordering::Greater if op == CastOp::Trunc => {
                    return Op::Cast(CastOp::ZExt, x).into();
                }
                _ => Op::Cast(op, x),
            },
            (Operator::Intrinsic(intrinsic), _) => {
                Op::Intrinsic { intrinsic, facts: FactsId::NONE, args: editor.add_list(operands) }
            }
            _ => unreachable!("{operator:?} has another number of operands"),
        };
        Rewrite::Op(op, flags)
    }
}
