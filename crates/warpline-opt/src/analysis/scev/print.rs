//! Expressions as text.

use std::fmt::{self, Display};

use warpline_ir::Function;
use warpline_ir::print::Labels;

use super::{Polynomial, Recurrence, TripCount, width};

impl Polynomial {
    /// As a number of `bits` bits; narrower unknowns show how they are extended.
    pub fn display(&self, function: &Function, labels: &Labels, bits: u16) -> impl Display {
        fmt::from_fn(move |f| {
            if self.is_zero() {
                return f.write_str("0");
            }
            for (index, term) in self.terms().iter().rev().enumerate() {
                let signs = if index == 0 { ["", "-"] } else { [" + ", " - "] };
                let mut factors: Vec<_> = term
                    .monomial
                    .atoms()
                    .rev()
                    .map(|atom| match labels.value(atom.value) {
                        name if width(function, function.type_of(atom.value)) >= Some(bits) => {
                            name.to_string()
                        }
                        name => {
                            format!("{}({name})", if atom.is_unsigned { "zext" } else { "sext" })
                        }
                    })
                    .collect();
                if term.coefficient.unsigned_abs() != 1 || factors.is_empty() {
                    factors.insert(0, term.coefficient.unsigned_abs().to_string());
                }
                write!(f, "{}{}", signs[usize::from(term.coefficient < 0)], factors.join(" * "))?;
            }
            Ok(())
        })
    }
}

impl Recurrence {
    pub fn display(&self, function: &Function, labels: &Labels, bits: u16) -> String {
        let [start, step] =
            [&self.start, &self.step].map(|part| part.display(function, labels, bits));
        format!("{{{start},+,{step}}}")
    }
}

impl TripCount {
    /// How many times the loop's body runs.
    pub fn display(&self, function: &Function, labels: &Labels) -> String {
        let bits = width(function, function.type_of(self.counter)).unwrap_or(64);
        let distance = self.distance.plus(&Polynomial::constant(self.step)).unwrap_or_default();
        let distance = distance.scaled(self.step.signum()).modulo(bits);
        match (self.step.unsigned_abs(), distance.as_constant()) {
            (1, _) => distance.display(function, labels, bits).to_string(),
            (step, Some(total @ 1..)) if (total as u64).is_multiple_of(step) => {
                (total as u64 / step).to_string()
            }
            (step, _) => format!("({}) / {step}", distance.display(function, labels, bits)),
        }
    }
}
