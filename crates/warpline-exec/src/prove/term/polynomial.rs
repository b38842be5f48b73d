//! Sums and products, multiplied out modulo 2 to the power of their width.

use smallvec::SmallVec;
use warpline_ir::{BinOp, Int};

use super::{Kind, Term, Terms};

/// Beyond these limits a sum or a product counts as one factor, and is not taken apart.
const MAX_MONOMIALS: usize = 48;
const MAX_DEGREE: usize = 5;

pub(crate) struct Polynomial {
    /// In ascending order of term, each with a coefficient other than zero.
    pub(crate) monomials: SmallVec<[(Term, u128); 4]>,
    pub(crate) constant: u128,
    pub(crate) width: u16,
}

impl Terms {
    pub(crate) fn polynomial(&self, term: Term) -> Polynomial {
        let node = self.node(term);
        let (monomials, constant) = match node.kind {
            Kind::Constant(bits) => (SmallVec::new(), bits),
            Kind::Sum(ref coefficients) => {
                let pairs = node.args.iter().copied().zip(coefficients.iter().copied());
                (pairs.collect(), coefficients[node.args.len()])
            }
            _ => (smallvec::smallvec![(term, 1)], 0),
        };
        Polynomial { monomials, constant, width: node.width }
    }

    /// The monomials may be in any order, and repeat.
    pub(crate) fn sum(&self, Polynomial { mut monomials, constant, width }: Polynomial) -> Term {
        let wrap = |bits| Int::new(width, bits).unsigned();
        monomials.sort_unstable();
        let mut terms = SmallVec::<[Term; 8]>::new();
        let mut coefficients = Vec::new();
        for alike in monomials.chunk_by(|a, b| a.0 == b.0) {
            let coefficient = wrap(alike.iter().fold(0, |sum, each| each.1.wrapping_add(sum)));
            if coefficient != 0 {
                terms.push(alike[0].0);
                coefficients.push(coefficient);
            }
        }
        coefficients.push(wrap(constant));
        match (&terms[..], &coefficients[..]) {
            (&[only], [1, 0]) => only,
            _ if width == 1 => {
                terms.iter().fold(self.number(1, constant), |a, &b| self.binary(BinOp::Xor, a, b))
            }
            _ => self.make(Kind::Sum(coefficients.into()), &terms, width),
        }
    }

    /// Each term times its coefficient, plus the one coefficient that is left.
    pub(super) fn combination(&self, width: u16, terms: &[Term], coefficients: &[u128]) -> Term {
        let mut all =
            Polynomial { monomials: SmallVec::new(), constant: coefficients[terms.len()], width };
        for (&term, &factor) in terms.iter().zip(coefficients) {
            let mut part = self.polynomial(term);
            if part.monomials.len() > MAX_MONOMIALS {
                part = self.polynomial(self.make(Kind::Product, &[term], width));
            }
            all.monomials
                .extend(part.monomials.iter().map(|&(term, n)| (term, n.wrapping_mul(factor))));
            all.constant = all.constant.wrapping_add(part.constant.wrapping_mul(factor));
        }
        self.sum(all)
    }

    pub(crate) fn add(&self, a: Term, b: Term) -> Term {
        self.combination(self.width(a), &[a, b], &[1, 1, 0])
    }

    pub(crate) fn subtract(&self, a: Term, b: Term) -> Term {
        self.combination(self.width(a), &[a, b], &[1, u128::MAX, 0])
    }

    /// `factor * term + constant`.
    pub(crate) fn linear(&self, factor: i128, term: Term, constant: i128) -> Term {
        self.combination(self.width(term), &[term], &[factor as u128, constant as u128])
    }

    pub(crate) fn multiply(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        match (self.constant(a), self.constant(b)) {
            _ if width == 1 => return self.and(a, b),
            (Some(factor), _) => return self.linear(factor.signed(), b, 0),
            (_, Some(factor)) => return self.linear(factor.signed(), a, 0),
            _ => {}
        }
        let expand = |term| {
            let Polynomial { monomials, constant, .. } = self.polynomial(term);
            let factored = monomials.into_iter().map(|(term, n)| (self.factors(term), n));
            factored.chain((constant != 0).then(|| (SmallVec::new(), constant))).collect::<Vec<_>>()
        };
        let left = expand(a);
        let right = expand(b);
        let degree =
            |side: &[(SmallVec<_>, _)]| side.iter().map(|each| each.0.len()).max().unwrap_or(0);
        if left.len() * right.len() > MAX_MONOMIALS || degree(&left) + degree(&right) > MAX_DEGREE {
            return self.make(Kind::Product, &[a.min(b), a.max(b)], width);
        }
        let mut terms = Vec::new();
        let mut coefficients = Vec::new();
        for ((these, m), (those, n)) in left.iter().flat_map(|x| right.iter().map(move |y| (x, y)))
        {
            let mut factors = [&these[..], those].concat();
            factors.sort_unstable();
            terms.push(match factors[..] {
                [only] => only,
                _ => self.make(Kind::Product, &factors, width),
            });
            coefficients.push(m.wrapping_mul(*n));
        }
        coefficients.push(0);
        self.combination(width, &terms, &coefficients)
    }

    pub(crate) fn factors(&self, monomial: Term) -> SmallVec<[Term; 4]> {
        let node = self.node(monomial);
        if node.kind == Kind::Product { node.args.clone() } else { smallvec::smallvec![monomial] }
    }

    /// A term as a part that varies and a constant.
    pub(crate) fn split_constant(&self, term: Term) -> (Term, u128) {
        let polynomial = self.polynomial(term);
        let constant = polynomial.constant;
        (self.sum(Polynomial { constant: 0, ..polynomial }), constant)
    }

    /// How many of the lowest bits are certain to be zero.
    pub(super) fn trailing_zeros(&self, term: Term) -> u32 {
        let Polynomial { monomials, constant, .. } = self.polynomial(term);
        monomials.iter().fold(constant, |all, each| all | each.1).trailing_zeros()
    }
}
