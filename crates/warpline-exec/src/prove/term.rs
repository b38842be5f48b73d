//! Formulas over bit vectors, in one table and in a normal form.
//!
//! Sums and products are polynomials, and most else is reduced to a few operators, so that two ways
//! of computing a value are usually one term and there is nothing left to prove. A term's operands
//! have smaller numbers than it has.

mod build;
mod evaluate;
mod polynomial;
mod range;
mod unknown;

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warpline_ir::{BinOp, Extension, Int};

pub(super) use self::evaluate::Valuation;
pub(super) use self::range::Range;
pub(super) use self::unknown::{Choice, Input, PromiseId, Region, Side, Unknown};
use crate::float::{Arithmetic, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) args: SmallVec<[Term; 4]>,
    pub(super) width: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant(u128),
    /// A variable, or with operands a function of which nothing is known.
    Unknown(Unknown),
    /// A coefficient for each operand, and then a constant.
    Sum(Box<[u128]>),
    Product,
    /// Of the operators on truth values, only `or`.
    Binary(BinOp),
    /// Of a truth value.
    Not,
    IsZero,
    Less(Extension),
    Select,
    /// From this bit up.
    Slice(u16),
    Extend(Extension),
    /// The high part, then the low.
    Concatenate,
    Overflows(BinOp, Extension),
    Float(Arithmetic, Operation),
}

pub(super) struct Terms {
    nodes: RefCell<IndexSet<Rc<Node>, FxBuildHasher>>,
    summaries: RefCell<Vec<Summary>>,
    truncations: RefCell<FxHashMap<(Term, u16), Term>>,
}

#[derive(Clone, Copy)]
struct Summary {
    range: Range,
    support: u128,
    has_undef: bool,
}

impl Term {
    pub(super) const FALSE: Term = Term(0);
    pub(super) const TRUE: Term = Term(1);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Kind {
    /// Whether nothing can be said of the term but that equal operands give equal results.
    pub(super) fn is_opaque(&self) -> bool {
        matches!(self, Kind::Unknown(_) | Kind::Float(..))
    }
}

impl Terms {
    pub(super) fn new() -> Terms {
        let terms = Terms {
            nodes: RefCell::default(),
            summaries: RefCell::default(),
            truncations: RefCell::default(),
        };
        assert_eq!([0, 1].map(|bit| terms.number(1, bit)), [Term::FALSE, Term::TRUE]);
        terms
    }

    pub(super) fn len(&self) -> usize {
        self.summaries.borrow().len()
    }

    pub(super) fn node(&self, term: Term) -> Rc<Node> {
        self.nodes.borrow()[term.index()].clone()
    }

    pub(super) fn width(&self, term: Term) -> u16 {
        self.nodes.borrow()[term.index()].width
    }

    pub(super) fn constant(&self, term: Term) -> Option<Int> {
        match *self.nodes.borrow()[term.index()] {
            Node { kind: Kind::Constant(bits), width, .. } => Some(Int::new(width, bits)),
            _ => None,
        }
    }

    pub(super) fn range(&self, term: Term) -> Range {
        self.summaries.borrow()[term.index()].range
    }

    /// A hash of the set of opaque terms that this one is made of, with a bit for each.
    pub(super) fn support(&self, term: Term) -> u128 {
        self.summaries.borrow()[term.index()].support
    }

    pub(super) fn has_undef(&self, term: Term) -> bool {
        self.summaries.borrow()[term.index()].has_undef
    }

    pub(super) fn int(&self, value: Int) -> Term {
        self.intern(Kind::Constant(value.unsigned()), &[], value.width())
    }

    pub(super) fn number(&self, width: u16, bits: u128) -> Term {
        self.int(Int::new(width, bits))
    }

    pub(super) fn unknown(&self, unknown: Unknown, args: &[Term], width: u16) -> Term {
        self.intern(Kind::Unknown(unknown), args, width)
    }

    /// The term as it stands, unless its operands or its range make it a constant.
    fn make(&self, kind: Kind, args: &[Term], width: u16) -> Term {
        let constants: Option<SmallVec<[Int; 4]>> =
            args.iter().map(|&arg| self.constant(arg)).collect();
        match constants.and_then(|values| evaluate::apply(&kind, &values, width)) {
            Some(value) => self.int(value),
            None => self.intern(kind, args, width),
        }
    }

    fn intern(&self, kind: Kind, args: &[Term], width: u16) -> Term {
        let node = Node { kind, args: args.into(), width };
        if let Some(index) = self.nodes.borrow().get_index_of(&node) {
            return Term(index as u32);
        }
        let range = self.range_of(&node);
        if range.min == range.max && !matches!(node.kind, Kind::Constant(_)) {
            return self.int(Int::from_signed(width, range.min));
        }
        let term = Term(self.len() as u32);
        let support = if node.kind.is_opaque() {
            1 << (term.0.wrapping_mul(0x9e37_79b9) >> 25)
        } else {
            args.iter().fold(0, |all, &arg| all | self.support(arg))
        };
        let has_undef = matches!(node.kind, Kind::Unknown(unknown) if unknown.is_undef())
            || args.iter().any(|&arg| self.has_undef(arg));
        self.nodes.borrow_mut().insert(Rc::new(node));
        self.summaries.borrow_mut().push(Summary { range, support, has_undef });
        term
    }

    /// The terms that `roots` are made of, operands first. It looks inside those that `opens`.
    pub(super) fn cone(&self, roots: &[Term], opens: impl Fn(&Node) -> bool) -> Vec<Term> {
        let mut seen = FxHashSet::default();
        let mut worklist = roots.to_vec();
        while let Some(term) = worklist.pop() {
            let node = self.node(term);
            if seen.insert(term) && opens(&node) {
                worklist.extend(&node.args);
            }
        }
        let mut cone: Vec<_> = seen.into_iter().collect();
        cone.sort_unstable();
        cone
    }

    /// The same operation on other operands.
    pub(super) fn rebuild(&self, node: &Node, args: &[Term]) -> Term {
        match node.kind {
            Kind::Constant(_) | Kind::Unknown(_) => {
                self.intern(node.kind.clone(), args, node.width)
            }
            Kind::Sum(ref coefficients) => self.combination(node.width, args, coefficients),
            Kind::Product => {
                args.iter().fold(self.number(node.width, 1), |a, &b| self.multiply(a, b))
            }
            Kind::Binary(op) => self.binary(op, args[0], args[1]),
            Kind::Not => self.not(args[0]),
            Kind::IsZero => self.is_zero(args[0]),
            Kind::Less(sign) => self.less(sign, args[0], args[1]),
            Kind::Select => self.select(args[0], args[1], args[2]),
            Kind::Slice(lowest) => self.slice(args[0], lowest, node.width),
            Kind::Extend(sign) => self.extend(sign, args[0], node.width),
            Kind::Concatenate => self.concatenate(args[0], args[1]),
            Kind::Overflows(op, sign) => self.overflows(op, sign, args[0], args[1]),
            Kind::Float(how, operation) => self.float(how, operation, args),
        }
    }
}
