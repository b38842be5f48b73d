//! Polynomials with coefficients modulo 2⁶⁴, kept small: an operation whose result would be large
//! gives `None`, and the value becomes an unknown itself.

use smallvec::SmallVec;
use warpline_ir::{Extension, Value};

const MOST_TERMS: usize = 10;
const HIGHEST_DEGREE: usize = 3;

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Monomial([Option<Atom>; HIGHEST_DEGREE]);

impl Monomial {
    pub fn atoms(&self) -> impl DoubleEndedIterator<Item = &Atom> {
        self.0.iter().flatten()
    }

    fn of(atoms: impl Iterator<Item = Atom>) -> Option<Monomial> {
        let mut factors = [None; HIGHEST_DEGREE];
        for (index, atom) in atoms.enumerate() {
            *factors.get_mut(index)? = Some(atom);
        }
        factors.sort_unstable_by(|a, b| b.cmp(a));
        Some(Monomial(factors))
    }

    pub(super) fn without(mut self, atom: Atom) -> Monomial {
        if let Some(index) = self.0.iter().position(|&factor| factor == Some(atom)) {
            self.0[index] = None;
            self.0[index..].rotate_left(1);
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub monomial: Monomial,
    pub coefficient: i64,
}

/// Its terms are sorted, which puts the constant first, and none is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(SmallVec<[Term; 4]>);

impl Polynomial {
    pub fn constant(coefficient: i64) -> Polynomial {
        Polynomial(
            (coefficient != 0)
                .then_some(Term { monomial: Monomial::default(), coefficient })
                .into_iter()
                .collect(),
        )
    }

    pub(super) fn atom(atom: Atom) -> Polynomial {
        Polynomial::from_terms(&[Term {
            monomial: Monomial([Some(atom), None, None]),
            coefficient: 1,
        }])
    }

    pub(super) fn from_terms(terms: &[Term]) -> Polynomial {
        Polynomial(SmallVec::from_slice(terms))
    }

    pub fn terms(&self) -> &[Term] {
        &self.0
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.iter().flat_map(|term| term.monomial.atoms())
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.atoms().next().is_none().then(|| self.0.first().map_or(0, |term| term.coefficient))
    }

    /// What varies, and the constant term.
    pub fn split_constant(mut self) -> (Polynomial, i64) {
        let has_constant = self.0.first().is_some_and(|term| term.monomial == Monomial::default());
        let constant = if has_constant { self.0.remove(0).coefficient } else { 0 };
        (self, constant)
    }

    /// The `n` for which this is `n * unit`.
    pub fn ratio_to(&self, unit: &Polynomial) -> Option<i64> {
        let (own, other) = (self.0.last()?, unit.0.last()?);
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

    pub(super) fn shifted(mut self, coefficient: i64) -> Polynomial {
        self.add(Term { monomial: Monomial::default(), coefficient });
        self
    }

    pub fn scaled(self, factor: i64) -> Polynomial {
        self.map(|coefficient| coefficient.wrapping_mul(factor))
    }

    pub fn modulo(self, bits: u16) -> Polynomial {
        if bits == 64 {
            self
        } else {
            self.map(|coefficient| coefficient << (64 - bits) >> (64 - bits))
        }
    }

    fn add(&mut self, term: Term) {
        match self.0.iter().position(|own| own.monomial >= term.monomial) {
            Some(index) if self.0[index].monomial == term.monomial => {
                self.0[index].coefficient =
                    self.0[index].coefficient.wrapping_add(term.coefficient);
                if self.0[index].coefficient == 0 {
                    self.0.remove(index);
                }
            }
            _ if term.coefficient == 0 => {}
            index => self.0.insert(index.unwrap_or(self.0.len()), term),
        }
    }

    fn bounded(self) -> Option<Polynomial> {
        (self.0.len() <= MOST_TERMS).then_some(self)
    }

    pub fn plus(mut self, other: &Polynomial) -> Option<Polynomial> {
        other.0.iter().for_each(|&term| self.add(term));
        self.bounded()
    }

    pub fn minus(mut self, other: &Polynomial) -> Option<Polynomial> {
        other.0.iter().for_each(|&term| {
            self.add(Term { coefficient: term.coefficient.wrapping_neg(), ..term })
        });
        self.bounded()
    }

    /// With one occurrence of `atom` in each term replaced.
    pub(super) fn substituted(&self, atom: Atom, by: &Polynomial) -> Option<Polynomial> {
        self.0.iter().try_fold(Polynomial::default(), |sum, term| {
            let rest =
                Polynomial::from_terms(&[Term { monomial: term.monomial.without(atom), ..*term }]);
            sum.plus(&if rest.0[0] == *term { rest } else { rest.times(by)? })
        })
    }

    pub fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        if self.0.len() * other.0.len() > MOST_TERMS {
            return None;
        }
        let mut product = Polynomial::default();
        for a in &self.0 {
            for b in &other.0 {
                let monomial = Monomial::of(a.monomial.atoms().chain(b.monomial.atoms()).copied())?;
                product
                    .add(Term { monomial, coefficient: a.coefficient.wrapping_mul(b.coefficient) });
            }
        }
        Some(product)
    }
}
