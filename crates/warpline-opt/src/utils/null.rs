//! Whether a pointer is null.

use smallvec::SmallVec;
use warpline_ir::{ConstKind, DataFlowGraph, Flags, Op, SymbolKind, Type, Value};

/// How many pointers one may be derived from.
const MAX_SOURCES: usize = 12;

/// `None` if that is not known. Outside the generic space, zero is an address like any other.
pub(crate) fn is_null(dfg: &DataFlowGraph, pointer: Value) -> Option<bool> {
    if dfg.type_of(pointer) != Type::PTR {
        return None;
    }
    if dfg.constant(pointer) == Some(&ConstKind::Bits(0)) {
        return Some(true);
    }
    is_never_null(dfg, pointer).then_some(false)
}

/// No object holds the address zero, so a step within one does not lead there.
fn is_never_null(dfg: &DataFlowGraph, pointer: Value) -> bool {
    let mut sources = SmallVec::<[Value; MAX_SOURCES]>::from_slice(&[pointer]);
    let mut next = 0;
    while let Some(&pointer) = sources.get(next) {
        next += 1;
        let Some(inst) = dfg.definition(pointer) else {
            if is_variable(dfg, pointer) {
                continue;
            }
            return false;
        };
        let more = match inst.op {
            Op::Alloca { .. } => &[][..],
            Op::Param(index) if dfg.header.signature.params[index as usize].nonnull => &[],
            Op::Load { facts, .. } if dfg.facts(facts).nonnull => &[],
            Op::Gep { base, .. } if inst.flags.contains(Flags::INBOUNDS) => &[base],
            Op::Select(_, a, b) => &[a, b],
            Op::Phi(inputs) => dfg.list(inputs),
            _ => return false,
        };
        for source in more {
            if !sources.contains(source) {
                sources.push(*source);
            }
            if sources.len() > MAX_SOURCES {
                return false;
            }
        }
    }
    true
}

/// A symbol that is only declared may be weak, and missing.
fn is_variable(dfg: &DataFlowGraph, constant: Value) -> bool {
    dfg.address(constant).is_some_and(|(symbol, offset)| {
        offset == 0
            && matches!(dfg.symbols[symbol].kind, SymbolKind::Variable { distinct: true, .. })
    })
}
