//! The expressions of one function, kept so that those which differ by a constant share their terms.
//! Most do: an unrolled loop is full of them.

use super::polynomial::{MAX_TERMS, Term, wrap};
use super::{Atom, Polynomial};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Store(Vec<Term>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Expression {
    pub(super) constant: i64,
    pub(super) varying: Varying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Varying {
    Atom(Atom),
    Stored { start: u32, len: u8 },
}

impl Varying {
    pub(super) const NOTHING: Varying = Varying::Stored { start: 0, len: 0 };

    fn len(self) -> usize {
        if let Varying::Stored { len, .. } = self { len.into() } else { 1 }
    }
}

impl Expression {
    pub(super) const ZERO: Expression = Expression { constant: 0, varying: Varying::NOTHING };
}

impl Store {
    pub(super) fn with_capacity(terms: usize) -> Store {
        Store(Vec::with_capacity(terms))
    }

    #[inline(always)]
    fn term(&self, varying: Varying, index: usize) -> Term {
        match varying {
            Varying::Atom(atom) => atom.into(),
            Varying::Stored { start, .. } => self.0[start as usize + index],
        }
    }

    #[inline]
    pub(super) fn polynomial(&self, Expression { constant, varying }: Expression) -> Polynomial {
        let mut polynomial = Polynomial::constant(constant);
        (0..varying.len()).for_each(|index| polynomial.append(self.term(varying, index)));
        polynomial
    }

    #[inline(always)]
    fn append(&mut self, term: Term) {
        if term.coefficient != 0 {
            self.0.push(term);
        }
    }

    fn since(&self, start: usize) -> Varying {
        Varying::Stored { start: start as u32, len: (self.0.len() - start) as u8 }
    }

    /// `a + factor * b`.
    #[inline]
    pub(super) fn sum(&mut self, a: Expression, factor: i64, b: Expression) -> Option<Expression> {
        let constant = a.constant.wrapping_add(b.constant.wrapping_mul(factor));
        let varying = match (a.varying.len(), factor, b.varying.len()) {
            (_, _, 0) => a.varying,
            (0, 1, _) => b.varying,
            _ => self.merge(a.varying, factor, b.varying),
        };
        let is_small = varying.len() + usize::from(constant != 0) <= MAX_TERMS;
        is_small.then_some(Expression { constant, varying })
    }

    fn merge(&mut self, a: Varying, factor: i64, b: Varying) -> Varying {
        let start = self.0.len();
        let mut taken = 0;
        for index in 0..b.len() {
            let Term { monomial, coefficient } = self.term(b, index);
            let mut coefficient = coefficient.wrapping_mul(factor);
            while taken < a.len()
                && let own = self.term(a, taken)
                && own.monomial <= monomial
            {
                if own.monomial == monomial {
                    coefficient = coefficient.wrapping_add(own.coefficient)
                } else {
                    self.0.push(own)
                }
                taken += 1;
            }
            self.append(Term { monomial, coefficient });
        }
        (taken..a.len()).for_each(|index| self.0.push(self.term(a, index)));
        self.since(start)
    }

    pub(super) fn product(&mut self, a: Expression, b: Expression) -> Option<Expression> {
        if b.varying.len() == 0 {
            return self.sum(Expression::ZERO, b.constant, a);
        }
        let product = Polynomial::product(self.polynomial(a).terms(), self.polynomial(b).terms())?;
        let start = self.0.len();
        let (varying, constant) = product.split_constant();
        self.0.extend_from_slice(varying.terms());
        Some(Expression { constant, varying: self.since(start) })
    }

    #[inline]
    pub(super) fn modulo(&mut self, expression: Expression, bits: u16) -> Expression {
        if bits == 64 {
            return expression;
        }
        let start = self.0.len();
        let Expression { constant, mut varying } = expression;
        let fits = |term: Term| wrap(term.coefficient, bits) == term.coefficient;
        if !(0..varying.len()).all(|index| fits(self.term(varying, index))) {
            for index in 0..varying.len() {
                let term = self.term(varying, index);
                self.append(Term { coefficient: wrap(term.coefficient, bits), ..term });
            }
            varying = self.since(start);
        }
        Expression { constant: wrap(constant, bits), varying }
    }
}
