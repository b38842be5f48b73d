//! Answers `__nvvm_reflect("NAME")`, by which code asks about its target and its float modes.
//!
//! The branches that the answers decide are removed at every level, for the side not taken may
//! hold instructions that the target lacks.

use warpline_ir::{
    BlockId, CastOp, ConstKind, Editor, Function, Global, Inst, InstId, Int, Module, Name, Op,
    Target, Type, Value, Violation,
};

pub fn answer_reflection(
    function: &Function,
    module: &Module,
    answer: impl Fn(&[u8]) -> u32,
) -> Result<Option<Function>, Violation> {
    let is_question = |target: &Target| {
        let name = name_of(function, target).map_or(&[][..], Name::as_bytes);
        matches!(name, b"__nvvm_reflect" | b"__nvvm_reflect_ocl" | b"llvm.nvvm.reflect")
    };
    if !function.callees.iter().any(|(_, callee)| is_question(&callee.target)) {
        return Ok(None);
    }
    let mut editor = Editor::new(function);
    let mut is_reached = function.block_table(false);
    for block in function.blocks() {
        // An edge that closes a cycle comes from a block that is yet to be met.
        let is_taken = |editor: &Editor, from: BlockId| {
            from >= block || is_reached[from] && editor.current_successors(from).contains(&block)
        };
        let sources = function.cfg().predecessors(block);
        if !sources.is_empty() && !sources.iter().any(|&from| is_taken(&editor, from)) {
            continue;
        }
        for id in function.insts_in(block) {
            let inst = editor.refresh(id);
            let value = match inst.op {
                Op::Call { callee, args, .. } if is_question(&function.callees[callee].target) => {
                    let name = question(function, module, function.list(args));
                    let Some(name) = name.filter(|_| inst.ty.int_bits().is_some()) else {
                        let message =
                            "`__nvvm_reflect` takes a constant string and returns an integer"
                                .into();
                        return Err(Violation::Invalid { at: inst.origin, message });
                    };
                    Some(editor.add_int(inst.ty, answer(name).into()))
                }
                Op::Phi(values) => {
                    let incoming = sources.iter().zip(editor.list(values));
                    let mut taken = incoming
                        .filter(|&(&from, _)| is_taken(&editor, from))
                        .map(|(_, &value)| value);
                    taken
                        .next()
                        .filter(|&first| first.is_const() && taken.all(|value| value == first))
                }
                Op::Branch(_) | Op::Switch(..) => None,
                _ => fold(&mut editor, inst),
            };
            value.into_iter().for_each(|value| editor.replace(id, value));
        }
        take_known_branch(&mut editor, block, function.terminator(block));
        is_reached[block] = true;
    }
    Ok(editor.finish_clean())
}

fn name_of<'a>(function: &'a Function, target: &'a Target) -> Option<&'a Name> {
    match target {
        &Target::Direct(symbol) => Some(&function.symbols[symbol].name),
        Target::Intrinsic(name) => Some(name),
        Target::Indirect | Target::Asm(_) => None,
    }
}

/// The string that the one argument points to.
fn question<'a>(function: &Function, module: &'a Module, args: &[Value]) -> Option<&'a [u8]> {
    let &[mut pointer] = args else { return None };
    while let Some(op) = function.op_of(pointer) {
        pointer = match op {
            Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, source) => source,
            Op::Gep { base, index, .. } if function.small_int(index) == Some(0) => base,
            _ => return None,
        };
    }
    let (symbol, offset) = function.address(pointer)?;
    let Global::Variable(variable) = module.globals.get(&function.symbols[symbol].name)? else {
        return None;
    };
    let text = variable.initializer.as_ref()?.bytes.get(usize::try_from(offset).ok()?..)?;
    text.split(|&byte| byte == 0).next()
}

/// Enough of constant folding to get from an answer to a branch.
fn fold(editor: &mut Editor, inst: Inst) -> Option<Value> {
    let bits = match inst.op {
        Op::Select(test, a, b) => {
            return Some(if editor.int(test)?.unsigned() != 0 { a } else { b });
        }
        Op::ICmp(predicate, a, b) => predicate.holds(editor.int(a)?, editor.int(b)?).into(),
        Op::Binary(op, a, b) => op.fold(editor.int(a)?, editor.int(b)?)?.unsigned(),
        Op::Cast(CastOp::ZExt | CastOp::Trunc, x) => editor.int(x)?.unsigned(),
        Op::Cast(CastOp::SExt, x) => editor.int(x)?.signed() as u128,
        _ => return None,
    };
    let width = inst.ty.int_bits().filter(|&width| width <= Int::WIDEST)?;
    Some(editor.add_constant(inst.ty, ConstKind::Bits(Int::new(width, bits).unsigned())))
}

fn take_known_branch(editor: &mut Editor, block: BlockId, terminator: InstId) {
    let inst = editor[terminator];
    let taken = match inst.op {
        Op::Branch(test) if let Some(test) = editor.int(test) => usize::from(test.unsigned() == 0),
        Op::Switch(value, cases) if editor.int(value).is_some() => {
            editor.list(cases).iter().position(|&case| case == value).map_or(0, |case| case + 1)
        }
        _ => return,
    };
    let target = editor.current_successors(block)[taken];
    editor.terminate(block, Inst { op: Op::Jump, ty: Type::Void, ..inst }, &[target]);
}
