//! Turns polynomials back into instructions. None of those carries a flag, so the result is poison
//! only if one of the unknowns is.

use warpline_ir::{BinOp, Extension, Function, Type, Value};

use super::{Cursor, Freezer, Stride};
use crate::analysis::{Atom, Monomial, Polynomial};
use crate::cost;

pub(crate) struct Expander<'a, 'e, 'f> {
    pub(crate) cursor: &'a mut Cursor<'e, 'f>,
    pub(crate) freezer: &'a mut Freezer,
}

impl Expander<'_, '_, '_> {
    /// An expression without pointers, as an integer. Early terms are summed first, so that
    /// similar expressions share a beginning.
    pub(crate) fn integer(&mut self, expression: &Polynomial, ty: Type) -> Value {
        self.freeze_repeated_atoms(expression);
        let (variable, constant) = expression.clone().split_constant();
        let mut sum = self.cursor.editor.add_int(ty, 0);
        for term in variable.terms() {
            let product = self.product(term.monomial, ty);
            sum = if term.coefficient == -1 {
                self.cursor.binary(BinOp::Sub, sum, product)
            } else {
                let scaled = self.cursor.binary_with(BinOp::Mul, product, term.coefficient.into());
                self.cursor.binary(BinOp::Add, sum, scaled)
            };
        }
        self.cursor.binary_with(BinOp::Add, sum, constant.into())
    }

    /// The expression of an address, in which one term is a pointer.
    pub(crate) fn address(&mut self, expression: &Polynomial) -> Value {
        self.freeze_repeated_atoms(expression);
        let mut values = expression.atoms().map(|atom| atom.value);
        let root = values.find(|&value| self.cursor.editor.type_of(value).space().is_some());
        let root = root.expect("an address has a base");
        let (variable, constant) = expression.clone().split_constant();
        let ty = self.cursor.index_type(root);
        let mut address = self.cursor.editor.resolve(root);
        for term in variable.terms() {
            if term.monomial.atoms().all(|atom| atom.value != root) {
                let mut atoms = term.monomial.atoms();
                let (index, extension) = match (atoms.next(), atoms.next()) {
                    (Some(atom), None) => (self.current(atom), atom.extension()),
                    _ => (self.product(term.monomial, ty), Extension::Sign),
                };
                let stride = Stride { index, extension, scale: term.coefficient };
                address = stride.add_to(self.cursor, address);
            }
        }
        self.cursor.offset(address, constant)
    }

    /// For an expression that is used again and again, as a loop's step is.
    pub(crate) fn freeze_atoms(&mut self, expression: &Polynomial) {
        for atom in expression.atoms() {
            self.freezer.freeze(self.cursor.editor, atom.value);
        }
    }

    /// Multiplying out `(a + b) * c` gives `c` a second use.
    fn freeze_repeated_atoms(&mut self, expression: &Polynomial) {
        for (index, atom) in expression.atoms().enumerate() {
            if expression.atoms().take(index).any(|earlier| earlier.value == atom.value) {
                self.freezer.freeze(self.cursor.editor, atom.value);
            }
        }
    }

    fn current(&self, atom: Atom) -> Value {
        self.freezer.current(self.cursor.editor.resolve(atom.value))
    }

    fn product(&mut self, monomial: Monomial, ty: Type) -> Value {
        let mut product = self.cursor.editor.add_int(ty, 1);
        for atom in monomial.atoms().rev() {
            let factor = self.cursor.resize(self.current(atom), ty, atom.extension());
            product = self.cursor.binary(BinOp::Mul, product, factor);
        }
        product
    }
}

/// What [`Expander::address`] would cost.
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
