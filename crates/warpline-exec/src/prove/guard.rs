//! The conditions under which code runs, as binary decision diagrams over branch conditions.
//!
//! Two guards that are the same function of those conditions are one value, whatever the shape of
//! the control flow that led to them.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warpline_ir::BinOp;

use super::term::{Kind, Term, Terms};

const MAX_CHOICES: usize = 2_000_000;
/// A choice costs far less than a term does.
const CHOICES_PER_STEP: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Guard(u32);

/// The latest atom is tested first, so that adding a condition to a guard takes one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    /// One more than the atom's number, and zero for the two constants.
    level: u32,
    then: Guard,
    otherwise: Guard,
}

pub(super) struct Guards<'a> {
    terms: &'a Terms,
    tables: RefCell<Tables>,
}

#[derive(Default)]
struct Tables {
    max_choices: usize,
    atoms: IndexSet<Term, FxBuildHasher>,
    decisions: IndexSet<Decision, FxBuildHasher>,
    choices: FxHashMap<[Guard; 3], Guard>,
    restrictions: FxHashMap<[Guard; 2], Guard>,
    of_term: FxHashMap<Term, Guard>,
    as_term: FxHashMap<Guard, Term>,
}

impl Guard {
    pub(super) const NEVER: Guard = Guard(0);
    pub(super) const ALWAYS: Guard = Guard(1);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl<'a> Guards<'a> {
    pub(super) fn new(terms: &'a Terms, budget: usize) -> Guards<'a> {
        let constants =
            [Guard::NEVER, Guard::ALWAYS].map(|it| Decision { level: 0, then: it, otherwise: it });
        Guards {
            terms,
            tables: RefCell::new(Tables {
                decisions: constants.into_iter().collect(),
                max_choices: (CHOICES_PER_STEP * budget).min(MAX_CHOICES),
                ..Tables::default()
            }),
        }
    }

    /// From then on the answers mean nothing.
    pub(super) fn is_exhausted(&self) -> bool {
        self.tables.borrow().is_exhausted()
    }

    /// A condition as a whole, whatever it is made of.
    pub(super) fn atom(&self, condition: Term) -> Guard {
        let mut tables = self.tables.borrow_mut();
        let level = tables.atoms.insert_full(condition).0 as u32 + 1;
        tables.decide(level, Guard::ALWAYS, Guard::NEVER)
    }

    pub(super) fn of(&self, condition: Term) -> Guard {
        if let Some(&known) = self.tables.borrow().of_term.get(&condition) {
            return known;
        }
        let node = self.terms.node(condition);
        let arg = |index: usize| self.of(node.args[index]);
        let guard = match node.kind {
            Kind::Constant(bit) => Guard(bit as u32),
            Kind::Not => self.not(arg(0)),
            Kind::Binary(BinOp::Or) => self.or(arg(0), arg(1)),
            Kind::Select => self.choose(arg(0), arg(1), arg(2)),
            _ => self.atom(condition),
        };
        self.tables.borrow_mut().of_term.insert(condition, guard);
        guard
    }

    pub(super) fn term(&self, guard: Guard) -> Term {
        if let Some(&known) = self.tables.borrow().as_term.get(&guard) {
            return known;
        }
        let Decision { level, then, otherwise } = self.tables.borrow().decisions[guard.0 as usize];
        let Some(atom) = level.checked_sub(1) else { return self.terms.number(1, guard.0.into()) };
        let atom = self.tables.borrow().atoms[atom as usize];
        let term = self.terms.select(atom, self.term(then), self.term(otherwise));
        self.tables.borrow_mut().as_term.insert(guard, term);
        term
    }

    /// A short condition that is as good as `guard` wherever `given` holds.
    pub(super) fn term_given(&self, guard: Guard, given: Guard) -> Term {
        let restricted = self.tables.borrow_mut().restrict(guard, given);
        self.term(restricted)
    }

    fn choose(&self, condition: Guard, then: Guard, otherwise: Guard) -> Guard {
        self.tables.borrow_mut().choose([condition, then, otherwise])
    }

    pub(super) fn not(&self, a: Guard) -> Guard {
        self.choose(a, Guard::NEVER, Guard::ALWAYS)
    }

    pub(super) fn and(&self, a: Guard, b: Guard) -> Guard {
        self.choose(a.max(b), a.min(b), Guard::NEVER)
    }

    pub(super) fn or(&self, a: Guard, b: Guard) -> Guard {
        self.choose(a.max(b), Guard::ALWAYS, a.min(b))
    }

    pub(super) fn without(&self, a: Guard, b: Guard) -> Guard {
        if a == b { Guard::NEVER } else { self.choose(b, Guard::NEVER, a) }
    }

    pub(super) fn implies(&self, a: Guard, b: Guard) -> bool {
        self.without(a, b) == Guard::NEVER
    }

    pub(super) fn overlap(&self, a: Guard, b: Guard) -> bool {
        self.and(a, b) != Guard::NEVER
    }
}

impl Tables {
    fn is_exhausted(&self) -> bool {
        self.choices.len() > self.max_choices
    }

    fn decide(&mut self, level: u32, then: Guard, otherwise: Guard) -> Guard {
        if then == otherwise {
            then
        } else {
            Guard(self.decisions.insert_full(Decision { level, then, otherwise }).0 as u32)
        }
    }

    fn level(&self, guard: Guard) -> u32 {
        self.decisions[guard.0 as usize].level
    }

    /// What is left of a guard if the atom of `level` is true, and if it is false.
    fn cases(&self, guard: Guard, level: u32) -> [Guard; 2] {
        let decision = self.decisions[guard.0 as usize];
        if decision.level == level { [decision.then, decision.otherwise] } else { [guard; 2] }
    }

    fn choose(&mut self, all @ [condition, then, otherwise]: [Guard; 3]) -> Guard {
        match all {
            [Guard::ALWAYS, ..] => return then,
            [_, Guard::ALWAYS, Guard::NEVER] => return condition,
            _ if condition == then && otherwise == Guard::NEVER => return condition,
            _ if condition == Guard::NEVER || then == otherwise => return otherwise,
            _ if let Some(&known) = self.choices.get(&all) => return known,
            _ if self.is_exhausted() => return Guard::NEVER,
            _ => {}
        }
        let level = self.level(condition).max(self.level(then)).max(self.level(otherwise));
        let cases = all.map(|guard| self.cases(guard, level));
        let [then, otherwise] = [0, 1].map(|side| self.choose(cases.map(|case| case[side])));
        let result = self.decide(level, then, otherwise);
        self.choices.insert(all, result);
        result
    }

    /// Coudert and Madre's `restrict`.
    fn restrict(&mut self, guard: Guard, given: Guard) -> Guard {
        match (self.level(guard), self.level(given)) {
            (0, _) | (_, 0) => return guard,
            _ if guard == given => return Guard::ALWAYS,
            _ if let Some(&known) = self.restrictions.get(&[guard, given]) => return known,
            _ => {}
        }
        let level = self.level(guard).max(self.level(given));
        let result = match (self.cases(guard, level), self.cases(given, level)) {
            ([_, only], [Guard::NEVER, given]) | ([only, _], [given, Guard::NEVER]) => {
                self.restrict(only, given)
            }
            ([a, b], [first, second]) if a == b => {
                let either = self.choose([first, Guard::ALWAYS, second]);
                self.restrict(guard, either)
            }
            ([a, b], [first, second]) => {
                let then = self.restrict(a, first);
                let otherwise = self.restrict(b, second);
                self.decide(level, then, otherwise)
            }
        };
        self.restrictions.insert([guard, given], result);
        result
    }
}
