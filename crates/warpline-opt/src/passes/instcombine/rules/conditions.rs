//! Decides a rule's conditions, from the constants that it has bound and the ranges of its values.

use warpline_ir::{CastOp, DataFlowGraph, Flags, Int, Intrinsic, Type};

use super::term::{Bindings, Operator, Term};
use crate::analysis::{Ranges, ValueRange};

pub(super) struct Evaluator<'a> {
    pub(super) dfg: &'a DataFlowGraph,
    pub(super) ranges: &'a Ranges,
    pub(super) bindings: &'a Bindings,
}

#[derive(Clone, Copy)]
enum Known {
    Exactly(Int),
    /// With its width.
    Within(ValueRange, u16),
}

impl Evaluator<'_> {
    pub(super) fn holds(&self, condition: &Term) -> bool {
        let outcome = self.evaluate(condition, Type::I1).and_then(Known::range);
        outcome.and_then(ValueRange::as_constant) == Some(-1)
    }

    /// `None` unless the term is sure to have a value whenever its variables have.
    fn evaluate(&self, term: &Term, ty: Type) -> Option<Known> {
        let Evaluator { dfg, ranges, bindings } = *self;
        let width = ty.int_bits().filter(|&width| width <= Int::MAX_WIDTH)?;
        match *term {
            Term::Value(variable) | Term::Constant(variable) => {
                let value = bindings.value(variable);
                let range = || (width <= 64).then(|| Known::Within(ranges.of(dfg, value), width));
                dfg.int(value).map(Known::Exactly).or_else(range)
            }
            Term::Literal(literal) => Some(Known::Exactly(literal.of_width(width))),
            Term::Typed(name, inner) => self.evaluate(inner, bindings.named(name)?),
            Term::Guarded(_, inner) => self.evaluate(inner, ty),
            Term::Defined(inner) => {
                self.evaluate(inner, bindings.type_of(dfg, inner)?)?;
                Some(Known::Exactly(Int::new(1, 1)))
            }
            Term::Apply(head, flags, operands) => {
                let operator = bindings.operator(head);
                let operand_type = bindings.operand_type(dfg, operator, operands, ty);
                let a = self.evaluate(&operands[0], operand_type)?;
                let b = operands.get(1).map_or(Some(a), |b| self.evaluate(b, operand_type))?;
                let (result, holding) = match (a, b) {
                    (Known::Exactly(a), Known::Exactly(b)) => on_constants(operator, a, b, width)?,
                    _ => on_ranges(operator, a, b, width)?,
                };
                holding.contains(flags).then_some(result)
            }
        }
    }
}

impl Known {
    fn range(self) -> Option<ValueRange> {
        match self {
            Known::Exactly(int) => {
                (int.width() <= 64).then(|| ValueRange::constant(int.signed() as i64))
            }
            Known::Within(range, _) => Some(range),
        }
    }

    fn width(self) -> u16 {
        match self {
            Known::Exactly(int) => int.width(),
            Known::Within(_, width) => width,
        }
    }
}

/// The result, and the flags that hold.
fn on_constants(operator: Operator, a: Int, b: Int, width: u16) -> Option<(Known, Flags)> {
    let mut flags = Flags::empty();
    let bits = match operator {
        Operator::Binary(op) => {
            flags = op.holding_flags(a, b);
            op.fold(a, b)?.unsigned()
        }
        Operator::ICmp(predicate) => predicate.holds(a, b).into(),
        Operator::Cast(CastOp::SExt) => a.signed() as u128,
        Operator::Cast(CastOp::ZExt | CastOp::Trunc) => {
            let result = Int::new(width, a.unsigned());
            flags.set(Flags::NSW, result.signed() == a.signed());
            flags.set(Flags::NUW, result.unsigned() == a.unsigned());
            a.unsigned()
        }
        Operator::Intrinsic(Intrinsic::Ctpop) => a.unsigned().count_ones().into(),
        _ => return None,
    };
    Some((Known::Exactly(Int::new(width, bits)), flags))
}

fn on_ranges(operator: Operator, a: Known, b: Known, width: u16) -> Option<(Known, Flags)> {
    let from = a.width();
    let [a, b] = [a.range()?, b.range()?];
    let (range, flags) = match operator {
        _ if width > 64 => return None,
        Operator::Binary(op) if op.is_integer_division() => return None,
        Operator::Binary(op) if op.is_shift() && (b.min < 0 || b.max >= width.into()) => {
            return None;
        }
        Operator::Binary(op) => {
            (a.binary(op, Flags::empty(), b, width), a.binary_flags(op, b, width))
        }
        Operator::ICmp(predicate) => (a.compare(predicate, b), Flags::empty()),
        Operator::Cast(op @ CastOp::Trunc) if width < from => {
            (a.cast(op, Flags::empty(), from, width), a.cast_flags(op, width))
        }
        _ => return None,
    };
    Some((Known::Within(range, width), flags))
}
