//! Integer arithmetic.

use super::{Action, Decoder, Output, Ty, pure};
use crate::device::Result;

impl Decoder<'_> {
    pub(super) fn integer(&mut self, name: &str) -> Result<Action> {
        if matches!(name, "dp4a" | "dp2a") {
            return self.dot_product(name);
        }
        if let Some(pair) = self.take_any(&["s16x2", "u16x2"]) {
            return self.pairwise(name, &pair[..3]);
        }
        let ty = self.ty()?;
        match name {
            "add" | "addc" | "sub" | "subc" | "mul" | "mad" | "madc" | "mul24" | "mad24" => {
                self.sum_or_product(name, ty)
            }
            // Division by zero has an unspecified result.
            "div" => self.compute(ty, &[ty; 2], |x| x[0].checked_div(x[1]).unwrap_or(-1)),
            "rem" => self.compute(ty, &[ty; 2], |x| x[0].checked_rem(x[1]).unwrap_or(-1)),
            "abs" => self.compute(ty, &[ty], |x| x[0].abs()),
            "neg" => self.compute(ty, &[ty], |x| -x[0]),
            "sad" => self.compute(ty, &[ty; 3], |x| (x[0] - x[1]).abs() + x[2]),
            "min" | "max" => {
                let pick = if name == "min" { i128::min } else { i128::max };
                let least = if self.take("relu") { 0 } else { i128::MIN };
                self.compute(ty, &[ty; 2], move |x| pick(x[0], x[1]).max(least))
            }
            _ => Err(self.unknown()),
        }
    }

    /// All of these are a first term or a product, plus or minus a second term and a carry.
    fn sum_or_product(&mut self, name: &str, ty: Ty) -> Result<Action> {
        let multiplies = name.starts_with('m');
        let subtracts = name.starts_with("sub");
        let half = if multiplies { self.require(&["lo", "hi", "wide"])? } else { "lo" };
        let result = if half == "wide" { ty.with_bits(2 * ty.bits) } else { ty };
        let (factor, high) =
            if name.ends_with("24") { (ty.with_bits(24), 16) } else { (ty, ty.bits) };
        let shift = if half == "hi" { high } else { 0 };
        let saturates = self.take("sat");
        let sets_carry = self.take("cc");
        self.write(result)?;
        self.read(ty)?;
        if multiplies {
            self.read(ty)?;
        }
        if !name.starts_with("mul") {
            self.read(result)?;
        }
        if name.ends_with('c') {
            self.read_carry();
        }
        self.outputs.push(if sets_carry { Output::Carry } else { Output::Discard });
        let view = if saturates { result } else { Ty::unsigned(result.bits) };
        Ok(pure(move |inputs, outputs| {
            let (first, rest) = if multiplies {
                (factor.wrap(inputs[0]).wrapping_mul(factor.wrap(inputs[1])) >> shift, 2)
            } else {
                (inputs[0], 1)
            };
            let rest =
                inputs[rest..].iter().fold(0, |sum: i128, &x| sum.wrapping_add(view.wrap(x)));
            let total = view.wrap(first).wrapping_add(if subtracts { -rest } else { rest });
            outputs[0] = if saturates { result.saturate(total) } else { total };
            outputs[1] = (total != view.wrap(total)).into();
        }))
    }

    fn pairwise(&mut self, name: &str, lane: &str) -> Result<Action> {
        let (lane, combine): (Ty, fn(i128, i128) -> i128) = match (Ty::named(lane), name) {
            (Some(lane), "add") => (lane, i128::wrapping_add),
            (Some(lane), "min") => (lane, i128::min),
            (Some(lane), "max") => (lane, i128::max),
            _ => return Err(self.unknown()),
        };
        let least = if self.take("relu") { 0 } else { i128::MIN };
        self.compute(Ty::U32, &[Ty::U32; 2], move |x| {
            lane.pack(
                [0, 1].map(|at| combine(lane.field(x[0], at), lane.field(x[1], at)).max(least)),
            )
        })
    }

    fn dot_product(&mut self, name: &str) -> Result<Action> {
        let (count, skipped) = match name {
            "dp4a" => (4, 0),
            _ => (2, if self.require(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
        };
        let left = self.ty()?.with_bits(32 / count as u16);
        let right = self.ty()?.with_bits(8);
        self.compute(Ty::U32, &[Ty::U32; 3], move |x| {
            let products =
                (0..count).map(|at| left.field(x[0], at) * right.field(x[1], skipped + at));
            x[2] + products.sum::<i128>()
        })
    }
}
