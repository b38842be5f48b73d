//! Reads an instruction as `B + i * S + c` or as `(B + i) * S`, for constants `i` and `c`.
//!
//! A constant that is added to `B` or `S` goes into `c`. So two instructions with the same form, `B`
//! and `S` differ by a multiple of `S` and a constant, however they are written.

use smallvec::SmallVec;
use warpline_ir::{BinOp, Flags, Function, InstId, Int, Op, Value};

use crate::Context;

/// How many additions of constants are looked through in a row.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// `base + index * stride + constant`.
    Sum,
    /// `(base + index) * stride`.
    Product,
}

/// What a candidate shares with its basis.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) shape: Shape,
    /// `None` for zero.
    pub(super) base: Option<Value>,
    pub(super) stride: Value,
}

#[derive(Clone, Copy)]
pub(super) struct Form {
    pub(super) key: Key,
    pub(super) index: i128,
    pub(super) constant: i128,
    /// The value that is multiplied: the stride, plus a constant.
    pub(super) factor: Affine,
}

/// `value`, which is `rest + constant`.
#[derive(Clone, Copy)]
pub(super) struct Affine {
    pub(super) value: Value,
    pub(super) rest: Value,
    pub(super) constant: i128,
}

/// `value * times`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Multiple {
    pub(super) value: Value,
    pub(super) times: i128,
}

#[derive(Clone, Copy)]
pub(super) struct Matcher<'a> {
    pub(super) function: &'a Function,
    pub(super) cx: &'a dyn Context,
}

impl Matcher<'_> {
    /// One for each order of the operands.
    pub(super) fn forms(self, id: InstId) -> SmallVec<[Form; 2]> {
        let mut forms = SmallVec::new();
        let value = Value::from(id);
        match self.function[id].op {
            // SCEV does not see into an index that is wider than 64 bits.
            Op::Gep { base, index, scale } if !index.is_const() => {
                forms.push(self.sum(Some(base), self.scaled(index, scale.into())));
            }
            _ if let Some(multiple) = self.as_multiple(value) => {
                forms.push(self.sum(None, multiple));
            }
            Op::Binary(BinOp::Mul, a, b) => {
                let pairs = [(a, b), (b, a)].into_iter().filter(|(first, _)| !first.is_const());
                forms.extend(pairs.map(|(first, stride)| self.product(first, stride)));
            }
            _ => {
                for (base, addend) in self.addends(value) {
                    let multiple = self.scaled(addend.value, addend.times);
                    // A value plus a constant is a single instruction, and no basis for any other.
                    if !base.is_const() || multiple.value != addend.value {
                        forms.push(self.sum(Some(base), multiple));
                    }
                }
            }
        }
        forms
    }

    /// The keys that a sum would have if its base or its stride lacked a variable addend, each
    /// with what that addend contributes.
    pub(super) fn keys_without_addend(self, form: Form) -> SmallVec<[(Form, Multiple); 4]> {
        let mut found = SmallVec::new();
        let Key { shape: Shape::Sum, base: Some(base), stride } = form.key else { return found };
        for (rest, addend) in self.addends(base).filter(|(rest, _)| !rest.is_const()) {
            let rest = self.as_affine(rest);
            let key = Key { base: Some(rest.rest), ..form.key };
            let constant = form.constant.wrapping_add(rest.constant);
            found.push((Form { key, constant, ..form }, addend));
        }
        for (rest, addend) in self.addends(stride).filter(|(rest, _)| !rest.is_const()) {
            let rest = self.as_affine(rest);
            let key = Key { stride: rest.rest, ..form.key };
            let constant = form.constant.wrapping_add(rest.constant.wrapping_mul(form.index));
            let addend = Multiple { times: addend.times.wrapping_mul(form.index), ..addend };
            found.push((Form { key, constant, ..form }, addend));
        }
        found
    }

    fn sum(self, base: Option<Value>, Multiple { value, times }: Multiple) -> Form {
        let factor = self.as_affine(value);
        let (base, offset) = match base {
            Some(base) if let Some(offset) = self.constant(base) => (None, offset),
            Some(base) => {
                let base = self.as_affine(base);
                (Some(base.rest), base.constant)
            }
            None => (None, 0),
        };
        let constant = offset.wrapping_add(times.wrapping_mul(factor.constant));
        Form {
            key: Key { shape: Shape::Sum, base, stride: factor.rest },
            index: times,
            constant,
            factor,
        }
    }

    fn product(self, first: Value, stride: Value) -> Form {
        let Affine { rest, constant: index, .. } = self.as_affine(first);
        let key = Key { shape: Shape::Product, base: Some(rest), stride };
        Form {
            key,
            index,
            constant: 0,
            factor: Affine { value: stride, rest: stride, constant: 0 },
        }
    }

    /// An integer, or a vector of equal ones.
    fn constant(self, value: Value) -> Option<i128> {
        value.as_const()?;
        self.function.int(self.function.every_lane(value)).map(Int::signed)
    }

    /// The operands of an `add`, of a `sub`, or of an `or` that is a sum; and the sign of the second.
    #[inline]
    fn as_sum(self, value: Value) -> Option<(Value, Value, i128)> {
        let inst = self.function.definition(value)?;
        let is_disjoint = |a, b| {
            let range = |x| self.cx.ranges().of(self.function, x);
            inst.flags.contains(Flags::DISJOINT)
                || inst.ty.int_bits().is_some_and(|bits| bits <= 64)
                    && range(a).is_disjoint_from(range(b))
        };
        match inst.op {
            Op::Binary(BinOp::Add, a, b) => Some((a, b, 1)),
            Op::Binary(BinOp::Or, a, b) if is_disjoint(a, b) => Some((a, b, 1)),
            Op::Binary(BinOp::Sub, a, b) => Some((a, b, -1)),
            _ => None,
        }
    }

    /// Each way to read a value as another one plus or minus a variable.
    fn addends(self, value: Value) -> impl Iterator<Item = (Value, Multiple)> {
        let sum = self.as_sum(value);
        let swapped = sum.filter(|&(_, _, sign)| sign == 1).map(|(a, b, sign)| (b, a, sign));
        let orders = sum.into_iter().chain(swapped).filter(|(_, addend, _)| !addend.is_const());
        orders.map(|(rest, value, times)| (rest, Multiple { value, times }))
    }

    fn as_affine(self, value: Value) -> Affine {
        let mut affine = Affine { value, rest: value, constant: 0 };
        for _ in 0..MAX_DEPTH {
            let (rest, constant) = match self.as_sum(affine.rest) {
                Some((a, b, sign)) if let Some(n) = self.constant(b) => (a, n.wrapping_mul(sign)),
                Some((a, b, 1)) if let Some(n) = self.constant(a) => (b, n),
                _ => break,
            };
            affine = Affine { value, rest, constant: affine.constant.wrapping_add(constant) };
        }
        affine
    }

    /// A `mul` or `shl` by a constant.
    pub(super) fn as_multiple(self, product: Value) -> Option<Multiple> {
        let inst = self.function.definition(product)?;
        let (value, times) = match inst.op {
            Op::Binary(BinOp::Mul, a, b) => {
                self.constant(b).map(|n| (a, n)).or_else(|| Some((b, self.constant(a)?)))?
            }
            Op::Binary(BinOp::Shl, a, b) => {
                let bits = inst.ty.scalar().int_bits()?.min(Int::MAX_WIDTH);
                (a, 1 << self.constant(b).filter(|n| (0..bits.into()).contains(n))?)
            }
            _ => return None,
        };
        Some(Multiple { value, times })
    }

    fn scaled(self, value: Value, scale: i128) -> Multiple {
        let Multiple { value, times } =
            self.as_multiple(value).unwrap_or(Multiple { value, times: 1 });
        Multiple { value, times: times.wrapping_mul(scale) }
    }
}
