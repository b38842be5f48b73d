//! Describes calls and other events in words, by which they are also compared.

use warpline_ir::{Access, Callee, Function, InlineAsm, Inst, Op, Target};

use super::interface;

/// All that sets a call or an event apart, but for its operands.
pub(super) fn describe(function: &Function, inst: &Inst) -> String {
    let manner = |Access { ordering, volatile, scope, align: _ }| match ordering {
        None => "volatile".to_owned(),
        Some(ordering) => {
            let volatile = if volatile { "volatile " } else { "" };
            format!("{volatile}{} ({scope:?} scope)", ordering.keyword())
        }
    };
    let ty = function.types.display(inst.ty);
    match inst.op {
        Op::Return(_) => "returns".into(),
        Op::Call { callee, .. } => describe_call(function, &function.callees[callee]),
        Op::Intrinsic { intrinsic, .. } => format!("calls `@llvm.{}`", intrinsic.keyword()),
        Op::Load { access, .. } => format!("makes a {} load of `{ty}`", manner(access)),
        Op::Store { access, .. } => format!("makes a {} store", manner(access)),
        Op::AtomicRmw { op, access, .. } => {
            format!("makes a {} `atomicrmw {} {ty}`", manner(access), op.keyword())
        }
        Op::CmpXchg { access, .. } => format!("makes a {} `cmpxchg`", manner(access)),
        Op::Fence(ordering, scope) => {
            format!("makes a {} fence ({scope:?} scope)", ordering.keyword())
        }
        _ => format!("takes a variable argument of `{ty}`"),
    }
}

fn describe_call(function: &Function, callee: &Callee) -> String {
    let ty = function.types.display(callee.signature.result.ty);
    let mut text = match &callee.target {
        &Target::Direct(symbol) => format!("calls `{ty} @{}`", function.symbols[symbol].name),
        Target::Intrinsic(name) => return format!("calls `{ty} @{name}`"),
        Target::Indirect => format!("calls `{ty}` through a pointer"),
        Target::Asm(asm) => {
            let InlineAsm { template, constraints, side_effects } = &**asm;
            let kind = if *side_effects { "asm sideeffect" } else { "asm" };
            format!("runs `{ty} {kind} \"{}\", \"{constraints}\"`", template.escape_ascii())
        }
    };
    // A direct call has the types of its callee. Any other decides for itself what it passes.
    let states_types = callee.target == Target::Indirect;
    for (position, param) in interface::slots(&callee.signature).enumerate() {
        let passing = interface::passing(param, &function.types);
        if !passing.is_empty() || states_types && position > 0 {
            let slot = if position == 0 {
                "the result".into()
            } else {
                format!("argument {}", position - 1)
            };
            let form = format!("{} {passing}", function.types.display(param.ty));
            text += &format!(", with {slot} as `{}`", form.trim_end());
        }
    }
    text
}
