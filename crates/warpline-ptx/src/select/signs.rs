//! `fneg` and `fabs`, which may touch only the sign bit, even of a NaN.
//!
//! PTX's `neg` and `abs` give an unspecified NaN for a NaN, but ptxas folds them into the
//! arithmetic that uses them, which it cannot do with `xor` and `and`. So they serve where no one
//! can see the bits of a NaN.

use warpline_ir::{CastOp, Flags, InstId, Intrinsic, Op, Target, Value};

use super::Selector;
use crate::expand::FloatOp;

/// Bounds the search through a value's users, and ends it around a loop.
const MAX_USERS: usize = 32;

/// The stems of the intrinsics, known only by name, that compute with their float arguments.
const ARITHMETIC: &[&str] = &[
    "add", "sub", "mul", "div", "fma", "rcp", "sqrt", "rsqrt", "sin", "cos", "tanh", "ex2", "exp2",
    "lg2", "log2", "fmin", "fmax", "floor", "ceil", "trunc", "round", "saturate", "f2i", "f2ui",
    "f2ll", "f2ull", "d2ll", "d2ull", "d2f",
];

impl Selector<'_> {
    pub(super) fn change_sign(&mut self, id: InstId, op: FloatOp, x: Value) {
        let mut budget = MAX_USERS;
        if self.allows(id, Flags::NNAN) || self.only_feeds_arithmetic(id, &mut budget) {
            return self.float(id, op, &[x]);
        }
        let float = self.float_of(x);
        self.partwise(id, &[x], |builder, x| builder.change_sign(op, float, x[0]));
    }

    /// Whether the value ends up only in operations that treat all NaNs alike.
    fn only_feeds_arithmetic(&self, id: InstId, budget: &mut usize) -> bool {
        use Intrinsic::*;
        let users = self.uses.users(id);
        let Some(left) = budget.checked_sub(users.len()) else { return false };
        *budget = left;
        users.iter().all(|&user| match self.function[user].op {
            Op::Binary(..) | Op::FCmp(..) => true,
            Op::Cast(cast, _) => cast != CastOp::Bitcast,
            Op::FNeg(_)
            | Op::Select(..)
            | Op::Phi(_)
            | Op::ExtractElement(..)
            | Op::InsertElement(..)
            | Op::ShuffleVector(..)
            | Op::Intrinsic { intrinsic: FAbs, .. } => self.only_feeds_arithmetic(user, budget),
            Op::Intrinsic { intrinsic: CopySign, args, .. } => {
                self.function.list(args)[1] != id.into() && self.only_feeds_arithmetic(user, budget)
            }
            // It tells quiet NaNs from signalling ones. All others that take floats compute.
            Op::Intrinsic { intrinsic, .. } => intrinsic != IsFpClass,
            Op::Call { callee, .. } => is_arithmetic(&self.function.callees[callee].target),
            _ => false,
        })
    }
}

fn is_arithmetic(target: &Target) -> bool {
    let Target::Intrinsic(name) = target else { return false };
    let mut words = name.as_bytes().split(|&byte| byte == b'.').skip(1);
    let stem = words.find(|word| word != b"nvvm").unwrap_or_default();
    ARITHMETIC.iter().any(|known| known.as_bytes() == stem)
}
