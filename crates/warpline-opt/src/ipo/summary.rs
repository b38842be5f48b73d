//! The little that the rest of the program needs to know of a function's body.

use serde::{Deserialize, Serialize};
use warpline_ir::{Cfg, ConstKind, Function, Name, Op, Origin, Table, Target, Type, Value};

use super::InferredAttributes;
use crate::imports::math_calls;
use crate::utils::without_markers;

/// Markers are free up to this many for each instruction. They are copied all the same, so a chain
/// of calls could otherwise double them at each step.
const MAX_MARKER_RATIO: usize = 16;

/// Of a simplified function. An edit that leaves it equal changes no caller's choices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// The instructions that become code; `None` if the function cannot be inlined, so that an edit to a
    /// kernel seldom changes its summary.
    pub(super) size: Option<usize>,
    /// How many levels of calls have been inlined into it.
    pub depth: u32,
    pub references: References,
    pub attributes: Option<InferredAttributes>,
    /// The first intrinsic that it has no way to compute without libdevice.
    pub unmet_math: Option<(Name, Origin)>,
}

/// The globals that a body uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct References {
    /// The callee of each direct call.
    pub calls: Vec<Name>,
    /// Those whose addresses it uses.
    pub addresses: Vec<Name>,
    pub has_indirect_calls: bool,
}

impl Summary {
    pub fn new(function: &Function, depth: u32) -> Summary {
        let unmet_math = math_calls(function).next();
        Summary {
            size: can_be_inlined(function).then(|| inlining_size(function)),
            depth,
            references: References::new(function),
            attributes: InferredAttributes::new(function),
            unmet_math: unmet_math.map(|call| (call.name.clone(), function[call.id].origin)),
        }
    }
}

impl References {
    pub fn new(function: &Function) -> References {
        let mut references = References::default();
        if function.symbols.is_empty() && function.callees.is_empty() {
            return references;
        }
        let mut is_used = Table::filled(function.constants.len(), false);
        let mark = |is_used: &mut Table<_, _>, value: Value| {
            if let Some(constant) = value.as_const() {
                is_used[constant] = true;
            }
        };
        for (_, inst) in function.insts() {
            references.calls.extend(function.direct_callee(inst.op).cloned());
            references.has_indirect_calls |= matches!(inst.op, Op::Call { callee, .. }
                if function.callees[callee].target == Target::Indirect);
            function.for_each_operand(inst.op, |operand| mark(&mut is_used, operand));
        }
        // Backwards, for a constant comes after its members.
        for id in is_used.ids().rev() {
            match &function.constants[id].kind {
                _ if !is_used[id] => {}
                &ConstKind::Address { symbol, .. } => {
                    references.addresses.push(function.symbols[symbol].name.clone());
                }
                ConstKind::Elements(members) => {
                    members.iter().for_each(|&member| mark(&mut is_used, member));
                }
                _ => {}
            }
        }
        references
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &Name> {
        self.calls.iter().chain(&self.addresses)
    }
}

fn inlining_size(function: &Function) -> usize {
    let total = function.inst_count();
    without_markers(function).map_or(total, |it| it.inst_count().max(total / MAX_MARKER_RATIO))
}

/// Stack that is allocated along the way is freed by returning, which a copy would not do.
fn can_be_inlined(function: &Function) -> bool {
    let header = &function.header;
    let can_be_copied =
        |ty: Type, byval| ty == Type::PTR && u32::try_from(function.types.size_of(byval)).is_ok();
    !header.is_kernel
        && !header.signature.variadic
        && function
            .params()
            .all(|(_, param)| param.byval.is_none_or(|it| can_be_copied(param.ty, it)))
        && function.insts().all(|(id, inst)| match inst.op {
            Op::Alloca { count, .. } => count.is_const() && function.block_of(id) == Cfg::ENTRY,
            _ => true,
        })
}
