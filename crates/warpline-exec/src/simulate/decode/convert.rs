//! `cvt`.

use warpline_ir::{Extension, Float};

use super::{Action, Decoder, Ty};
use crate::device::Result;
use crate::float::{Arithmetic, Operation};

impl Decoder<'_> {
    pub(super) fn convert(&mut self) -> Result<Action> {
        let to = self.ty()?;
        let from = self.ty()?;
        if to.bits > 64 || from.bits > 64 || from.lane() != from {
            return Err(self.unknown());
        }
        let extension = |ty: Ty| if ty.is_signed() { Extension::Sign } else { Extension::Zero };
        match (from.format(), to.format()) {
            (None, None) if self.take("sat") => {
                self.compute(to, &[from], move |x| to.saturate(x[0]))
            }
            (None, None) => self.compute(to, &[from], |x| x[0]),
            (None, Some(format)) => {
                let how = self.arithmetic(format, "");
                let clamp = self.clamp(format);
                let operation = Operation::FromInt(extension(from), from.bits);
                self.compute(to, &[from], move |x| {
                    clamp(how.apply(operation, &[x[0] as u128])) as i128
                })
            }
            (Some(format), None) => {
                // It saturates whether or not it says so.
                self.take("sat");
                let how = self.arithmetic(format, "i");
                let of_nan = how.integer_for_nan(to.bits) as i128;
                self.compute(to, &[from], move |x| match Ty::unsigned(from.bits - 1).wrap(x[0]) {
                    magnitude if magnitude as u128 > how.infinity() => of_nan,
                    _ => {
                        how.apply(Operation::ToInt(extension(to), to.bits), &[x[0] as u128]) as i128
                    }
                })
            }
            (Some(source), Some(format)) => self.convert_floats(from, source, to, format),
        }
    }

    fn convert_floats(&mut self, from: Ty, source: Float, to: Ty, format: Float) -> Result<Action> {
        let is_integral = source == format && self.modifiers.iter().any(|word| word.ends_with('i'));
        let how = self.arithmetic(source, if is_integral { "i" } else { "" });
        let operation =
            if is_integral { Operation::ToIntegral } else { Operation::Convert(format) };
        // `.ftz` concerns single precision alone, on whichever side that is.
        let flush = move |side: Float, x: u128| match side {
            Float::Single if how.flushes => {
                Arithmetic { format: side, ..how }.apply(Operation::Convert(side), &[x])
            }
            _ => x,
        };
        let clamp = self.clamp(format);
        let keeping = Arithmetic { flushes: false, ..how };
        let count = usize::from(to.bits / format.bits());
        self.compute(to, &[from; 2][..count], move |x| {
            let convert = |&x: &i128| keeping.apply(operation, &[flush(source, x as u128)]);
            to.lane().pack(x.iter().rev().map(|x| clamp(flush(format, convert(x))) as i128))
        })
    }
}
