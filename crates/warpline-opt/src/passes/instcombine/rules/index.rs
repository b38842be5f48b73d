//! Finds the rules that may match, from the kinds of an instruction and of its first two operands.
//! The tables are made when warpline is compiled.

use warpline_ir::{BinOp, CastOp, DataFlowGraph, Inst, IntPredicate, Type, Value};

use super::table::RULES;
use super::term::{Guard, Head, Literal, Operator, Rule, Term, TypeName};

/// A bit for each rule.
type RuleSet = [u64; RULES.len().div_ceil(64)];
/// A bit for each kind of value.
type Kinds = u128;

// The kinds: first the operators, then the constants, then all else.
const COMPARISONS: usize = BinOp::ALL.len();
const CASTS: usize = COMPARISONS + IntPredicate::ALL.len();
const SELECT: usize = CASTS + CastOp::ALL.len();
const INTRINSIC: usize = SELECT + 1;
const ZERO: usize = INTRINSIC + 1;
const ONE: usize = ZERO + 1;
const ONES: usize = ONE + 1;
const TRUE: usize = ONES + 1;
const CONSTANT: usize = TRUE + 1;
const OTHER: usize = CONSTANT + 1;

// What the first two operands are together: a sum of these. Other types have none of the widths.
const BOOL: usize = 1;
const NARROW: usize = 2;
const WIDE: usize = 3;
const SAME: usize = 4;

/// The rules that accept each kind as the instruction, as its first operand and as its second, and
/// then those that accept each pair of operands.
static ACCEPTING: [[RuleSet; OTHER + 1]; 4] = tabulate();

/// In the table's order.
#[inline]
pub(super) fn candidates(
    dfg: &DataFlowGraph,
    inst: &Inst,
) -> impl Iterator<Item = &'static Rule> + use<> {
    let mut set = RuleSet::default();
    if let Some((operator, [a, b, _])) = Operator::of(dfg, inst.op)
        && let Type::Int(width) = dfg.type_of(a)
        && !matches!(inst.ty, Type::Vector(..))
    {
        let width = match width {
            1 => BOOL,
            32 => NARROW,
            64 => WIDE,
            _ => 0,
        };
        let pair = width + if a == b { SAME } else { 0 };
        let [roots, firsts, seconds, pairs] = &ACCEPTING;
        let [a, b] = [kind_of(dfg, a), kind_of(dfg, b)];
        let [c, d] = if operator.is_commutative() { [b, a] } else { [a, b] };
        set = std::array::from_fn(|word| {
            roots[kind(operator)][word]
                & pairs[pair][word]
                & (firsts[a][word] & seconds[b][word] | firsts[c][word] & seconds[d][word])
        });
    }
    std::iter::from_fn(move || {
        let (index, word) = set.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
        let bit = word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(&RULES[64 * index + bit])
    })
}

#[inline]
fn kind_of(dfg: &DataFlowGraph, value: Value) -> usize {
    if let Some(op) = dfg.op_of(value) {
        return Operator::of(dfg, op).map_or(OTHER, |(operator, _)| kind(operator));
    }
    match dfg.small_int(value) {
        Some(0) => ZERO,
        Some(1) => ONE,
        Some(-1) if dfg.type_of(value) == Type::I1 => TRUE,
        Some(-1) => ONES,
        _ => CONSTANT,
    }
}

#[inline]
const fn kind(operator: Operator) -> usize {
    match operator {
        Operator::Binary(op) => op as usize,
        Operator::ICmp(predicate) => COMPARISONS + predicate as usize,
        Operator::Cast(op) => CASTS + op as usize,
        Operator::Select => SELECT,
        Operator::Intrinsic(_) => INTRINSIC,
    }
}

const fn tabulate() -> [[RuleSet; OTHER + 1]; 4] {
    let mut tables = [[[0; _]; _]; _];
    let mut index = 0;
    while index < RULES.len() {
        let Rule { pattern, choices, .. } = &RULES[index];
        let operands = operands(pattern);
        let mut position = 0;
        while position < 4 {
            let mut kinds = match position {
                0 => accepted(pattern, choices),
                3 => accepted_pairs(pattern),
                _ if position <= operands.len() => accepted(&operands[position - 1], choices),
                _ => ANY,
            };
            while kinds != 0 {
                tables[position][kinds.trailing_zeros() as usize][index / 64] |= 1 << (index % 64);
                kinds &= kinds - 1;
            }
            position += 1;
        }
        index += 1;
    }
    tables
}

const ANY: Kinds = (1 << (OTHER + 1)) - 1;
const CONSTANTS: Kinds = (1 << OTHER) - (1 << ZERO);

const fn operands(pattern: &Term) -> &[Term] {
    match pattern {
        Term::Apply(_, _, operands) => operands,
        Term::Typed(_, inner) => operands(inner),
        _ => panic!("a pattern is an instruction"),
    }
}

const fn accepted_pairs(pattern: &Term) -> Kinds {
    let is_cast =
        matches!(pattern, Term::Typed(_, Term::Apply(Head::Fixed(Operator::Cast(_)), ..)));
    let typed = if is_cast || !matches!(pattern, Term::Typed(..)) {
        &operands(pattern)[0]
    } else {
        pattern
    };
    let widths = match *typed {
        Term::Typed(name, _) | Term::Guarded(_, &Term::Typed(name, _)) => match name {
            TypeName::Bool => 1 << BOOL,
            TypeName::Narrow => 1 << NARROW,
            TypeName::Wide => 1 << WIDE,
            TypeName::T => (1 << SAME) - 1,
        },
        _ => (1 << SAME) - 1,
    };
    match *operands(pattern) {
        [Term::Value(a), Term::Value(b), ..] if a == b => widths << SAME,
        _ => widths << SAME | widths,
    }
}

const fn accepted(term: &Term, choices: &[Operator]) -> Kinds {
    match *term {
        Term::Literal(Literal::Zero) => 1 << ZERO,
        Term::Literal(Literal::One) => 1 << ONE | 1 << TRUE,
        Term::Literal(Literal::Ones) => 1 << ONES | 1 << TRUE,
        Term::Literal(_) | Term::Constant(_) => CONSTANTS,
        Term::Apply(Head::Fixed(operator), ..) => of_operators(&[operator]),
        Term::Apply(..) => of_operators(choices),
        Term::Guarded(Guard::Widened, _) => {
            CONSTANTS | of_operators(&[Operator::Cast(CastOp::ZExt), Operator::Cast(CastOp::SExt)])
        }
        Term::Typed(_, inner) | Term::Guarded(_, inner) => accepted(inner, choices),
        Term::Value(_) | Term::Defined(_) => ANY,
    }
}

const fn of_operators(operators: &[Operator]) -> Kinds {
    match *operators {
        [] => 0,
        [Operator::Binary(BinOp::Add), ref rest @ ..] => {
            1 << BinOp::Add as usize | 1 << BinOp::Or as usize | of_operators(rest)
        }
        [first, ref rest @ ..] => 1 << kind(first) | of_operators(rest),
    }
}
