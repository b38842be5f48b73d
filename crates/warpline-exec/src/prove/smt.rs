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
        let is_hidden = |node: &Node| match detail {
            Detail::Linear => node.kind.is_opaque() || is_hard(terms, node),
            Detail::Arithmetic => node.kind.is_opaque(),
            Detail::Full => node.kind.is_opaque() && node.args.is_empty(),
        };
        let (mut declarations, mut bindings, mut constraints) =
            (String::new(), Vec::new(), String::new());
        let (mut functions, mut wanted, mut hides_arithmetic) =
            (FxHashMap::default(), Vec::new(), false);
        for term in terms.cone(&[formula], |node| !is_hidden(node)) {
            let (node, name) = (terms.node(term), name(term));
            let is_asked = detail == Detail::Full
                && universal.is_empty()
                && matches!(node.kind, Kind::Unknown(_));
            wanted.extend(is_asked.then_some(term));
            if universal.contains(&term) {
                continue;
            }
            let mut definition = (!is_hidden(&node)).then(|| match node.kind.is_opaque() {
                true => {
                    let sorts: Vec<_> =
                        node.args.iter().map(|&arg| sort(terms.width(arg))).collect();
                    let (signature, count) =
                        (format!("({}) {}", sorts.join(" "), sort(node.width)), functions.len());
                    let number = *functions
                        .entry((node.kind.clone(), signature.clone()))
                        .or_insert_with(|| {
                            _ = writeln!(declarations, "(declare-fun f{count} {signature})");
                            count
                        });
                    format!(
                        "(f{number}{})",
                        node.args
                            .iter()
                            .map(|&arg| format!(" {}", self::name(arg)))
                            .collect::<String>()
                    )
                }
                false => expression(terms, &node),
            });
            if definition.is_none() || is_asked {
                _ = writeln!(declarations, "(declare-const {name} {})", sort(node.width));
                definition.take().inspect(|value| _ = writeln!(constraints, "(= {name} {value})"));
                hides_arithmetic |= !node.kind.is_opaque();
            }
            let range = terms.range(term);
            if (definition.is_none() || node.kind.is_opaque()) && range != Range::full(node.width) {
                let [least, most] =
                    [range.least, range.most].map(|end| literal(Int::from_signed(node.width, end)));
                _ = writeln!(constraints, "(bvsle {least} {name}) (bvsle {name} {most})");
            }
            bindings.extend(definition.map(|value| format!("(let (({name} {value}))\n")));
        }
        let mut body = format!(
            "{}(and {constraints}{}){}",
            bindings.concat(),
            name(formula),
            ")".repeat(bindings.len())
        );
        let logic = if functions.is_empty() { "BV" } else { "UFBV" };
        if !universal.is_empty() {
            let variables = universal
                .iter()
                .map(|&term| format!("({} {})", name(term), sort(terms.width(term))));
            body = format!("(forall ({}) {body})", variables.collect::<String>());
        }
        let prefix = if universal.is_empty() { "QF_" } else { "" };
        Query {
            script: format!("(set-logic {prefix}{logic})\n{declarations}(assert {body})\n"),
            wanted,
            hides_arithmetic,
        }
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
            let (by, name) = (if op == BinOp::Mul { inner } else { 1 }, op.keyword());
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
