//! The two halves of a 32-bit product, as a counter-based random number generator takes them. One
//! widening multiplication gives both.

use warpline_ir::{BinOp, Extension, InstId, Op, Type};

use super::Selector;
use super::arithmetic::Factor;
use crate::expand::{Builder, Scalars};

/// How many users of a factor are searched for the low half.
const MAX_USERS: usize = 8;

impl Selector<'_> {
    /// Computes `high`, the upper half of a product, and with it a `mul` that gives the lower.
    pub(super) fn multiply_high(
        &mut self,
        high: InstId,
        factors: [Factor; 2],
        extension: Extension,
    ) {
        let bits = self.bits(self.function[high].ty);
        let Some(low) = self.low_half(high, factors) else {
            let lanes = self.multiply_lanes(high, factors, bits, extension, Builder::multiply_high);
            return self.bind_lanes(high, lanes);
        };
        let products = self.multiply_lanes(high, factors, bits, extension, Builder::multiply_wide);
        let words = products.into_iter().map(|product| self.builder.split(product, bits));
        let (lows, highs): (Scalars, Scalars) = words.map(|words| (words[0], words[1])).unzip();
        self.bind(low, &lows);
        self.bind(high, &highs);
    }

    fn low_half(&self, high: InstId, factors: [Factor; 2]) -> Option<InstId> {
        let function = self.function;
        let as_word = |factor| match factor {
            Factor::Constant(value) => Factor::Constant((value as i32).into()),
            Factor::Value(_) => factor,
        };
        let [a, b] = factors.map(as_word);
        let is_low_half = |&id: &InstId| {
            let Op::Binary(BinOp::Mul, x, y) = function[id].op else { return false };
            [[a, b], [b, a]].contains(&[self.factor(x), self.factor(y)])
                && function[id].ty == function[high].ty
                && function[id].ty.scalar() == Type::I32
                && function.block_of(id) == function.block_of(high)
        };
        let variable = factors.into_iter().find_map(|factor| match factor {
            Factor::Value(value) => value.as_inst(),
            Factor::Constant(_) => None,
        })?;
        self.uses.users(variable).iter().copied().take(MAX_USERS).find(is_low_half)
    }
}
