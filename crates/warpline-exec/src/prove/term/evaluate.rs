//! The values of terms, once their unknowns have values.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warpline_ir::{BinOp, Extension, Int, IntPredicate};

use super::{Kind, Term, Terms, Unknown};
use crate::semantics;

type Choose<'a> = dyn FnMut(Term, Unknown, u16) -> u128 + 'a;

pub(crate) struct Valuation<'a> {
    terms: &'a Terms,
    /// Asked once for each unknown and values of its operands, with a term that stands for those.
    choose: Box<Choose<'a>>,
    chosen: FxHashMap<(Unknown, u16, SmallVec<[Int; 2]>), Int>,
    values: Vec<Option<Int>>,
}

impl<'a> Valuation<'a> {
    pub(crate) fn new(
        terms: &'a Terms,
        choose: impl FnMut(Term, Unknown, u16) -> u128 + 'a,
    ) -> Valuation<'a> {
        Valuation {
            terms,
            choose: Box::new(choose),
            chosen: FxHashMap::default(),
            values: Vec::new(),
        }
    }

    pub(crate) fn value(&mut self, term: Term) -> Int {
        self.values.resize(self.terms.len(), None);
        if let Some(value) = self.values[term.index()] {
            return value;
        }
        let node = self.terms.node(term);
        let args: SmallVec<[Int; 2]> = node.args.iter().map(|&arg| self.value(arg)).collect();
        let value = match node.kind {
            Kind::Unknown(unknown) => {
                *self.chosen.entry((unknown, node.width, args)).or_insert_with(|| {
                    let value = Int::new(node.width, (self.choose)(term, unknown, node.width));
                    let within = |range: super::Range| value.signed().clamp(range.min, range.max);
                    unknown
                        .range()
                        .map_or(value, |range| Int::from_signed(node.width, within(range)))
                })
            }
            _ => apply(&node.kind, &args, node.width).expect("only unknowns have no value"),
        };
        *self.values[term.index()].insert(value)
    }

    /// Changes a variable's value.
    pub(crate) fn assign(&mut self, variable: Term, value: Int) {
        self.values.resize(variable.index(), None);
        self.values.push(Some(value));
    }

    pub(crate) fn holds(&mut self, condition: Term) -> bool {
        self.value(condition).unsigned() != 0
    }

    /// The terms on whose values that of `root` rests: any other could change without changing it.
    pub(crate) fn relevant_terms(&mut self, root: Term) -> Vec<Term> {
        let mut seen = FxHashSet::default();
        let mut worklist = vec![root];
        while let Some(term) = worklist.pop() {
            let node = self.terms.node(term);
            match (&node.kind, &node.args[..]) {
                _ if !seen.insert(term) => {}
                (Kind::Select, &[condition, a, b]) => {
                    worklist.extend([condition, if self.holds(condition) { a } else { b }]);
                }
                (Kind::Binary(BinOp::Or), &[a, b]) if node.width == 1 && self.holds(term) => {
                    worklist.push(if self.holds(a) { a } else { b });
                }
                (_, args) => worklist.extend(args),
            }
        }
        let mut relevant_terms: Vec<_> = seen.into_iter().collect();
        relevant_terms.sort_unstable();
        relevant_terms
    }
}

/// As SMT-LIB defines it, also where the IR gives poison. `None` for an unknown.
pub(super) fn apply(kind: &Kind, args: &[Int], width: u16) -> Option<Int> {
    let bits = |index: usize| args[index].unsigned();
    let result = match *kind {
        Kind::Constant(bits) => bits,
        Kind::Unknown(_) => return None,
        Kind::Sum(ref coefficients) => {
            let products =
                args.iter().zip(coefficients).map(|(x, &n)| x.unsigned().wrapping_mul(n));
            products.fold(coefficients[args.len()], u128::wrapping_add)
        }
        Kind::Product => args.iter().map(|x| x.unsigned()).fold(1, u128::wrapping_mul),
        Kind::Binary(op) => op.fold(args[0], args[1]).map_or_else(
            || match (op, bits(1), args[0].signed() < 0) {
                (BinOp::SDiv, 0, true) => 1,
                (BinOp::UDiv | BinOp::SDiv, 0, _) | (BinOp::AShr, _, true) => u128::MAX,
                (BinOp::URem | BinOp::SRem, 0, _) | (BinOp::SDiv, ..) => bits(0),
                _ => 0,
            },
            Int::unsigned,
        ),
        Kind::Not => !bits(0),
        Kind::IsZero => (bits(0) == 0).into(),
        Kind::Less(Extension::Sign) => IntPredicate::Slt.holds(args[0], args[1]).into(),
        Kind::Less(Extension::Zero) => IntPredicate::Ult.holds(args[0], args[1]).into(),
        Kind::Select => bits(if bits(0) != 0 { 1 } else { 2 }),
        Kind::Slice(lowest) => bits(0) >> lowest,
        Kind::Extend(sign) => semantics::extend(sign, args[0], width).unsigned(),
        Kind::Concatenate => bits(0) << args[1].width() | bits(1),
        Kind::Overflows(op, sign) => semantics::overflows(op, sign, args[0], args[1]).into(),
        Kind::Float(how, operation) => {
            how.apply(operation, &args.iter().map(|x| x.unsigned()).collect::<SmallVec<[_; 3]>>())
        }
    };
    Some(Int::new(width, result))
}
