//! Puts a counterexample into words.

use std::ops::Range;

use warpline_ir::{Float, Id, Int, Type};

use super::formulas::Formula;
use super::history::{Change, Place};
use super::mismatch::{Difference, Mismatch};
use super::term::{Input, Kind, Term, Unknown, Valuation};
use super::trace::{Event, Trace, TypedAccess};
use super::{Counterexample, Pair};
use crate::float::Arithmetic;
use crate::semantics::Semantics;

const MAX_DETAILS: usize = 16;

pub(super) fn counterexample(
    pair: &Pair,
    traces: [&Trace; 2],
    mismatch: &Mismatch,
    values: &mut Valuation,
) -> Counterexample {
    let mut origin = mismatch.origin;
    let difference = match &mismatch.difference {
        Difference::Undefined(reason) => {
            format!("it has undefined behaviour that it did not have: {reason}")
        }
        Difference::Action([old, new]) if old.action == new.action => {
            format!("it {} with other types", new.action)
        }
        Difference::Action([old, new]) => {
            format!("it {} where before it {}", new.action, old.action)
        }
        Difference::Operand(event, position, formulas) => {
            let [old, new] =
                formulas.map(|it| show(values, it, event.types.get(*position).copied()));
            if event.is_return && event.args.len() == 1 {
                format!("it returns {new} in place of {old}")
            } else {
                format!("it {} with {new} in place of {old} as value {position}", event.action)
            }
        }
        Difference::Memory(events, address, bytes) => {
            let address = values.value(*address).unsigned();
            let stores =
                [0, 1].map(|side| last_store(pair, traces[side], events[side], address, values));
            origin = stores[1].map_or(origin, |store| store.origin);
            let what = stored_numbers(pair, stores, values).unwrap_or_else(|| {
                let [old, new] = bytes.map(|byte| show(values, byte, None));
                format!("the byte at {address:#x} is {new} in place of {old}")
            });
            format!("when it {}, {what}", events[1].action)
        }
    };
    let mut relevant_terms = values.relevant_terms(mismatch.condition);
    let mut details = take_floats(pair, traces, &mut relevant_terms, values);
    for &term in &relevant_terms {
        details.extend(detail(pair, term, values).filter(|new| !details.contains(new)));
    }
    details.truncate(MAX_DETAILS);
    Counterexample { difference, origin, arguments: arguments(pair, values), details }
}

/// The store of a whole number whose byte an event sees at `address`.
fn last_store<'a>(
    pair: &Pair,
    trace: &'a Trace,
    event: &Event,
    address: u128,
    values: &mut Valuation,
) -> Option<&'a TypedAccess> {
    let (_, entry) = pair.entries(event.memory?).find(|(_, entry)| {
        values.holds(pair.guards.term(entry.guard))
            && match entry.change {
                Change::Write(place, _) => bytes_of(place, values).contains(&address),
                Change::Event { writes, .. } => writes,
            }
    })?;
    let Change::Write(place, value) = entry.change else { return None };
    let is_it = |it: &&TypedAccess| it.access.place == place && it.access.written == Some(value);
    trace.typed_accesses.iter().rfind(is_it)
}

/// If the old and the new store have the same place.
fn stored_numbers(
    pair: &Pair,
    stores: [Option<&TypedAccess>; 2],
    values: &mut Valuation,
) -> Option<String> {
    let [Some(old), Some(new)] = stores else { return None };
    let bytes = bytes_of(new.access.place, values);
    if bytes != bytes_of(old.access.place, values) {
        return None;
    }
    let [was, is] =
        [old.access.written?, new.access.written?].map(|it| show(values, it, Some(new.ty)));
    let ty = pair.after.types.display(new.ty);
    Some(format!("the `{ty}` at {:#x} is {is} in place of {was}", bytes.start))
}

/// Describes the bytes of the first memory that are loaded as floats, and takes them from `terms`.
fn take_floats(
    pair: &Pair,
    traces: [&Trace; 2],
    terms: &mut Vec<Term>,
    values: &mut Valuation,
) -> Vec<String> {
    let mut details = Vec::new();
    for TypedAccess { access, ty, .. } in traces.iter().flat_map(|trace| &trace.typed_accesses) {
        let &Type::Float(format) = ty else { continue };
        if access.written.is_some() || !values.holds(pair.guards.term(access.guard)) {
            continue;
        }
        let bytes = bytes_of(access.place, values);
        let mut bits = None;
        terms.retain(|&term| {
            let node = pair.terms.node(term);
            let (Kind::Unknown(Unknown::Bits(Input::Initial(region))), Some(&address)) =
                (&node.kind, node.args.last())
            else {
                return true;
            };
            let address = values.value(address).unsigned();
            let is_part = *region == access.place.region && bytes.contains(&address);
            if is_part {
                *bits.get_or_insert(0) |=
                    values.value(term).unsigned() << (8 * (address - bytes.start));
            }
            !is_part
        });
        details.extend(bits.map(|bits| {
            format!(
                "the `{}` at {:#x} = {}",
                pair.after.types.display(*ty),
                bytes.start,
                float(format, bits)
            )
        }));
    }
    details
}

fn bytes_of(place: Place, values: &mut Valuation) -> Range<u128> {
    let start = values.value(place.address).unsigned();
    start..start + u128::from(place.size)
}

fn arguments(pair: &Pair, values: &mut Valuation) -> Vec<String> {
    let formulas = pair.formulas(None);
    let header = &pair.before.header;
    let semantics = Semantics { domain: &formulas, function: pair.before };
    let argument = |(id, param): (warpline_ir::InstId, &warpline_ir::Param)| {
        let lanes = semantics.lane_types(param.ty).into_iter().enumerate().map(|(lane, ty)| {
            let input =
                Input::Param { index: id.index() as u32, lane, is_pointer: ty.space().is_some() };
            let mut value = pair.input(input, &[], semantics.lane_width(ty));
            if header.is_kernel || param.noundef {
                value.poison = Term::FALSE;
            }
            show(values, value, Some(ty))
        });
        match &lanes.collect::<Vec<_>>()[..] {
            _ if param.byval.is_some() => "a copy".into(),
            [only] => only.clone(),
            all => format!("<{}>", all.join(", ")),
        }
    };
    pair.before.params().map(argument).collect()
}

/// What an unknown other than a parameter is, where that helps.
fn detail(pair: &Pair, term: Term, values: &mut Valuation) -> Option<String> {
    let node = pair.terms.node(term);
    let Kind::Unknown(unknown) = node.kind else { return None };
    let value = values.value(term);
    let operand = node.args.last().map_or(0, |&arg| values.value(arg).unsigned());
    let subject = |input| match input {
        Input::Initial(region) if region.is_private() => Some(format!("byte {operand} of a copy")),
        Input::Initial(_) | Input::AfterEvent(_) => Some(format!("the byte at {operand:#x}")),
        Input::EventResult { .. } => Some(format!("the result of event {operand}")),
        Input::CallResult { .. } => Some("the result of a call".into()),
        Input::Param { .. } | Input::Restarted(_) | Input::Snapshot(_) => None,
    };
    Some(match (unknown, value.unsigned()) {
        (Unknown::Geometry(register, axis, _), number) => {
            format!("%{}.{} = {number}", register.keyword(), axis.keyword())
        }
        (Unknown::Bits(input), number @ 1..) => format!("{} = {number}", subject(input)?),
        (Unknown::IsPoison(input), 1) => format!("{} is poison", subject(input)?),
        (Unknown::Returns, 0) => format!("event {operand} does not return"),
        (Unknown::Size, size) if size != super::samples::OBJECT_SIZE => {
            format!("the object around {operand:#x} has {size} bytes")
        }
        (Unknown::Offset, offset) if offset != super::samples::REACH => {
            format!("{operand:#x} is at offset {} of its object", value.signed())
        }
        _ => return None,
    })
}

fn show(values: &mut Valuation, formula: Formula, ty: Option<Type>) -> String {
    let bits: Int = values.value(formula.bits);
    match ty {
        _ if values.holds(formula.poison) => "poison".into(),
        Some(Type::Ptr(_)) => format!("{:#x}", bits.unsigned()),
        Some(Type::Float(format)) => float(format, bits.unsigned()),
        _ if bits.width() == 1 => (bits.unsigned() == 1).to_string(),
        _ => bits.signed().to_string(),
    }
}

/// With no more digits than tell it from its neighbours.
fn float(format: Float, bits: u128) -> String {
    let number = Arithmetic::new(format).decode(bits);
    if format.bits() <= 32 { format!("{:?}", number as f32) } else { format!("{number:?}") }
}
