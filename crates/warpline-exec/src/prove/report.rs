//! Puts a counterexample into words.

use warpline_ir::{Id, Int, Type};

use super::formulas::Formula;
use super::mismatch::{Difference, Mismatch};
use super::term::{Input, Kind, Term, Unknown, Valuation};
use super::{Counterexample, Pair};
use crate::float::Arithmetic;
use crate::semantics::Semantics;

const MAX_DETAILS: usize = 16;

pub(super) fn counterexample(
    pair: &Pair,
    mismatch: &Mismatch,
    values: &mut Valuation,
) -> Counterexample {
    let mut both = |formulas: &[Formula; 2]| formulas.map(|each| show(values, each, None));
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
        Difference::Operand(event, position, formulas) => match both(formulas) {
            [old, new] if event.is_return && event.args.len() == 1 => {
                format!("it returns {new} in place of {old}")
            }
            [old, new] => {
                format!("it {} with {new} in place of {old} as value {position}", event.action)
            }
        },
        Difference::Memory(event, address, formulas) => {
            let [old, new] = both(formulas);
            let address = values.value(*address).unsigned();
            format!("when it {}, the byte at {address:#x} is {new} in place of {old}", event.action)
        }
    };
    let relevant_terms = values.relevant_terms(mismatch.condition);
    let mut details = Vec::new();
    for &term in &relevant_terms {
        details.extend(detail(pair, term, values).filter(|new| !details.contains(new)));
    }
    details.truncate(MAX_DETAILS);
    Counterexample {
        difference,
        origin: mismatch.origin,
        arguments: arguments(pair, values),
        details,
    }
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
        (Unknown::Size, size) if size != 2 * super::samples::REACH => {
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
        Some(Type::Float(format)) => {
            format!("{:?}", Arithmetic::new(format).decode(bits.unsigned()))
        }
        _ if bits.width() == 1 => (bits.unsigned() == 1).to_string(),
        _ => bits.signed().to_string(),
    }
}
