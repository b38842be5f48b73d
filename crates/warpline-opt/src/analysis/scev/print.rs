//! Expressions as text.

use std::fmt::{self, Display};

use warpline_ir::print::Labels;
use warpline_ir::{Function, IntPredicate};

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
    /// How many times the loop's header runs, if its counter does not wrap.
    pub fn display(&self, function: &Function, labels: &Labels) -> String {
        if let Some(count) = self.constant(function) {
            return count.to_string();
        }
        let bits = self.bits(function);
        let step = self.step.unsigned_abs();
        // Division rounds down, and the test that ends the loop counts too.
        let rounding = match self.test.predicate {
            IntPredicate::Ne => step,
            _ => 2 * step - u64::from(!self.is_inclusive()),
        };
        let total = self.distance.plus(&Polynomial::constant(rounding as i64)).unwrap_or_default();
        let total = total.modulo(bits).display(function, labels, bits).to_string();
        let count = if step == 1 { total } else { format!("({total}) / {step}") };
        if self.test.predicate == IntPredicate::Ne { count } else { format!("max(1, {count})") }
    }
}
