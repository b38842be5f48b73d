//! Rules for integer operators.

use warpline_ir::{BinOp, Flags, Inst, InstId, Int, Op, Type, Value};

use super::{Combiner, Rewrite};

impl Combiner<'_> {
    pub(super) fn binary(&mut self, id: InstId, op: BinOp, a: Value, b: Value) -> Option<Rewrite> {
        let Inst { ty, flags, .. } = self.editor[id];
        let by_constant = match (self.editor.int(a), self.editor.int(b)) {
            // It did not fold, so it is undefined or poison.
            (Some(_), Some(_)) => return None,
            (Some(_), None) if op.is_commutative() && !b.is_const() => {
                return Some(Rewrite::Op(Op::Binary(op, b, a), flags));
            }
            (None, Some(constant)) => self.with_constant(id, op, a, constant),
            _ => None,
        };
        by_constant.or_else(|| match op {
            BinOp::Sub | BinOp::Xor if a == b => self.int(ty, 0),
            BinOp::And | BinOp::Or if a == b => Some(a.into()),
            _ if op.is_integer_division() => self.division(id, op, a, b),
            _ => self.with_ranges(id, op, a, b).or_else(|| self.compute_narrower(id, op, a, b)),
        })
    }

    fn with_constant(&mut self, id: InstId, op: BinOp, x: Value, constant: Int) -> Option<Rewrite> {
        use BinOp::*;
        let Inst { ty, flags, .. } = self.editor[id];
        match (op, constant.signed()) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv | SDiv, 1) | (And, -1) => {
                return Some(x.into());
            }
            (Mul | And, 0) | (URem | SRem, 1) => return self.int(ty, 0),
            (Or, -1) => return self.int(ty, -1),
            (Sub, n) if constant != Int::smallest_signed(constant.width()) => {
                return Some(Rewrite::Op(
                    Op::Binary(Add, x, self.editor.add_int(ty, -n)),
                    flags & Flags::NSW,
                ));
            }
            _ => {}
        }
        let inner = *self.editor.definition(x)?;
        match inner.op {
            Op::Binary(same, y, first) if same == op && matches!(op, Add | And | Or | Xor) => {
                let first = self.editor.int(first)?;
                let both = op.fold(first, constant)?;
                let mut flags = flags & inner.flags;
                if first.signed().checked_add(constant.signed()) != Some(both.signed()) {
                    flags -= Flags::NSW;
                }
                Some(Rewrite::Op(Op::Binary(op, y, self.editor.add_int(ty, both.signed())), flags))
            }
            Op::ICmp(predicate, a, b) if op == Xor => {
                Some(Op::ICmp(predicate.negated(), a, b).into())
            }
            _ => None,
        }
    }

    fn with_ranges(&mut self, id: InstId, op: BinOp, a: Value, b: Value) -> Option<Rewrite> {
        let ty = self.editor[id].ty;
        let result = self.range(id.into())?;
        if result.min == result.max {
            return self.int(ty, result.min.into());
        }
        let of_a = self.range(a)?;
        let of_b = self.range(b)?;
        match op {
            BinOp::And
                if self
                    .editor
                    .small_int(b)
                    .is_some_and(|mask| of_a.possible_ones & !mask as u64 == 0) =>
            {
                Some(a.into())
            }
            _ if op.is_min_max() && ty != Type::I1 => {
                Some(if of_a.decides(op.picks_first_if()?, of_b)? { a } else { b }.into())
            }
            _ => None,
        }
    }
}
