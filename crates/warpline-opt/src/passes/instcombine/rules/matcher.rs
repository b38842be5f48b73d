//! Matches one rule against one instruction.

use warpline_ir::{BinOp, CastOp, Editor, Flags, InstId, Op, Type, Value};

use super::conditions::Evaluator;
use super::term::{Bindings, Guard, Head, Operator, Rule, Term};
use crate::analysis::Ranges;

pub(super) struct Match {
    pub(super) bindings: Bindings,
    /// Those of the rule's kept flags that hold.
    pub(super) kept: Flags,
}

pub(super) struct Matcher<'a, 'f> {
    editor: &'a Editor<'f>,
    ranges: &'a Ranges,
    rule: &'a Rule,
    root: InstId,
    found: Match,
    /// A bit for each commutative instruction, in the order met: whether to exchange its operands.
    exchanges: u32,
    commutative_count: u32,
    /// The instructions that may have one use only. Counting uses is dear, so it comes last.
    once: [Option<InstId>; 2],
}

impl<'a, 'f> Matcher<'a, 'f> {
    pub(super) fn find(
        editor: &'a Editor<'f>,
        ranges: &'a Ranges,
        rule: &'a Rule,
        root: InstId,
    ) -> Option<Match> {
        let mut attempts = 1;
        let mut exchanges = 0;
        while exchanges < attempts {
            let mut matcher = Matcher {
                editor,
                ranges,
                rule,
                root,
                found: Match { bindings: Bindings::EMPTY, kept: rule.kept },
                exchanges,
                commutative_count: 0,
                once: [None; 2],
            };
            if matcher.matches(&rule.pattern, root.into()) && matcher.meets_conditions() {
                return Some(matcher.found);
            }
            attempts = attempts.max(1 << matcher.commutative_count);
            exchanges += 1;
        }
        None
    }

    fn meets_conditions(&self) -> bool {
        let evaluator =
            Evaluator { dfg: self.editor, ranges: self.ranges, bindings: &self.found.bindings };
        self.rule.conditions.iter().all(|condition| evaluator.holds(condition))
            && self.once.iter().flatten().all(|&id| self.editor.users(id).nth(1).is_none())
    }

    fn matches(&mut self, term: &Term, value: Value) -> bool {
        let editor = self.editor;
        let bindings = &mut self.found.bindings;
        match *term {
            Term::Constant(_) if editor.int(value).is_none() => false,
            Term::Value(variable) | Term::Constant(variable) => {
                *bindings.values[usize::from(variable)].get_or_insert(value) == value
            }
            Term::Literal(literal) => {
                editor.int(value).is_some_and(|int| int == literal.of_width(int.width()))
            }
            Term::Typed(name, inner) => {
                let ty = editor.type_of(value);
                let named = bindings.named(name).unwrap_or_else(|| *bindings.named_type.insert(ty));
                named == ty && self.matches(inner, value)
            }
            Term::Guarded(guard, inner) => self.passes(guard, value) && self.matches(inner, value),
            Term::Apply(head, flags, operands) => {
                value.as_inst().is_some_and(|id| self.matches_inst(head, flags, operands, id))
            }
            Term::Defined(_) => unreachable!("it is a condition"),
        }
    }

    fn matches_inst(&mut self, head: Head, wanted: Flags, terms: &[Term], id: InstId) -> bool {
        let editor = self.editor;
        let mut inst = editor[id];
        if let (Head::Fixed(Operator::Binary(BinOp::Add)), Op::Binary(BinOp::Or, a, b)) =
            (head, inst.op)
            && inst.flags.contains(Flags::DISJOINT)
            && id != self.root
        {
            inst.op = Op::Binary(BinOp::Add, a, b);
            inst.flags = Flags::NO_WRAP;
        }
        let Some((operator, mut operands)) = Operator::of(editor, inst.op) else { return false };
        if !self.accepts(head, operator) || !is_scalar_integer(editor.type_of(operands[0])) {
            return false;
        }
        if operator.is_commutative() && may_be_first(&terms[1]) {
            if self.exchanges >> self.commutative_count & 1 != 0 {
                operands.swap(0, 1);
            }
            self.commutative_count += 1;
        }
        if !terms.iter().zip(operands).all(|(term, operand)| self.matches(term, operand)) {
            return false;
        }
        let keepable = self.found.kept & operator.flags();
        if !inst.flags.contains(wanted | keepable) {
            inst.flags = self.ranges.flags(editor, &inst);
        }
        self.found.kept -= keepable - inst.flags;
        inst.flags.contains(wanted)
    }

    fn accepts(&mut self, head: Head, operator: Operator) -> bool {
        match head {
            Head::Fixed(fixed) => fixed == operator,
            _ => {
                *self.found.bindings.chosen.get_or_insert(operator) == operator
                    && self.rule.choices.contains(&operator)
            }
        }
    }

    fn passes(&mut self, guard: Guard, value: Value) -> bool {
        let editor = self.editor;
        let is_phi = |value| matches!(editor.op_of(value), Some(Op::Phi(_)));
        match (guard, editor.op_of(value)) {
            (Guard::Once, _) => {
                self.once = [value.as_inst(), self.once[0]];
                true
            }
            (Guard::Widened, Some(Op::Cast(CastOp::SExt | CastOp::ZExt, source))) => {
                editor.type_of(source) == Type::I32
            }
            (Guard::Widened, _) => editor.int(value).is_some(),
            (Guard::Variable, _) => !value.is_const(),
            (Guard::NoCounter, Some(Op::Binary(BinOp::Add, counter, _))) => !is_phi(counter),
            (Guard::NoCounter, _) => !is_phi(value),
        }
    }
}

/// So the rules say nothing of pointers, which equal addresses do not make the same.
fn is_scalar_integer(ty: Type) -> bool {
    matches!(ty, Type::Int(..=128))
}

/// A constant is always the second operand, so a pattern that asks for one need not try the first.
fn may_be_first(term: &Term) -> bool {
    match term {
        Term::Constant(_) | Term::Literal(_) => false,
        Term::Typed(_, inner) => may_be_first(inner),
        _ => true,
    }
}
