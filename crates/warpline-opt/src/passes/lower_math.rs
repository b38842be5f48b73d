//! Turns the mathematical intrinsics that PTX has no instruction for into calls to libdevice.
//!
//! `llvm.pow.f32` becomes `__nv_powf`. A vector is computed lane by lane, and a 16-bit float by way
//! of `float`. What the emitter can do with one of the hardware's approximations is left to it.

use smallvec::SmallVec;
use warpline_ir::{
    Access, BinOp, Callee, CalleeId, CastOp, Cfg, ConstKind, Editor, FactsId, Function, Op, Place,
    Target, Type, Value,
};

use crate::Context;
use crate::imports::{MathCall, Routine, math_calls};
use crate::utils::Cursor;

/// A call whose routine the program lacks is left for the driver to report.
pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut editor = Editor::new(function);
    for call in math_calls(function) {
        if let Some(routine) = cx.imports().routine(function, &call) {
            lower(&mut editor, &call, call.results(function), routine);
        }
    }
    editor.finish()
}

/// A call has one result or two.
type Results<T> = SmallVec<[T; 2]>;

fn lower(editor: &mut Editor, call: &MathCall, types: Results<Type>, routine: &Routine) {
    let Routine { symbol, header } = routine;
    let target = Target::Direct(editor.add_symbol(symbol.clone()));
    let signature = header.signature.clone();
    let callee = editor.add_callee(Callee::new(target, signature, header.attributes.effects()));
    let returned = usize::from(header.signature.result.ty != Type::Void);
    let in_memory = types[returned..].iter().map(|&ty| MathCall::carrier(ty));
    let slots: Results<_> = in_memory.map(|ty| (stack_slot(editor, call, ty), ty)).collect();

    let mut results: Results<_> =
        types.iter().map(|&ty| editor.add_constant(ty, ConstKind::Poison)).collect();
    let cursor = &mut Cursor::before(editor, call.id);
    for lane in 0..types[0].lane_count().unwrap_or(1) {
        let lane = cursor.editor.add_int(Type::I32, lane.into());
        let values = call_for_lane(cursor, call, callee, &slots, lane);
        for ((result, value), &ty) in results.iter_mut().zip(values).zip(&types) {
            let value = convert(cursor, value, ty.scalar());
            *result = match ty {
                Type::Vector(..) => cursor.add(Op::InsertElement(*result, value, lane), ty),
                _ => value,
            };
        }
    }
    let whole = pack(cursor, &results, cursor.editor[call.id].ty);
    editor.replace(call.id, whole);
}

/// What the routine returns, and then what it leaves in `slots`.
fn call_for_lane(
    cursor: &mut Cursor,
    call: &MathCall,
    callee: CalleeId,
    slots: &[(Value, Type)],
    lane: Value,
) -> Results<Value> {
    let mut args: SmallVec<[Value; 3]> =
        call.args.iter().map(|&arg| argument(cursor, arg, lane)).collect();
    args.extend(slots.iter().map(|&(slot, _)| slot));
    let args = cursor.editor.add_list(&args);
    let ty = cursor.editor.callees[callee].signature.result.ty;
    let returned = cursor.add(Op::Call { callee, args, facts: FactsId::NONE }, ty);
    let mut values = Results::from_iter((ty != Type::Void).then_some(returned));
    for &(ptr, ty) in slots {
        let access = Access::plain(cursor.editor.types.align_of(ty));
        values.push(cursor.add(Op::Load { ptr, access, facts: FactsId::NONE }, ty));
    }
    values
}

fn argument(cursor: &mut Cursor, mut value: Value, lane: Value) -> Value {
    let ty = cursor.editor.type_of(value);
    if ty.lane_count().is_some() {
        value = cursor.add(Op::ExtractElement(value, lane), ty.scalar());
    }
    // An exponent this large has the effect of any larger one.
    if let Type::Int(33..) = ty.scalar() {
        value = cursor.binary_with(BinOp::SMin, value, i32::MAX.into());
        value = cursor.binary_with(BinOp::SMax, value, i32::MIN.into());
    }
    convert(cursor, value, MathCall::carrier(ty))
}

fn convert(cursor: &mut Cursor, value: Value, to: Type) -> Value {
    let [old, new] = [cursor.editor.type_of(value), to].map(|ty| cursor.editor.types.bits_of(ty));
    let op = match to {
        Type::Int(_) if old < new => CastOp::SExt,
        Type::Int(_) => CastOp::Trunc,
        _ if old < new => CastOp::FpExt,
        _ => CastOp::FpTrunc,
    };
    cursor.cast(op, value, to)
}

fn pack(cursor: &mut Cursor, results: &[Value], ty: Type) -> Value {
    if let &[only] = results {
        return only;
    }
    let mut aggregate = cursor.editor.add_constant(ty, ConstKind::Poison);
    for (leaf, &member) in (0..).zip(results) {
        aggregate = cursor.add(Op::InsertValue { aggregate, member, leaf }, ty);
    }
    aggregate
}

fn stack_slot(editor: &mut Editor, call: &MathCall, ty: Type) -> Value {
    let size = editor.types.size_of(ty) as u32;
    let align = editor.types.align_of(ty);
    let count = editor.add_int(Type::I32, 1);
    Cursor::new(editor, Place::Start(Cfg::ENTRY), call.id)
        .add(Op::Alloca { size, count, align }, Type::PTR)
}
