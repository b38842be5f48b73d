//! Writes a formula in SMT-LIB.
//!
//! Floating-point operations are functions of which the solver knows nothing. That is safe for a
//! proof, and a counterexample is tried on real arithmetic before it is believed.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use warpline_ir::{BinOp, Extension, Int};

use super::term::{Kind, Node, Range, Term, Terms};

/// How much the solver is told. What it is not told is a free variable to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// No products and quotients of variables, and no operands of opaque terms.
    Linear,
    /// No operands of opaque terms.
    Arithmetic,
    Full,
}

pub(super) struct Query {
    /// All but `check-sat`.
    pub(super) script: String,
    /// The unknowns whose values a model should give. Each is called `t` and its index.
    pub(super) wanted: Vec<Term>,
    pub(super) hides_arithmetic: bool,
}

impl Query {
    /// Asks whether `formula` can hold.
    pub(super) fn new(terms: &Terms, formula: Term, detail: Detail) -> Query {
        Query::for_all(terms, formula, detail, &[])
    }

    /// Asks whether `formula` can hold for all values of `universal` at once.
    pub(super) fn for_all(
        terms: &Terms,
        formula: Term,
        detail: Detail,
        universal: &[Term],
    ) -> Query {
        let mut script = Script::default();
        let mut wanted = Vec::new();
        let mut hides_arithmetic = false;
        let wants_model = detail == Detail::Full && universal.is_empty();
        for term in terms.cone(&[formula], |node| !detail.hides(terms, node)) {
            if universal.contains(&term) {
                continue;
            }
            let node = terms.node(term);
            let is_hidden = detail.hides(terms, &node);
            let is_wanted = wants_model && matches!(node.kind, Kind::Unknown(_));
            if is_wanted {
                wanted.push(term);
            }
            hides_arithmetic |= is_hidden && !node.kind.is_opaque();

            let name = name(term);
            let value = (!is_hidden).then(|| script.value(terms, &node));
            match value {
                Some(value) if !is_wanted => {
                    script.bindings.push(format!("(let (({name} {value}))\n"))
                }
                _ => script.declare(&name, node.width, value),
            }
            if is_hidden || node.kind.is_opaque() {
                script.constrain_range(&name, node.width, terms.range(term));
            }
        }
        Query { script: script.finish(terms, formula, universal), wanted, hides_arithmetic }
    }
}

impl Detail {
    fn hides(self, terms: &Terms, node: &Node) -> bool {
        match self {
            Detail::Linear => node.kind.is_opaque() || is_hard(terms, node),
            Detail::Arithmetic => node.kind.is_opaque(),
            Detail::Full => node.kind.is_opaque() && node.args.is_empty(),
        }
    }
}

/// The parts of a query's text.
#[derive(Default)]
struct Script {
    declarations: String,
    /// Each opens a `let`.
    bindings: Vec<String>,
    constraints: String,
    /// The numbers of the uninterpreted functions, by operator and signature.
    functions: FxHashMap<(Kind, String), usize>,
}

impl Script {
    /// The expression for a term. An opaque one applies an uninterpreted function.
    fn value(&mut self, terms: &Terms, node: &Node) -> String {
        if !node.kind.is_opaque() {
            return expression(terms, node);
        }
        let sorts: Vec<_> = node.args.iter().map(|&arg| sort(terms.width(arg))).collect();
        let signature = format!("({}) {}", sorts.join(" "), sort(node.width));
        let next = self.functions.len();
        let number = *self.functions.entry((node.kind.clone(), signature.clone())).or_insert(next);
        if number == next {
            _ = writeln!(self.declarations, "(declare-fun f{number} {signature})");
        }
        let args: String = node.args.iter().map(|&arg| format!(" {}", name(arg))).collect();
        format!("(f{number}{args})")
    }

    fn declare(&mut self, name: &str, width: u16, value: Option<String>) {
        _ = writeln!(self.declarations, "(declare-const {name} {})", sort(width));
        if let Some(value) = value {
            _ = writeln!(self.constraints, "(= {name} {value})");
        }
    }

    fn constrain_range(&mut self, name: &str, width: u16, range: Range) {
        if range != Range::full(width) {
            let [min, max] =
                [range.min, range.max].map(|end| literal(Int::from_signed(width, end)));
            _ = writeln!(self.constraints, "(bvsle {min} {name}) (bvsle {name} {max})");
        }
    }

    fn finish(self, terms: &Terms, formula: Term, universal: &[Term]) -> String {
        let Script { declarations, bindings, constraints, functions } = self;
        let ends = ")".repeat(bindings.len());
        let mut body = format!("{}(and {constraints}{}){ends}", bindings.concat(), name(formula));
        if !universal.is_empty() {
            let variable = |&term: &Term| format!("({} {})", name(term), sort(terms.width(term)));
            let variables: String = universal.iter().map(variable).collect();
            body = format!("(forall ({variables}) {body})");
        }
        let prefix = if universal.is_empty() { "QF_" } else { "" };
        let logic = if functions.is_empty() { "BV" } else { "UFBV" };
        format!("(set-logic {prefix}{logic})\n{declarations}(assert {body})\n")
    }
}

pub(super) fn name(term: Term) -> String {
    format!("t{}", term.index())
}

fn is_hard(terms: &Terms, node: &Node) -> bool {
    let varies = |&arg: &Term| terms.constant(arg).is_none();
    match node.kind {
        Kind::Product => node.args.len() > 1,
        Kind::Overflows(BinOp::Mul, _) => node.args.iter().all(varies),
        Kind::Binary(op) => op.is_integer_division(),
        _ => false,
    }
}

/// One bit is a truth value.
fn sort(width: u16) -> String {
    if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") }
}

fn literal(value: Int) -> String {
    format!("(_ bv{} {})", value.unsigned(), value.width())
}

fn expression(terms: &Terms, node: &Node) -> String {
    let plain = |index: usize| name(node.args[index]);
    let bits = |index: usize| match terms.width(node.args[index]) {
        1 => format!("(ite {} #b1 #b0)", plain(index)),
        _ => plain(index),
    };
    let inner = node.args.first().map_or(0, |&arg| terms.width(arg));
    let extend = |sign, by: u16, x: String| {
        format!("((_ {}_extend {by}) {x})", if sign == Extension::Sign { "sign" } else { "zero" })
    };
    let vector = match node.kind {
        Kind::Not => return format!("(not {})", plain(0)),
        Kind::Binary(BinOp::Or) if node.width == 1 => {
            return format!("(or {} {})", plain(0), plain(1));
        }
        Kind::Select => return format!("(ite {} {} {})", plain(0), plain(1), plain(2)),
        Kind::IsZero => return format!("(= {} {})", bits(0), literal(Int::new(inner, 0))),
        Kind::Less(Extension::Sign) => return format!("(bvslt {} {})", bits(0), bits(1)),
        Kind::Less(Extension::Zero) => return format!("(bvult {} {})", bits(0), bits(1)),
        Kind::Overflows(op, sign) => {
            let by = if op == BinOp::Mul { inner } else { 1 };
            let name = op.keyword();
            let narrow = extend(sign, by, format!("(bv{name} {} {})", bits(0), bits(1)));
            return format!(
                "(distinct {narrow} (bv{name} {} {}))",
                extend(sign, by, bits(0)),
                extend(sign, by, bits(1))
            );
        }
        Kind::Constant(value) => literal(Int::new(node.width, value)),
        Kind::Sum(ref coefficients) => {
            let constant = literal(Int::new(node.width, coefficients[node.args.len()]));
            (0..node.args.len()).fold(constant, |sum, at| {
                let factor = Int::new(node.width, coefficients[at]).signed();
                let product = format!(
                    "(bvmul {} {})",
                    literal(Int::new(node.width, factor.unsigned_abs())),
                    bits(at)
                );
                format!("({} {sum} {product})", if factor < 0 { "bvsub" } else { "bvadd" })
            })
        }
        Kind::Product => (1..node.args.len())
            .fold(bits(0), |product, at| format!("(bvmul {product} {})", bits(at))),
        Kind::Binary(op) => format!("(bv{} {} {})", op.keyword(), bits(0), bits(1)),
        Kind::Slice(lowest) => {
            format!("((_ extract {} {lowest}) {})", lowest + node.width - 1, bits(0))
        }
        Kind::Extend(sign) => extend(sign, node.width - inner, bits(0)),
        Kind::Concatenate => format!("(concat {} {})", bits(0), bits(1)),
        Kind::Unknown(_) | Kind::Float(..) => unreachable!("these are declared"),
    };
    if node.width == 1 { format!("(= #b1 {vector})") } else { vector }
}
