//! The little that planning needs to know of a function's body.

use warpline_ir::{Cfg, ConstKind, Function, Id, Name, Op, Origin, Type, Value};

use super::libdevice;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The number of instructions; `None` if the function cannot be inlined, so that an edit to a
    /// kernel seldom changes its summary.
    pub(super) size: Option<usize>,
    /// The callee of each direct call.
    pub(super) calls: Vec<Name>,
    /// The globals whose addresses it uses.
    pub(super) addresses: Vec<Name>,
    /// The first intrinsic that it has no way to compute without libdevice.
    pub unmet_math: Option<(Name, Origin)>,
}

impl Summary {
    pub fn new(function: &Function) -> Summary {
        let size = can_be_inlined(function).then(|| function.inst_count());
        let mut summary = Summary { size, ..Summary::default() };
        summary.unmet_math = libdevice::calls(function)
            .next()
            .map(|call| (call.name.clone(), function[call.id].origin));
        if function.symbols.is_empty() {
            return summary;
        }
        let (mut is_seen, mut pending) = (vec![false; function.constants.len()], Vec::new());
        let mut see = |value: Value, pending: &mut Vec<_>| {
            let is_new = |id: &_| !std::mem::replace(&mut is_seen[Id::index(*id)], true);
            pending.extend(value.as_const().filter(is_new));
        };
        for (_, inst) in function.insts() {
            summary.calls.extend(function.direct_callee(inst.op).cloned());
            function.for_each_operand(inst.op, |operand| see(operand, &mut pending));
        }
        while let Some(id) = pending.pop() {
            match &function.constants[id].kind {
                &ConstKind::Address { symbol, .. } => {
                    summary.addresses.push(function.symbols[symbol].name.clone());
                }
                ConstKind::Elements(members) => {
                    members.iter().for_each(|&member| see(member, &mut pending));
                }
                _ => {}
            }
        }
        summary
    }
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
