//! Turns polynomials back into instructions. None of those carries a flag, so the result is poison
//! only if one of the unknowns is.

use smallvec::SmallVec;
use warpline_ir::{BinOp, CastOp, Extension, Function, InstId, Op, Type, Value};

use super::Cursor;
use crate::analysis::{Monomial, Polynomial, Scev};
use crate::cost;

impl Cursor<'_> {
    fn product(&mut self, monomial: Monomial, ty: Type) -> Value {
        let one = self.editor.add_int(ty, 1);
        monomial.atoms().rev().fold(one, |product, atom| {
            let factor = self.resize(self.editor.resolve(atom.value), ty, atom.extension());
            self.binary(BinOp::Mul, product, factor)
        })
    }

    /// An expression without pointers, as an integer. Early terms are summed first, so that
    /// similar expressions share a beginning.
    pub(crate) fn expand_integer(&mut self, expression: &Polynomial, ty: Type) -> Value {
        let (variable, constant) = expression.clone().split_constant();
        let zero = self.editor.add_int(ty, 0);
        let sum = variable.terms().iter().fold(zero, |sum, term| {
            let product = self.product(term.monomial, ty);
            if term.coefficient == -1 {
                return self.binary(BinOp::Sub, sum, product);
            }
            let scaled = self.binary_with(BinOp::Mul, product, term.coefficient.into());
            self.binary(BinOp::Add, sum, scaled)
        });
        self.binary_with(BinOp::Add, sum, constant.into())
    }

    /// The expression of an address, in which one term is a pointer.
    pub(crate) fn expand_address(&mut self, expression: &Polynomial) -> Value {
        let is_pointer = |value| self.editor.type_of(value).space().is_some();
        let root = expression
            .atoms()
            .find(|atom| is_pointer(atom.value))
            .expect("an address has a base")
            .value;
        let (variable, constant) = expression.clone().split_constant();
        let ty = self.index_type(root);
        let steps = variable
            .terms()
            .iter()
            .filter(|term| term.monomial.atoms().all(|atom| atom.value != root));
        let address = steps.fold(self.editor.resolve(root), |address, term| {
            let index = self.product(term.monomial, ty);
            self.step(
                address,
                Stride { index, extension: Extension::Sign, scale: term.coefficient },
            )
        });
        self.offset(address, constant)
    }

    pub(crate) fn step(&mut self, address: Value, stride: Stride) -> Value {
        let ty = self.index_type(address);
        let index = self.resize(self.editor.resolve(stride.index), ty, stride.extension);
        let (index, scale) = match u32::try_from(stride.scale) {
            Ok(scale) => (index, scale),
            Err(_) => (self.binary_with(BinOp::Mul, index, stride.scale.into()), 1),
        };
        self.gep(address, index, scale)
    }
}

/// What `expand_address` would cost.
pub(crate) fn expansion_cost(function: &Function, expression: &Polynomial, pointer: Type) -> u32 {
    let words = cost::words(function, pointer);
    let of_term = |monomial: Monomial, scale: i64| match monomial.atoms().count() {
        _ if monomial.atoms().all(|atom| function.type_of(atom.value).space().is_some()) => 0,
        1 => monomial
            .atoms()
            .map(|atom| cost::of_step(function, pointer, atom.value, scale.unsigned_abs()))
            .sum(),
        degree => {
            let is_widening =
                degree == 2 && monomial.atoms().all(|atom| cost::is_narrow(function, atom.value));
            words + if is_widening { 1 } else { (degree as u32 - 1) * (2 * words - 1) }
        }
    };
    expression.terms().iter().map(|term| of_term(term.monomial, term.coefficient)).sum()
}

/// A distance that one instruction can add to an address: `index * scale`.
#[derive(Clone, Copy)]
pub(crate) struct Stride {
    pub(crate) index: Value,
    pub(crate) extension: Extension,
    pub(crate) scale: i64,
}

impl Stride {
    /// The integers from which `address` is computed, nearest first. Each is available wherever
    /// the address is, and is poison only if the address is.
    pub(crate) fn ingredients(function: &Function, address: InstId) -> SmallVec<[Value; 16]> {
        const MOST: usize = 16;
        let (mut found, mut next) = (smallvec::smallvec![Value::from(address)], 0);
        while let Some(&value) =
            SmallVec::<[Value; 16]>::as_slice(&found).get(next).filter(|_| found.len() < MOST - 1)
        {
            next += 1;
            let Some(
                op @ (Op::Gep { .. } | Op::Binary(..) | Op::Cast(CastOp::SExt | CastOp::ZExt, _)),
            ) = function.op_of(value)
            else {
                continue;
            };
            function.for_each_operand(op, |operand| {
                if !operand.is_const() && !found.contains(&operand) {
                    found.push(operand);
                }
            });
        }
        found.retain(|value| {
            function.type_of(*value).int_bits().is_some_and(|bits| (2..=64).contains(&bits))
        });
        found
    }

    /// What an address might be stepped by, with the expression of one step; the cheapest first.
    pub(crate) fn units(
        function: &Function,
        scev: &Scev,
        address: InstId,
    ) -> Vec<(Stride, Polynomial)> {
        let mut values = Stride::ingredients(function, address);
        // The value that is furthest back has the least arithmetic behind it.
        values.sort_unstable_by_key(|&value| (!cost::is_narrow(function, value), value));
        let mut units = Vec::with_capacity(2 * values.len());
        for index in values {
            let unit = |extension| {
                (Stride { index, extension, scale: 1 }, scev.extended(function, index, extension))
            };
            let (signed, unsigned) = (unit(Extension::Sign), unit(Extension::Zero));
            let differs = signed.1 != unsigned.1;
            units.push(signed);
            units.extend(differs.then_some(unsigned));
        }
        units
    }

    /// `distance` as a multiple of one of `units`.
    pub(crate) fn among(units: &[(Stride, Polynomial)], distance: &Polynomial) -> Option<Stride> {
        units.iter().find_map(|(unit, expression)| {
            let scale =
                distance.ratio_to(expression).filter(|&scale| i32::try_from(scale).is_ok())?;
            Some(Stride { scale, ..*unit })
        })
    }

    pub(crate) fn cost(self, function: &Function, pointer: Type) -> u32 {
        cost::of_step(function, pointer, self.index, self.scale.unsigned_abs())
    }
}
