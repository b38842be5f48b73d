//! Why a counterexample may not be one. The formulas leave out some of what LLVM allows and some of
//! what an optimiser may know, and a difference that rests on those is reported as undecided.

use std::collections::BTreeMap;

use warpline_ir::{BinOp, CastOp, Flags, Function, Inst, Op, Target, Type};

use super::escape::bulk_length;
use super::term::{Choice, Input, Kind, Realm, Side, Term, Unknown, Valuation};
use super::{Pair, interface, walk};
use crate::float::Arithmetic;

/// `grounds` are the terms on whose values the counterexample rests.
pub(super) fn about(pair: &Pair, grounds: &[Term], values: &mut Valuation) -> Option<String> {
    let mut uses_floats = false;
    for &term in grounds {
        let node = pair.terms.node(term);
        let cause = match node.kind {
            Kind::Unknown(Unknown::Choice(Choice { side: Some(Side::Before), .. })) => {
                "what `freeze` or `undef` gives"
            }
            Kind::Unknown(Unknown::Choice(Choice { is_undef: true, replaced, .. }))
                if pair.terms.constant(replaced).is_none() =>
            {
                "what each use of `undef` sees"
            }
            Kind::Unknown(Unknown::Bits(input) | Unknown::IsPoison(input)) => match input {
                Input::Initial(Realm::Slot { .. }) => "memory that was never written",
                Input::Initial(Realm::Initialised) if node.width > 1 => {
                    "the contents of a constant"
                }
                Input::CallResult { reads_memory: true, .. } => "what a call reads from memory",
                _ => continue,
            },
            Kind::Float(how, operation) => {
                uses_floats = true;
                let Some(format) = how.result_format(operation) else { continue };
                let (bits, sign) = (values.value(term).unsigned(), 1 << (node.width - 1));
                match bits & !sign {
                    magnitude if magnitude > Arithmetic::new(format).infinity() => {
                        "the bits of a NaN"
                    }
                    0 if how.flushes => "whether a subnormal number is flushed",
                    _ => continue,
                }
            }
            _ => continue,
        };
        return Some(format!("it rests on {cause}"));
    }
    let has = |flags| liberties(pair.before).intersects(flags);
    let is_loose = has(!Flags::CONTRACT);
    let fuses = has(Flags::CONTRACT) || count(pair.before, float_operation).contains_key("fmuladd");
    let differ = |name: &dyn Fn(&Function, &Inst) -> Option<String>| {
        count(pair.before, name) != count(pair.after, name)
    };
    let escaping_slots = |function: &Function, side: Side| {
        let slots = function.insts().filter(|(_, inst)| matches!(inst.op, Op::Alloca { .. }));
        slots
            .filter(|&(id, _)| pair.escapes[side as usize].escapes(id))
            .map(|(_, inst)| inst.op)
            .map(|op| match op {
                Op::Alloca { size, align, .. } => Some((size, align)),
                _ => None,
            })
            .collect::<Vec<_>>()
    };
    let cause = match () {
        () if (uses_floats || has(Flags::NSZ))
            && (is_loose || fuses && differ(&float_operation)) =>
        {
            "fast-math flags may allow it"
        }
        () if differ(&|function, inst| known_callee(pair, function, inst)) => {
            "calls whose meaning is not modelled have changed"
        }
        () if escaping_slots(pair.before, Side::Before)
            != escaping_slots(pair.after, Side::After) =>
        {
            "stack slots whose addresses escape have changed"
        }
        () => return None,
    };
    Some(cause.into())
}

/// Promises about pointers and poison that an optimiser may use, and that the formulas lack.
pub(super) fn unread_promises(pair: &Pair) -> Option<String> {
    let function = pair.before;
    let loses_noalias = |(index, param): (usize, &warpline_ir::Param)| {
        param.noalias && pair.escapes.iter().any(|escapes| escapes.param_escapes(index))
    };
    let any = |test: &dyn Fn(&Inst) -> bool| function.insts().any(|(_, inst)| test(inst));
    let what = match () {
        () if pair.context.has_unread_promises => "attributes or metadata that are not read",
        () if function.header.signature.params.iter().enumerate().any(loses_noalias) => {
            "`noalias` on a pointer that escapes"
        }
        () if interface::has_alias_scopes(function) => "alias scopes",
        () if any(&|inst| matches!(inst.op, Op::Cast(CastOp::IntToPtr, _))) => {
            "where pointers made from integers point"
        }
        () => return None,
    };
    Some(format!("{what} may rule it out"))
}

/// The fast-math flags anywhere in the function that allow other results, rather than poison.
fn liberties(function: &Function) -> Flags {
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
                && intrinsic != warpline_ir::Intrinsic::Assume
                && bulk_length(function, intrinsic, function.list(args)).is_none()
        }
        _ => false,
    };
    is_known.then(|| format!("{} {effects:?}", walk::describe(function, inst)))
}
