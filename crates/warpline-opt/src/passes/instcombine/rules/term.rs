//! The language of the rules.
//!
//! ```text
//! PATTERN => REPLACEMENT  for [OPERATOR, ...]  if CONDITION && ...  keep [FLAG ...];
//! ```
//!
//! | term | is |
//! | --- | --- |
//! | `x` `y` `z` `c` | any value; the same one wherever the name recurs |
//! | `C` `D` `E` | an integer constant |
//! | `0` `1` `ONES` `MIN` `MAX` `WIDTH` `true` `false` | that number, in the type at hand; `MIN` and `MAX` are signed |
//! | `(Add[NSW] a b)` | an instruction. A pattern's flags must be there, or follow from ranges |
//! | `(Not a)` | short for `(Xor a ONES)` |
//! | `(Op a b)` | any one of the operators after `for`; `Negated` and `Unsigned` are its relatives |
//! | `(Bool a)` `(Narrow a)` `(Wide a)` | `a`, which is an `i1`, an `i32` or an `i64` |
//! | `(T a)` | `a`, whose type a pattern names for the rest of the rule |
//! | `(Once a)` and the other [`Guard`]s | `a`, where the rule pays |
//! | `(Defined a)` | the condition that `a` is no poison, so that its flags hold |
//!
//! A pattern matches a commutative operator both ways round, and `or disjoint` as the `Add` that it
//! is. Elsewhere a cast goes to whatever width is needed, and may be none at all. A condition must
//! follow from the constants and from the ranges of the values. A flag after `keep` is given to the
//! replacement if each instruction of the pattern that can have it has it.

use warpline_ir::{
    BinOp, CastOp, DataFlowGraph, Flags, Int, IntPredicate, Intrinsic, Op, Type, Value,
};

#[derive(Debug)]
pub(super) struct Rule {
    pub(super) pattern: Term,
    pub(super) replacement: Term,
    /// What [`Head::Chosen`] may be.
    pub(super) choices: &'static [Operator],
    pub(super) conditions: &'static [Term],
    pub(super) kept: Flags,
    /// How a failed proof names it.
    #[cfg(test)]
    pub(super) text: &'static str,
}

#[derive(Debug)]
pub(super) enum Term {
    Value(Variable),
    Constant(Variable),
    Literal(Literal),
    Apply(Head, Flags, &'static [Term]),
    Typed(TypeName, &'static Term),
    Guarded(Guard, &'static Term),
    Defined(&'static Term),
}

/// An index into [`Bindings::values`].
pub(super) type Variable = u8;
pub(super) const VARIABLES: usize = 7;

#[derive(Clone, Copy, Debug)]
pub(super) enum Literal {
    Zero,
    One,
    Ones,
    Min,
    Max,
    Width,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Head {
    Fixed(Operator),
    Chosen,
    Negated,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Binary(BinOp),
    ICmp(IntPredicate),
    Cast(CastOp),
    Select,
    Intrinsic(Intrinsic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TypeName {
    Bool,
    Narrow,
    Wide,
    T,
}

/// These say where a rule pays. It is right without them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guard {
    /// The instruction has no other use, so it goes.
    Once,
    /// A constant, or an extension of a narrow value: truncating it costs nothing.
    Widened,
    /// No constant.
    Variable,
    /// Neither a phi nor its increment, which the loop passes want to find in an exit test.
    NoCounter,
}

/// What the names in a rule stand for.
#[derive(Clone, Copy)]
pub(super) struct Bindings {
    pub(super) values: [Option<Value>; VARIABLES],
    pub(super) chosen: Option<Operator>,
    pub(super) named_type: Option<Type>,
    /// 32, except in the proofs that z3 can do only for fewer.
    pub(super) narrow_bits: u16,
}

impl Bindings {
    pub(super) const EMPTY: Bindings =
        Bindings { values: [None; VARIABLES], chosen: None, named_type: None, narrow_bits: 32 };

    pub(super) fn value(&self, variable: Variable) -> Value {
        self.values[usize::from(variable)].expect("the pattern has each variable")
    }

    pub(super) fn operator(&self, head: Head) -> Operator {
        match (head, self.chosen) {
            (Head::Fixed(operator), _) | (Head::Chosen, Some(operator)) => operator,
            (Head::Negated, Some(Operator::ICmp(it))) => Operator::ICmp(it.negated()),
            (Head::Unsigned, Some(Operator::ICmp(it))) => Operator::ICmp(it.unsigned()),
            _ => unreachable!("the pattern chooses a fitting operator"),
        }
    }

    pub(super) fn named(&self, name: TypeName) -> Option<Type> {
        match name {
            TypeName::Bool => Some(Type::I1),
            TypeName::Narrow => Some(Type::Int(self.narrow_bits)),
            TypeName::Wide => Some(Type::Int(2 * self.narrow_bits)),
            TypeName::T => self.named_type,
        }
    }

    /// The type that a term has wherever it stands. A literal and a cast have none.
    pub(super) fn type_of(&self, dfg: &DataFlowGraph, term: &Term) -> Option<Type> {
        match *term {
            Term::Value(variable) | Term::Constant(variable) => {
                Some(dfg.type_of(self.value(variable)))
            }
            Term::Literal(_) => None,
            Term::Typed(name, _) => self.named(name),
            Term::Guarded(_, inner) => self.type_of(dfg, inner),
            Term::Defined(_) => Some(Type::I1),
            Term::Apply(head, _, operands) => match self.operator(head) {
                Operator::ICmp(_) => Some(Type::I1),
                Operator::Cast(_) => None,
                Operator::Select => self.common_type(dfg, &operands[1..]),
                Operator::Binary(_) | Operator::Intrinsic(_) => self.common_type(dfg, operands),
            },
        }
    }

    /// The type of those operands that do not state their own, where the result's is `ty`.
    pub(super) fn operand_type(
        &self,
        dfg: &DataFlowGraph,
        operator: Operator,
        operands: &[Term],
        ty: Type,
    ) -> Type {
        match operator {
            Operator::ICmp(_) | Operator::Cast(_) => {
                self.common_type(dfg, operands).expect("an operand has a type")
            }
            _ => ty,
        }
    }

    fn common_type(&self, dfg: &DataFlowGraph, terms: &[Term]) -> Option<Type> {
        terms.iter().find_map(|term| self.type_of(dfg, term))
    }
}

impl Literal {
    pub(super) fn of_width(self, width: u16) -> Int {
        let min = Int::smallest_signed(width).unsigned();
        let bits = match self {
            Literal::Zero => 0,
            Literal::One => 1,
            Literal::Ones => u128::MAX,
            Literal::Min => min,
            Literal::Max => min - 1,
            Literal::Width => width.into(),
        };
        Int::new(width, bits)
    }
}

impl Operator {
    /// An operation's operator and its operands, of which the last may be repeated.
    #[inline]
    pub(super) fn of(dfg: &DataFlowGraph, op: Op) -> Option<(Operator, [Value; 3])> {
        Some(match op {
            Op::Binary(op, a, b) => (Operator::Binary(op), [a, b, b]),
            Op::ICmp(predicate, a, b) => (Operator::ICmp(predicate), [a, b, b]),
            Op::Cast(op, x) => (Operator::Cast(op), [x; 3]),
            Op::Select(test, a, b) => (Operator::Select, [test, a, b]),
            Op::Intrinsic { intrinsic, args, .. } => match *dfg.list(args) {
                [a] => (Operator::Intrinsic(intrinsic), [a; 3]),
                [a, b] => (Operator::Intrinsic(intrinsic), [a, b, b]),
                [a, b, c] => (Operator::Intrinsic(intrinsic), [a, b, c]),
                _ => return None,
            },
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn is_commutative(self) -> bool {
        match self {
            Operator::Binary(op) => op.is_commutative(),
            Operator::ICmp(predicate) => predicate.is_equality(),
            _ => false,
        }
    }

    /// The flags that it can have, of those that a rule may keep.
    pub(super) fn flags(self) -> Flags {
        use BinOp::*;
        match self {
            Operator::Binary(Add | Sub | Mul | Shl) => Flags::NO_WRAP,
            Operator::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Operator::Binary(Or) => Flags::DISJOINT,
            Operator::Cast(CastOp::ZExt) => Flags::NNEG,
            _ => Flags::empty(),
        }
    }
}

/// The operators, by the names that the rules use.
#[allow(non_upper_case_globals)]
pub(super) mod operators {
    use super::{BinOp, CastOp, IntPredicate, Intrinsic, Operator};

    macro_rules! names {
        ($($variant:ident($kind:ident): $($name:ident)*;)*) => {$($(
            pub(in super::super) const $name: Operator = Operator::$variant($kind::$name);
        )*)*};
    }

    pub(in super::super) const Select: Operator = Operator::Select;
    names! {
        Binary(BinOp): Add Sub Mul UDiv SDiv URem SRem Shl LShr AShr And Or Xor SMin SMax UMin UMax;
        ICmp(IntPredicate): Eq Ne Ult Ule Ugt Uge Slt Sle Sgt Sge;
        Cast(CastOp): Trunc ZExt SExt;
        Intrinsic(Intrinsic): Abs Ctpop Cttz Expect Fshl Fshr;
    }
}

macro_rules! rules {
    ($(
        $pattern:tt => $replacement:tt
        $(for $choices:tt)? $(if $($condition:tt)&&+)? $(keep [$($kept:ident)*])?;
    )*) => {
        &[$(Rule {
            pattern: term!($pattern),
            replacement: term!($replacement),
            choices: choices!($($choices)?),
            conditions: &[$($(term!($condition)),+)?],
            kept: Flags::empty()$($(.union(Flags::$kept))*)?,
            #[cfg(test)]
            text: stringify!($pattern => $replacement),
        }),*]
    };
}

macro_rules! choices {
    () => {
        &[]
    };
    ($choices:tt) => {
        &$choices
    };
}

macro_rules! term {
    (x) => { Term::Value(0) };
    (y) => { Term::Value(1) };
    (z) => { Term::Value(2) };
    (c) => { Term::Value(3) };
    (C) => { Term::Constant(4) };
    (D) => { Term::Constant(5) };
    (E) => { Term::Constant(6) };
    (0) => { Term::Literal(Literal::Zero) };
    (1) => { Term::Literal(Literal::One) };
    (ONES) => { Term::Literal(Literal::Ones) };
    (MIN) => { Term::Literal(Literal::Min) };
    (MAX) => { Term::Literal(Literal::Max) };
    (WIDTH) => { Term::Literal(Literal::Width) };
    (false) => { term!((Bool 0)) };
    (true) => { term!((Bool 1)) };
    ((Bool $inner:tt)) => { Term::Typed(TypeName::Bool, &term!($inner)) };
    ((Narrow $inner:tt)) => { Term::Typed(TypeName::Narrow, &term!($inner)) };
    ((Wide $inner:tt)) => { Term::Typed(TypeName::Wide, &term!($inner)) };
    ((T $inner:tt)) => { Term::Typed(TypeName::T, &term!($inner)) };
    ((Once $inner:tt)) => { Term::Guarded(Guard::Once, &term!($inner)) };
    ((Widened $inner:tt)) => { Term::Guarded(Guard::Widened, &term!($inner)) };
    ((Variable $inner:tt)) => { Term::Guarded(Guard::Variable, &term!($inner)) };
    ((NoCounter $inner:tt)) => { Term::Guarded(Guard::NoCounter, &term!($inner)) };
    ((Defined $inner:tt)) => { Term::Defined(&term!($inner)) };
    ((Not $inner:tt)) => { term!((Xor $inner ONES)) };
    (($head:ident [$($flag:ident)*] $($operand:tt)*)) => {
        Term::Apply(head!($head), Flags::empty()$(.union(Flags::$flag))*, &[$(term!($operand)),*])
    };
    (($head:ident $($operand:tt)*)) => { term!(($head [] $($operand)*)) };
}

macro_rules! head {
    (Op) => {
        Head::Chosen
    };
    (Negated) => {
        Head::Negated
    };
    (Unsigned) => {
        Head::Unsigned
    };
    ($operator:ident) => {
        Head::Fixed($operator)
    };
}

pub(super) use {choices, head, rules, term};
