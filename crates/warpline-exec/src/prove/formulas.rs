//! The domain in which values are formulas.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use warpline_ir::{
    AddrSpace, Axis, BinOp, Extension, Geometry, Int, IntPredicate, LaunchBounds, Symbol,
};

use super::Pair;
use super::objects::{Object, ObjectId};
use super::term::{Choice, Input, Range, Region, Side, Term, Unknown};
use crate::float::{Arithmetic, Operation};
use crate::semantics::{Domain, Scalar, Unsupported};

pub(super) type Formula = Scalar<Term, ObjectId>;

pub(super) struct Formulas<'a> {
    pub(super) pair: &'a Pair<'a>,
    /// `None` if both functions make the same choices wherever they can be matched.
    pub(super) chooser: Option<Side>,
    pub(super) choices: RefCell<FxHashMap<Term, u32>>,
    /// Of the instruction under way.
    pub(super) undefined: RefCell<Vec<(Term, &'static str)>>,
}

impl Pair<'_> {
    pub(super) fn input(&self, input: Input, args: &[Term], width: u16) -> Formula {
        let bits = self.terms.unknown(Unknown::Bits(input), args, width);
        let poison = match input {
            Input::Initial(region) | Input::AfterEvent(region)
                if self.context.is_cuda_source && !matches!(region, Region::StackSlot { .. }) =>
            {
                Term::FALSE
            }
            _ => self.terms.unknown(Unknown::IsPoison(input), args, 1),
        };
        Scalar { bits, poison, object: ObjectId::NONE }
    }

    pub(super) fn geometry(&self, register: Geometry, axis: Axis) -> Term {
        let bounds = &self.before.header.attributes.launch_bounds;
        self.terms.unknown(
            Unknown::Geometry(register, axis, limits(bounds, register, axis)),
            &[],
            32,
        )
    }
}

impl Formulas<'_> {
    pub(super) fn next_choice(&self, replaced: Term) -> Choice {
        let nth =
            *self.choices.borrow_mut().entry(replaced).and_modify(|count| *count += 1).or_default();
        Choice { side: self.chooser, replaced, nth, is_undef: false }
    }

    pub(super) fn term_of(&self, choice: Choice) -> Term {
        self.pair.terms.unknown(Unknown::Choice(choice), &[], self.width(choice.replaced))
    }
}

/// What the hardware and a kernel's launch bounds allow.
fn limits(bounds: &LaunchBounds, register: Geometry, axis: Axis) -> Range {
    let sizes = match register {
        Geometry::BlockId | Geometry::GridSize if axis == Axis::X => (1, i32::MAX.into()),
        Geometry::BlockId | Geometry::GridSize => (1, u16::MAX.into()),
        _ if !bounds.required_threads.is_empty() => {
            let size = bounds
                .required_threads
                .get(axis as usize)
                .map_or(1, |&size| size.clamp(1, 1024).into());
            (size, size)
        }
        _ => {
            let allowed = bounds
                .max_threads
                .iter()
                .map(|&size| i128::from(size))
                .reduce(|a, b| a.saturating_mul(b));
            (1, allowed.unwrap_or(1024).clamp(1, if axis == Axis::Z { 64 } else { 1024 }))
        }
    };
    match (register, sizes) {
        (Geometry::ThreadId | Geometry::BlockId, (_, max)) => Range { min: 0, max: max - 1 },
        (_, (min, max)) => Range { min, max },
    }
}

impl Domain for Formulas<'_> {
    type Bits = Term;
    type Object = ObjectId;

    fn int(&self, value: Int) -> Term {
        self.pair.terms.int(value)
    }

    fn width(&self, x: Term) -> u16 {
        self.pair.terms.width(x)
    }

    fn binary(&self, op: BinOp, a: Term, b: Term) -> Term {
        self.pair.terms.binary(op, a, b)
    }

    fn overflows(&self, op: BinOp, sign: Extension, a: Term, b: Term) -> Term {
        self.pair.terms.overflows(op, sign, a, b)
    }

    fn compare(&self, predicate: IntPredicate, a: Term, b: Term) -> Term {
        self.pair.terms.compare(predicate, a, b)
    }

    fn select(&self, condition: Term, a: Term, b: Term) -> Term {
        self.pair.terms.select(condition, a, b)
    }

    fn slice(&self, x: Term, lowest: u16, width: u16) -> Term {
        self.pair.terms.slice(x, lowest, width)
    }

    fn extend(&self, extension: Extension, x: Term, width: u16) -> Term {
        self.pair.terms.extend(extension, x, width)
    }

    fn concatenate(&self, high: Term, low: Term) -> Term {
        self.pair.terms.concatenate(high, low)
    }

    fn float(&self, how: Arithmetic, operation: Operation, args: &[Term]) -> Term {
        self.pair.terms.float(how, operation, args)
    }

    fn arbitrary(&self, replaced: Term) -> Term {
        self.term_of(self.next_choice(replaced))
    }

    fn undef(&self, width: u16) -> Term {
        self.term_of(Choice { is_undef: true, ..self.next_choice(self.number(width, 0)) })
    }

    fn undefined_if(&self, condition: Term, reason: &'static str) {
        if condition != Term::FALSE {
            self.undefined.borrow_mut().push((condition, reason));
        }
    }

    fn geometry(&self, register: Geometry, axis: Axis) -> Term {
        self.pair.geometry(register, axis)
    }

    fn symbol(&self, symbol: &Symbol) -> Result<Formula, Unsupported> {
        let object = self.pair.objects.of_symbol(symbol);
        Ok(Scalar { object, ..self.defined(self.pair.objects.extent(object).start) })
    }

    fn window(&self, space: AddrSpace) -> Term {
        self.pair.objects.window(space)
    }

    fn leaves_object(&self, object: ObjectId, from: Term, to: Term) -> Term {
        let objects = &self.pair.objects;
        objects.test(object, &|extent| {
            self.or(objects.is_outside(extent, from), objects.is_outside(extent, to))
        })
    }

    fn no_object(&self) -> ObjectId {
        ObjectId::NONE
    }

    fn select_object(&self, condition: Term, a: ObjectId, b: ObjectId) -> ObjectId {
        match condition {
            Term::TRUE => a,
            _ if condition == Term::FALSE || a == b => b,
            _ => self.pair.objects.add(Object::Either(condition, a, b)),
        }
    }

    fn pointer(&self, space: AddrSpace, x: Formula) -> Formula {
        fn found(formulas: &Formulas, known: ObjectId, fallback: ObjectId, depth: u32) -> ObjectId {
            match formulas.pair.objects.get(known) {
                Object::Either(which, a, b) if depth > 0 => {
                    let [a, b] = [a, b].map(|each| found(formulas, each, fallback, depth - 1));
                    formulas.select_object(which, a, b)
                }
                Object::None | Object::Either(..) => fallback,
                _ => known,
            }
        }
        const MAX_CHOICE_DEPTH: u32 = 6;
        let fallback =
            self.pair.objects.add(Object::Found(self.generic_address(space, x.bits), space));
        Scalar { object: found(self, x.object, fallback, MAX_CHOICE_DEPTH), ..x }
    }
}
