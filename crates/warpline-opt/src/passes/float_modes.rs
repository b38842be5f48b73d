//! Writes a command line's choices about float arithmetic into a function, as the flags and
//! attributes by which a front end would have stated them.

use warpline_ir::{
    BinOp, Callee, Editor, Effects, FactsId, Flags, Function, Inst, InstId, Intrinsic, Op, Param,
    Place, Signature, Target, Type, Value,
};

use crate::{Context, Division, FloatModes};

/// What `"unsafe-fp-math"` grants on this target.
const UNSAFE_MATH: Flags = Flags::CONTRACT.union(Flags::AFN);

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let modes = cx.options().float_modes;
    // As flags on instructions, these liberties survive inlining, and can be taken away singly.
    let is_unsafe = function.header.attributes.unsafe_fp_math;
    if modes == FloatModes::default() && !is_unsafe {
        return None;
    }
    let mut editor = Editor::new(function);
    let attributes = &mut editor.header_mut().attributes;
    attributes.unsafe_fp_math = false;
    attributes.flush_f32 |= modes.flushes;
    let granted = if is_unsafe { UNSAFE_MATH } else { Flags::empty() };
    for (id, &inst) in function.insts() {
        let is_arithmetic = matches!(
            inst.op,
            Op::Binary(..) | Op::FNeg(_) | Op::Intrinsic { .. } | Op::Call { .. }
        );
        if is_arithmetic && matches!(inst.ty.scalar(), Type::Float(_)) {
            rewrite(&mut editor, modes, id, inst.with_flags(inst.flags | granted));
        }
    }
    editor.finish()
}

fn rewrite(editor: &mut Editor, modes: FloatModes, id: InstId, mut inst: Inst) {
    let is_single = inst.ty.scalar() == Type::F32;
    let mut choose = |flag, choice: Option<bool>| {
        if let Some(choice) = choice {
            inst.flags.set(flag, choice);
        }
    };
    // A division may yet become a multiplication.
    if let Op::Binary(BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv, ..) = inst.op {
        choose(Flags::CONTRACT, modes.contracts);
    }
    match inst.op {
        Op::Binary(BinOp::FDiv, a, b) if is_single => {
            choose(Flags::AFN, modes.division.map(|it| it == Division::Approximate));
            if modes.division == Some(Division::FullRange) && inst.ty == Type::F32 {
                inst.op = full_range_division(editor, [a, b]);
            }
        }
        Op::Intrinsic { intrinsic: Intrinsic::Sqrt, .. } if is_single => {
            choose(Flags::AFN, modes.approximates_sqrt);
        }
        Op::Intrinsic { intrinsic: Intrinsic::FMulAdd, args, .. }
            if modes.contracts == Some(false)
                && let &[a, b, c] = editor.list(args) =>
        {
            choose(Flags::CONTRACT, modes.contracts);
            let product = Inst { op: Op::Binary(BinOp::FMul, a, b), ..inst };
            inst.op = Op::Binary(BinOp::FAdd, editor.insert(Place::Before(id), product).into(), c);
        }
        Op::Call { callee, .. }
            if let Target::Intrinsic(name) = &editor.callees[callee].target
                && name.starts_with("llvm.log2.") =>
        {
            choose(Flags::AFN, modes.approximates_log2.then_some(true));
        }
        _ => {}
    }
    editor.set(id, inst);
}

fn full_range_division(editor: &mut Editor, operands: [Value; 2]) -> Op {
    let flushes = editor.header.attributes.flush_f32;
    let name = if flushes { "llvm.nvvm.div.full.ftz" } else { "llvm.nvvm.div.full" };
    let float = Param::new(Type::F32);
    let signature = Signature { params: vec![float.clone(); 2], result: float, variadic: false };
    let callee = Callee::new(Target::Intrinsic(name.into()), signature, Effects::empty());
    Op::Call {
        callee: editor.add_callee(callee),
        args: editor.add_list(&operands),
        facts: FactsId::NONE,
    }
}
