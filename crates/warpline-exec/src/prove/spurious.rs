//! Why a counterexample may be spurious. The formulas leave out some of what LLVM allows and some
//! of what an optimiser may know, and a difference that rests on those is reported as undecided.

use std::collections::BTreeMap;

use warpline_ir::{
    Align, BinOp, BlockId, CastOp, Effects, Flags, Function, Inst, Op, Target, Type,
};

use super::describe::describe;
use super::escape::bulk_length;
use super::term::{Choice, Input, Kind, Region, Side, Term, Unknown, Valuation};
use super::trace::Trace;
use super::{Pair, interface};
use crate::float::Arithmetic;

/// `relevant_terms` are the terms on whose values the counterexample rests.
pub(super) fn cause(
    pair: &Pair,
    before: &Trace,
    relevant_terms: &[Term],
    values: &mut Valuation,
) -> Option<String> {
    if let Some(cause) = relevant_terms.iter().find_map(|&term| unspecified(pair, term, values)) {
        return Some(format!("it rests on {cause}"));
    }
    let uses_floats =
        relevant_terms.iter().any(|&term| matches!(pair.terms.node(term).kind, Kind::Float(..)));
    let cause = if fast_math_may_allow(pair, uses_floats) {
        "fast-math flags may allow it"
    } else if rests_on_call_with_poison(pair, before, relevant_terms, values) {
        "it rests on what a function makes of poison"
    } else if counts_differ(pair, |function, inst| known_callee(pair, function, inst)) {
        "calls whose meaning is not modelled have changed"
    } else if escaping_slots(pair, pair.before, Side::Before)
        != escaping_slots(pair, pair.after, Side::After)
    {
        "stack slots whose addresses escape have changed"
    } else if calls_reach_less(pair) && accesses(pair.before).ne(accesses(pair.after)) {
        "a call may be known to leave that memory alone"
    } else {
        return None;
    };
    Some(cause.into())
}

/// What `term` stands for, if the formulas may give it a value that a real run would not.
fn unspecified(pair: &Pair, term: Term, values: &mut Valuation) -> Option<&'static str> {
    let node = pair.terms.node(term);
    Some(match node.kind {
        Kind::Unknown(Unknown::Choice(Choice { side: Some(Side::Before), .. })) => {
            "what `freeze` or `undef` gives"
        }
        Kind::Unknown(Unknown::Choice(Choice { is_undef: true, replaced, .. }))
            if pair.terms.constant(replaced).is_none() =>
        {
            "what each use of `undef` sees"
        }
        Kind::Unknown(Unknown::Bits(input) | Unknown::IsPoison(input)) => match input {
            Input::Initial(Region::StackSlot { .. }) | Input::Restarted(_) => {
                "memory that was never written"
            }
            Input::Initial(Region::Initialised) if node.width > 1 => "the contents of a constant",
            Input::CallResult { reads_memory: true, .. } => "what a call reads from memory",
            _ => return None,
        },
        Kind::Float(how, operation) => {
            let infinity = Arithmetic::new(how.result_format(operation)?).infinity();
            let sign = 1 << (node.width - 1);
            match values.value(term).unsigned() & !sign {
                magnitude if magnitude > infinity => "the bits of a NaN",
                0 if how.flushes => "whether a subnormal number is flushed",
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// A real function that gives a value for poison gives the same for any argument in its place. The
/// formulas do not know that.
fn rests_on_call_with_poison(
    pair: &Pair,
    before: &Trace,
    relevant_terms: &[Term],
    values: &mut Valuation,
) -> bool {
    let is_of_call = |&term: &Term| {
        matches!(
            pair.terms.node(term).kind,
            Kind::Unknown(
                Unknown::Bits(Input::CallResult { .. })
                    | Unknown::IsPoison(Input::CallResult { .. })
                    | Unknown::Faults { .. }
            )
        )
    };
    let mut calls = before.pure_calls.iter();
    relevant_terms.iter().any(is_of_call)
        && calls
            .any(|&(guard, poison)| values.holds(poison) && values.holds(pair.guards.term(guard)))
}

fn fast_math_may_allow(pair: &Pair, uses_floats: bool) -> bool {
    let flags = value_changing_flags(pair.before);
    let is_loose = flags.intersects(!Flags::CONTRACT);
    let may_fuse = flags.contains(Flags::CONTRACT)
        || count(pair.before, float_operation).contains_key("fmuladd");
    (uses_floats || flags.contains(Flags::NSZ))
        && (is_loose || may_fuse && counts_differ(pair, float_operation))
}

fn counts_differ(pair: &Pair, name: impl Fn(&Function, &Inst) -> Option<String>) -> bool {
    count(pair.before, &name) != count(pair.after, &name)
}

fn escaping_slots(pair: &Pair, function: &Function, side: Side) -> Vec<(u32, Align)> {
    let escapes = &pair.escapes[side as usize];
    function
        .insts()
        .filter_map(|(id, inst)| match inst.op {
            Op::Alloca { size, align, .. } if escapes.escapes(id) => Some((size, align)),
            _ => None,
        })
        .collect()
}

/// Promises about pointers and poison that an optimiser may use, and that the formulas lack.
pub(super) fn unread_promises(pair: &Pair) -> Option<String> {
    let function = pair.before;
    let loses_noalias = |(index, param): (usize, &warpline_ir::Param)| {
        param.noalias && pair.escapes.iter().any(|escapes| escapes.param_escapes(index))
    };
    let is_int_to_ptr = |inst: &Inst| matches!(inst.op, Op::Cast(CastOp::IntToPtr, _));
    let what = if pair.context.has_unread_promises {
        "attributes or metadata that are not read"
    } else if function.header.signature.params.iter().enumerate().any(loses_noalias) {
        "`noalias` on a pointer that escapes"
    } else if function.params().any(|(_, param)| param.dereferenceable > 0) {
        "`dereferenceable`"
    } else if interface::has_alias_scopes(function) {
        "alias scopes"
    } else if function.insts().any(|(_, inst)| is_int_to_ptr(inst)) {
        "where pointers made from integers point"
    } else {
        return None;
    };
    Some(format!("{what} may rule it out"))
}

/// Whether an optimiser may know of memory that a call leaves alone: a slot that was only ever lent,
/// or what the arguments of a `memory(argmem)` call do not point to.
fn calls_reach_less(pair: &Pair) -> bool {
    let function = pair.before;
    let is_lent = |id| pair.escapes[Side::Before as usize].is_lent(id);
    function.insts().any(|(id, inst)| match inst.op {
        Op::Alloca { .. } => is_lent(id),
        Op::Param(index) => {
            function.header.signature.params[index as usize].byval.is_some() && is_lent(id)
        }
        Op::Call { callee, .. } => {
            let callee = &function.callees[callee];
            matches!(callee.target, Target::Direct(_)) && !callee.argmem_only.is_empty()
        }
        _ => false,
    })
}

/// Where the function touches memory, and how.
fn accesses(function: &Function) -> impl Iterator<Item = (BlockId, Effects)> {
    let all =
        function.insts().map(|(id, inst)| (function.block_of(id), function.effects(&inst.op)));
    all.filter(|(_, effects)| effects.intersects(Effects::READS | Effects::WRITES))
}

/// The fast-math flags anywhere in the function that allow other results, rather than poison.
fn value_changing_flags(function: &Function) -> Flags {
    let used = function.insts().fold(Flags::empty(), |all, (_, inst)| all | inst.flags);
    let granted = if function.header.attributes.unsafe_fp_math { Flags::all() } else { used };
    granted & (Flags::FAST_MATH - Flags::POISON)
}

fn count(
    function: &Function,
    name: impl Fn(&Function, &Inst) -> Option<String>,
) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for name in function.insts().filter_map(|(_, inst)| name(function, inst)) {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

fn float_operation(_: &Function, inst: &Inst) -> Option<String> {
    match inst.op {
        Op::Binary(op @ (BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv), ..) => {
            Some(op.keyword().into())
        }
        Op::Intrinsic { intrinsic, .. } if matches!(inst.ty.scalar(), Type::Float(_)) => {
            Some(intrinsic.keyword().into())
        }
        _ => None,
    }
}

/// A call that is opaque here, though an optimiser may know what it does.
fn known_callee(pair: &Pair, function: &Function, inst: &Inst) -> Option<String> {
    let effects = function.effects(&inst.op);
    let is_known = match inst.op {
        Op::Call { callee, .. } => match function.callees[callee].target {
            Target::Direct(symbol) => {
                effects.is_removable()
                    || pair.context.defined.contains(&function.symbols[symbol].name)
            }
            Target::Intrinsic(_) | Target::Indirect => true,
            Target::Asm(_) => false,
        },
        Op::Intrinsic { intrinsic, args, .. } => {
            !effects.is_removable()
                && !inst.op.is_marker()
                && bulk_length(function, intrinsic, function.list(args)).is_none()
        }
        _ => false,
    };
    is_known.then(|| format!("{} {effects:?}", describe(function, inst)))
}
