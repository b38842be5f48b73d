//! Polynomials with coefficients modulo 2⁶⁴, kept small: an operation whose result would be large
//! gives `None`, and the value becomes an unknown itself.

use smallvec::SmallVec;
use warpline_ir::{Extension, Value};

pub(super) const MAX_TERMS: usize = 10;
const MAX_DEGREE: usize = 3;

/// A value that is not looked into, read as a signed or an unsigned number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom {
    pub value: Value,
    pub is_unsigned: bool,
}

impl Atom {
    pub fn extension(self) -> Extension {
        if self.is_unsigned { Extension::Zero } else { Extension::Sign }
    }
}

/// A product of atoms, latest first. So monomials sort by when they can first be computed.
///
/// The atoms are packed into one number, from its top, since monomials are compared all the time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(Rust, packed(8))]
pub struct Monomial(u128);

/// An atom as a number that sorts alike; 0 for none.
type Factor = u64;

impl Monomial {
    const ONE: Monomial = Monomial(0);
    const FACTOR_BITS: usize = 34;

    #[inline]
    pub fn atoms(self) -> impl DoubleEndedIterator<Item = Atom> {
        self.factors().into_iter().filter_map(|factor| {
            let code = factor.checked_sub(1)?;
            Some(Atom { value: Value::from_bits((code >> 1) as u32), is_unsigned: code & 1 == 1 })
        })
    }

    #[inline]
    fn factor(atom: Atom) -> Factor {
        (u64::from(atom.value.to_bits()) << 1 | u64::from(atom.is_unsigned)) + 1
    }

    #[inline]
    fn factors(self) -> [Factor; MAX_DEGREE] {
        [2, 1, 0]
            .map(|place| (self.0 >> (place * Self::FACTOR_BITS)) as u64 % (1 << Self::FACTOR_BITS))
    }

    #[inline]
    fn from_factors(factors: [Factor; MAX_DEGREE]) -> Monomial {
        Monomial(factors.into_iter().fold(0, |all, it| all << Self::FACTOR_BITS | u128::from(it)))
    }

    fn times(self, other: Monomial) -> Option<Monomial> {
        let mut factors = self.factors();
        for factor in other.factors().into_iter().take_while(|&factor| factor != 0) {
            *factors.iter_mut().find(|free| **free == 0)? = factor;
        }
        factors.sort_unstable_by(|a, b| b.cmp(a));
        Some(Monomial::from_factors(factors))
    }

    pub(super) fn without(self, atom: Atom) -> Monomial {
        let mut factors = self.factors();
        if let Some(index) = factors.iter().position(|&factor| factor == Monomial::factor(atom)) {
            factors[index] = 0;
            factors[index..].rotate_left(1);
        }
        Monomial::from_factors(factors)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub monomial: Monomial,
    pub coefficient: i64,
}

impl Term {
    fn constant(coefficient: i64) -> Term {
        Term { monomial: Monomial::ONE, coefficient }
    }
}

impl From<Atom> for Term {
    #[inline]
    fn from(atom: Atom) -> Term {
        Term { monomial: Monomial::from_factors([Monomial::factor(atom), 0, 0]), coefficient: 1 }
    }
}

/// The signed number that equals `coefficient` modulo a width.
pub(super) fn wrap(coefficient: i64, bits: u16) -> i64 {
    coefficient << (64 - bits) >> (64 - bits)
}

/// Its terms are sorted, which puts the constant first, and none is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(SmallVec<[Term; 4]>);

impl Polynomial {
    #[inline]
    pub fn constant(value: i64) -> Polynomial {
        let mut polynomial = Polynomial::default();
        polynomial.append(Term::constant(value));
        polynomial
    }

    /// For a term that sorts after all the others.
    #[inline(always)]
    pub(super) fn append(&mut self, term: Term) {
        if term.coefficient != 0 {
            self.0.push(term);
        }
    }

    #[inline]
    pub fn terms(&self) -> &[Term] {
        &self.0
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.iter().flat_map(|term| term.monomial.atoms())
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i64> {
        match self.0[..] {
            [] => Some(0),
            [Term { monomial: Monomial::ONE, coefficient }] => Some(coefficient),
            _ => None,
        }
    }

    /// What varies, and the constant term.
    #[inline]
    pub fn split_constant(mut self) -> (Polynomial, i64) {
        let has_constant = self.0.first().is_some_and(|term| term.monomial == Monomial::ONE);
        let constant = if has_constant { self.0.remove(0).coefficient } else { 0 };
        (self, constant)
    }

    /// The `n` for which this is `n * unit`.
    #[inline]
    pub fn ratio_to(&self, unit: &Polynomial) -> Option<i64> {
        let own = self.0.last()?;
        let other = unit.0.last()?;
        if own.monomial != other.monomial || self.0.len() != unit.0.len() {
            return None;
        }
        let ratio = own.coefficient.checked_div(other.coefficient)?;
        let agrees = |(own, other): (&Term, &Term)| {
            own.monomial == other.monomial
                && own.coefficient == other.coefficient.wrapping_mul(ratio)
        };
        self.0.iter().zip(&unit.0).all(agrees).then_some(ratio)
    }

    fn map(mut self, change: impl Fn(i64) -> i64) -> Polynomial {
        self.0.retain(|term| {
            term.coefficient = change(term.coefficient);
            term.coefficient != 0
        });
        self
    }

    pub fn scaled(self, factor: i64) -> Polynomial {
        self.map(|coefficient| coefficient.wrapping_mul(factor))
    }

    #[inline]
    pub fn modulo(self, bits: u16) -> Polynomial {
        if bits == 64 { self } else { self.map(|coefficient| wrap(coefficient, bits)) }
    }

    /// `a + factor * b`.
    #[inline]
    pub(super) fn sum(mut a: &[Term], factor: i64, b: &[Term]) -> Option<Polynomial> {
        let mut sum = Polynomial::default();
        for &Term { monomial, coefficient } in b {
            let mut coefficient = coefficient.wrapping_mul(factor);
            while let Some((&own, rest)) =
                a.split_first().filter(|(own, _)| own.monomial <= monomial)
            {
                if own.monomial == monomial {
                    coefficient = coefficient.wrapping_add(own.coefficient)
                } else {
                    sum.0.push(own)
                }
                a = rest;
            }
            sum.append(Term { monomial, coefficient });
        }
        a.iter().for_each(|&own| sum.0.push(own));
        (sum.0.len() <= MAX_TERMS).then_some(sum)
    }

    pub fn plus(&self, other: &Polynomial) -> Option<Polynomial> {
        Polynomial::sum(&self.0, 1, &other.0)
    }

    pub fn minus(&self, other: &Polynomial) -> Option<Polynomial> {
        Polynomial::sum(&self.0, -1, &other.0)
    }

    /// With one occurrence of `atom` in each term replaced.
    pub(super) fn substituted(&self, atom: Atom, by: &Polynomial) -> Option<Polynomial> {
        self.0.iter().try_fold(Polynomial::default(), |sum, term| {
            let rest = Term { monomial: term.monomial.without(atom), ..*term };
            if rest == *term {
                Polynomial::sum(&sum.0, 1, &[rest])
            } else {
                sum.plus(&Polynomial::product(&[rest], &by.0)?)
            }
        })
    }

    pub(super) fn product(a: &[Term], b: &[Term]) -> Option<Polynomial> {
        if a.len() * b.len() > MAX_TERMS {
            return None;
        }
        if let [Term { monomial: Monomial::ONE, coefficient }] = *b {
            return Polynomial::sum(&[], coefficient, a);
        }
        let mut pairs = a.iter().flat_map(|a| b.iter().map(move |b| (a, b)));
        pairs.try_fold(Polynomial::default(), |sum, (a, b)| {
            let term = Term { monomial: a.monomial.times(b.monomial)?, ..*b };
            Polynomial::sum(&sum.0, a.coefficient, &[term])
        })
    }
}
