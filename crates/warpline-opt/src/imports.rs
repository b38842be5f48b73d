//! What the passes need to know of the program around one function.
//!
//! It is looked up beforehand and travels with the function, so no pass depends on the module, and a
//! change to the module affects only the functions whose imports it changes.

mod math;

use warpline_ir::{
    CastOp, Function, Global, Header, Module, Name, Op, Symbol, SymbolId, Target, Value,
    VerifyError,
};

pub(crate) use self::math::{MathCall, math_calls};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Imports {
    /// The answer of `__nvvm_reflect` to the string at each address.
    pub(crate) answers: Vec<((SymbolId, i64), u32)>,
    /// Those that the program defines, of the routines that the function's intrinsics may need.
    pub(crate) routines: Vec<Routine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Routine {
    pub(crate) symbol: Symbol,
    pub(crate) header: Header,
}

impl Imports {
    pub fn new(function: &Function, module: &Module) -> Imports {
        let mut imports = Imports::default();
        for name in math::possible_routines(function) {
            if let Some(Global::Function(header)) = module.globals.get(&name)
                && header.is_defined
                && let Some(symbol) = module.symbol(name.as_bytes())
            {
                imports.routines.push(Routine { symbol, header: header.clone() });
            }
        }
        imports
    }

    /// Adds the answer to each call of `__nvvm_reflect`.
    pub fn add_reflection(
        &mut self,
        function: &Function,
        module: &Module,
        answer: impl Fn(&[u8]) -> u32,
    ) -> Result<(), VerifyError> {
        if !function.callees.iter().any(|(_, callee)| is_reflect(function, &callee.target)) {
            return Ok(());
        }
        for (_, inst) in function.insts() {
            let Some(args) = reflect_arguments(function, inst.op) else { continue };
            let address = question_address(function, args).filter(|_| inst.ty.int_bits().is_some());
            let question = address.and_then(|address| string_at(function, module, address));
            let Some((address, question)) = address.zip(question) else {
                let message = "`__nvvm_reflect` takes a constant string and returns an integer";
                return Err(VerifyError::Invalid { at: inst.origin, message: message.into() });
            };
            if self.answers.iter().all(|&(known, _)| known != address) {
                self.answers.push((address, answer(question)));
            }
        }
        Ok(())
    }

    /// The functions that it may come to call.
    pub fn routine_names(&self) -> impl Iterator<Item = &Name> {
        self.routines.iter().map(|routine| &routine.header.name)
    }

    /// `None` unless the operation is a call of `__nvvm_reflect`.
    pub(crate) fn answer(&self, function: &Function, op: Op) -> Option<u32> {
        let address = question_address(function, reflect_arguments(function, op)?)?;
        self.answers.iter().find(|&&(known, _)| known == address).map(|&(_, answer)| answer)
    }

    pub(crate) fn routine(&self, function: &Function, call: &MathCall) -> Option<&Routine> {
        let name = call.routine();
        let routine = self.routines.iter().find(|routine| routine.header.name == name)?;
        call.is_served_by(function, &routine.header).then_some(routine)
    }
}

fn is_reflect(function: &Function, target: &Target) -> bool {
    let name = match target {
        &Target::Direct(symbol) => &function.symbols[symbol].name,
        Target::Intrinsic(name) => name,
        Target::Indirect | Target::Asm(_) => return false,
    };
    matches!(name.as_bytes(), b"__nvvm_reflect" | b"__nvvm_reflect_ocl" | b"llvm.nvvm.reflect")
}

fn reflect_arguments(function: &Function, op: Op) -> Option<&[Value]> {
    let Op::Call { callee, args, .. } = op else { return None };
    is_reflect(function, &function.callees[callee].target).then(|| function.list(args))
}

/// Where the one argument points.
fn question_address(function: &Function, args: &[Value]) -> Option<(SymbolId, i64)> {
    let &[mut pointer] = args else { return None };
    while let Some(op) = function.op_of(pointer) {
        pointer = match op {
            Op::Cast(CastOp::AddrSpace | CastOp::Bitcast, source) => source,
            Op::Gep { base, index, .. } if function.small_int(index) == Some(0) => base,
            _ => return None,
        };
    }
    function.address(pointer)
}

fn string_at<'a>(
    function: &Function,
    module: &'a Module,
    (symbol, offset): (SymbolId, i64),
) -> Option<&'a [u8]> {
    let Global::Variable(variable) = module.globals.get(&function.symbols[symbol].name)? else {
        return None;
    };
    let text = variable.initializer.as_ref()?.bytes.get(usize::try_from(offset).ok()?..)?;
    text.split(|&byte| byte == 0).next()
}
