//! Simplifies a term by the equations among the facts, as Gaussian elimination does.
//!
//! That `a + b` does not wrap is the equation `ext(a + b) = ext(a) + ext(b)`, and likewise for a
//! product. Solved for their most complex extension, such equations turn an index into a polynomial
//! over its simplest parts. A solver that works on bits would have to multiply to see as much.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Extension, Int};

use crate::prove::term::{Kind, Term, Terms};

const MAX_EQUATIONS: usize = 96;
const MAX_TERMS: usize = 600;

/// By the term that they are solved for: a condition, and what is zero wherever that is false.
#[derive(Default)]
pub(super) struct Equations(FxHashMap<Term, Vec<(Term, Term)>>);

struct Rewriter<'a> {
    terms: &'a Terms,
    /// The terms that may be looked into.
    scope: FxHashSet<Term>,
    rules: FxHashMap<Term, Term>,
    done: FxHashMap<Term, Term>,
}

impl Equations {
    pub(super) fn add(&mut self, terms: &Terms, condition: Term) {
        let node = terms.node(condition);
        let opposite = terms.node(terms.not(condition));
        let is_non_negative = |term| terms.constant(term).is_some_and(|bound| bound.signed() >= 0);
        let zero = match (&node.kind, &opposite.kind) {
            (_, Kind::IsZero) => opposite.args[0],
            // What is not negative has one extension.
            (Kind::Less(Extension::Sign), _)
                if terms.width(node.args[0]) < 64 && is_non_negative(node.args[1]) =>
            {
                let [zero, sign] =
                    [Extension::Zero, Extension::Sign].map(|it| terms.extend(it, node.args[0], 64));
                terms.subtract(zero, sign)
            }
            _ => return,
        };
        if let Some((leader, _)) = solve(terms, zero) {
            self.0.entry(leader).or_default().push((condition, zero));
        }
    }

    pub(super) fn simplify(
        &self,
        terms: &Terms,
        term: Term,
        is_false: impl Fn(Term) -> bool,
    ) -> Term {
        let mut rewriter = Rewriter {
            terms,
            scope: FxHashSet::default(),
            rules: FxHashMap::default(),
            done: FxHashMap::default(),
        };
        let mut worklist = std::collections::VecDeque::from([term]);
        let mut zeros = Vec::new();
        while let Some(term) = worklist.pop_front().filter(|_| rewriter.scope.len() < MAX_TERMS) {
            if !rewriter.scope.insert(term) {
                continue;
            }
            let known =
                self.0.get(&term).into_iter().flatten().filter(|equation| is_false(equation.0));
            for &(_, zero) in known.take(MAX_EQUATIONS - zeros.len()) {
                zeros.push((complexity(terms, term), zero));
                worklist.push_front(zero);
            }
            let node = terms.node(term);
            worklist.extend(widest(terms, term));
            worklist.extend(node.args.iter().filter(|_| !node.kind.is_opaque()));
        }
        if zeros.is_empty() {
            return term;
        }
        zeros.sort_unstable();
        for (_, zero) in zeros {
            if let Some((leader, value)) = solve(terms, rewriter.rewrite(zero)) {
                rewriter.scope.insert(value);
                rewriter.scope.extend(terms.node(value).args.iter().copied());
                rewriter.rules.insert(leader, value);
                rewriter.done.clear();
            }
        }
        rewriter.rewrite(term)
    }
}

impl Rewriter<'_> {
    fn rewrite(&mut self, term: Term) -> Term {
        if let Some(&done) = self.done.get(&term) {
            return done;
        }
        // Should the rules go round in a circle, it ends here.
        self.done.insert(term, term);
        let terms = self.terms;
        let node = self.terms.node(term);
        let result = match (self.rules.get(&term), widest(terms, term)) {
            (Some(&value), _) => self.rewrite(value),
            _ if node.kind.is_opaque() || !self.scope.contains(&term) => term,
            (_, Some(wide)) => terms.slice(self.rewrite(wide), 0, node.width),
            _ => {
                let args: Vec<_> = node.args.iter().map(|&arg| self.rewrite(arg)).collect();
                let rebuilt =
                    if args == node.args[..] { term } else { terms.rebuild(&node, &args) };
                if self.rules.contains_key(&rebuilt) { self.rewrite(rebuilt) } else { rebuilt }
            }
        };
        self.done.insert(term, result);
        result
    }
}

/// For an extension to fewer than 64 bits, the one to 64, of which the equations speak.
fn widest(terms: &Terms, term: Term) -> Option<Term> {
    let node = terms.node(term);
    match node.kind {
        Kind::Extend(sign) if node.width < 64 => Some(terms.extend(sign, node.args[0], 64)),
        _ => None,
    }
}

/// The most complex term that `zero` can be solved for, and its value.
fn solve(terms: &Terms, zero: Term) -> Option<(Term, Term)> {
    let polynomial = terms.polynomial(zero);
    let is_factor = |term| {
        polynomial
            .monomials
            .iter()
            .any(|other| other.0 != term && terms.factors(other.0).contains(&term))
    };
    let signed = polynomial
        .monomials
        .iter()
        .map(|&(term, n)| (term, Int::new(polynomial.width, n).signed()));
    let solvable = signed.filter(|&(term, n)| {
        matches!(n, 1 | -1) && terms.node(term).kind != Kind::Product && !is_factor(term)
    });
    let (leader, sign) = solvable.max_by_key(|&(term, _)| complexity(terms, term))?;
    Some((leader, terms.subtract(leader, terms.linear(sign, zero, 0))))
}

/// An order in which the extension of a result comes after those of its operands.
fn complexity(terms: &Terms, term: Term) -> (usize, u128, bool, Term) {
    let node = terms.node(term);
    let Kind::Extend(sign) = node.kind else { return (0, 0, false, term) };
    let inner = terms.polynomial(node.args[0]);
    let degrees = inner.monomials.iter().map(|monomial| terms.factors(monomial.0).len());
    let numbers = inner.monomials.iter().map(|monomial| monomial.1).chain([inner.constant]);
    let magnitudes = numbers.map(|bits| Int::new(inner.width, bits).signed().unsigned_abs());
    (degrees.sum(), magnitudes.fold(0, u128::saturating_add), sign == Extension::Zero, term)
}
