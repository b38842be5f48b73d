//! Finds the work in one arm of a branch that the other arm could build on.
//!
//! ```text
//! then:  %x = mul i32 %b, %s           %x = mul i32 %b, %s
//! else:  %c = add i32 %b, 1       =>   then:
//!        %y = mul i32 %c, %s           else:  %y = add i32 %x, %s     after `slsr`
//! ```

use std::mem::discriminant;

use smallvec::SmallVec;
use warpline_ir::{BlockId, Function, InstId, Op, Value};

use super::{is_ready, price};
use crate::Context;

/// How many instructions of an arm, and how many users of a value, are looked at.
const MAX_SCANNED: usize = 32;

/// The cheap instructions of the first arm, if one of them has a relative in the second.
pub(super) fn choose(
    function: &Function,
    cx: &dyn Context,
    block: BlockId,
) -> Option<SmallVec<[InstId; 8]>> {
    let cfg = function.cfg();
    let &[left, right] = cfg.successors(block) else { return None };
    let [arm, sibling] = [left.min(right), left.max(right)];
    let is_arm = |it| {
        cfg.predecessors(it) == [block] && cx.loops().innermost(it) == cx.loops().innermost(block)
    };
    if arm == sibling || !is_arm(arm) || !is_arm(sibling) {
        return None;
    }
    let mut hoisted = SmallVec::new();
    let mut budget = cx.options().max_speculation_cost;
    for id in function.insts_in(arm).take(MAX_SCANNED) {
        if let Some(price) = price(function, cx, id).filter(|&price| price <= budget)
            && is_ready(function, id, &hoisted)
        {
            budget -= price;
            hoisted.push(id);
        }
    }
    hoisted.iter().any(|&id| has_relative(function, cx, id, sibling)).then_some(hoisted)
}

/// Whether `sibling`, or an arm of its own, does the same operation on one of the same values.
fn has_relative(function: &Function, cx: &dyn Context, id: InstId, sibling: BlockId) -> bool {
    let is_relative = |&user: &InstId| {
        let home = function.block_of(user);
        let is_alike = match (function[id].op, function[user].op) {
            (Op::Binary(a, ..), Op::Binary(b, ..)) => a == b,
            (a, b) => discriminant(&a) == discriminant(&b),
        };
        is_alike && (home == sibling || function.cfg().predecessors(home) == [sibling])
    };
    let start = function.insts_in(sibling).start();
    function.any_operand(function[id].op, |operand: Value| {
        let users = operand.as_inst().map_or(&[][..], |used| cx.uses().users(used));
        let later = &users[users.partition_point(|&user| user < start)..];
        later.iter().take(MAX_SCANNED).any(is_relative)
    })
}
