//! Runs PTX, as NVIDIA's *Parallel Thread Execution ISA* defines it.
//!
//! `syntax` reads the text, `decode` turns each instruction into a function of its operands, and
//! `thread` steps through those. An instruction or a modifier that `decode` does not know stops the
//! launch that reaches it, and no other.

mod decode;
mod lexer;
mod profile;
mod syntax;
mod thread;
mod ty;

use rustc_hash::FxHashMap;
use warpline_ir::Span;

use self::decode::Routine;
use self::syntax::{InitialValue, Operand, Variable};
pub(crate) use self::thread::PtxThread;
use crate::device::{self, Context, Memory, Program, Result, Space, fault, unsupported};
use crate::launch::Launch;
use crate::{ExecError, Outcome};

/// A PTX module, loaded.
pub struct Simulator {
    routines: Vec<Routine>,
    memory: Memory,
}

/// The generic addresses of a module's variables and functions.
pub(crate) type Symbols = FxHashMap<String, u64>;

/// A few instructions to be run within another program, on registers called `%operand0` and so on.
pub(crate) struct Fragment(Routine);

impl Simulator {
    pub fn load(text: &[u8]) -> Result<Simulator, ExecError> {
        let module = syntax::parse(text)?;
        let mut memory = Memory::default();
        let mut symbols = Symbols::default();
        for (index, function) in module.functions.iter().enumerate() {
            if function.body.is_some() || !symbols.contains_key(function.name) {
                symbols.insert(function.name.into(), Memory::function_address(index));
            }
        }
        for &(alias, target) in &module.aliases {
            if let Some(&address) = symbols.get(target) {
                symbols.insert(alias.into(), address);
            }
        }
        for variable in &module.variables {
            let address = place(variable, &mut memory).map_err(|cause| cause.at(variable.span))?;
            if let Some(address) = address {
                symbols.insert(variable.name.into(), address);
            }
        }
        for variable in module.variables.iter().filter(|variable| !variable.is_external) {
            initialise(variable, symbols[variable.name], &symbols, &mut memory)
                .map_err(|cause| cause.at(variable.span))?;
        }
        let routines = module.functions.iter();
        let routines = routines.map(|function| decode::routine(function, &symbols, &mut memory));
        Ok(Simulator { routines: routines.collect::<Result<_, _>>()?, memory })
    }

    /// The names of those that it defines.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        let kernels = self.routines.iter().filter(|it| it.is_kernel && it.is_defined);
        kernels.map(|routine| &*routine.name)
    }

    /// No block may take more than `step_limit` steps. What the kernel prints goes to `printed`.
    pub fn run(
        &self,
        launch: &Launch,
        step_limit: u64,
        printed: &mut Vec<u8>,
    ) -> Result<Outcome, ExecError> {
        device::run(self, launch, step_limit, printed)
    }
}

impl Program for Simulator {
    type Thread<'a> = PtxThread<'a>;

    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn start(
        &self,
        name: &str,
        arguments: &[Vec<u8>],
        context: &mut Context,
    ) -> Result<PtxThread<'_>> {
        let is_match =
            |routine: &&Routine| routine.is_kernel && routine.is_defined && routine.name == name;
        let kernel = self.routines.iter().find(is_match);
        let kernel = kernel.ok_or_else(|| fault!("the module has no kernel `{name}`"))?;
        PtxThread::launch(&self.routines, kernel, arguments, &mut context.memory)
    }
}

impl Fragment {
    /// `widths` are those of the operands' registers.
    pub(crate) fn new(instructions: &str, widths: &[u16], symbols: &Symbols) -> Result<Fragment> {
        let declare = |(index, &width): (usize, &u16)| match width {
            1 => format!(".reg .pred %operand{index};"),
            _ => format!(".reg .b{width} %operand{index};"),
        };
        let registers: String = widths.iter().enumerate().map(declare).collect();
        let text = format!(".func fragment() {{ {registers} {{ {instructions}\n}} }}");
        let unreadable = |error: ExecError| unsupported!("assembly that fails to load: {error}");
        let module = syntax::parse(text.as_bytes()).map_err(unreadable)?;
        let mut memory = Memory::default();
        let routine =
            decode::routine(&module.functions[0], symbols, &mut memory).map_err(unreadable)?;
        if routine.has_statics {
            Err(unsupported!("a variable that is declared in inline assembly"))
        } else {
            Ok(Fragment(routine))
        }
    }
}

/// `None` for a variable that another module defines.
fn place(variable: &Variable, memory: &mut Memory) -> Result<Option<u64>> {
    let Variable { name, space, size, align, .. } = *variable;
    match space {
        Space::Shared if variable.is_external => Ok(Some(Memory::dynamic_shared())),
        _ if variable.is_external => Ok(None),
        Space::Local | Space::Param => Err(unsupported!("a {space} variable outside a function")),
        _ => memory.allocate_variable(space, format!("`{name}`").into(), size, align).map(Some),
    }
}

fn initialise(
    variable: &Variable,
    address: u64,
    symbols: &Symbols,
    memory: &mut Memory,
) -> Result<()> {
    let mut bytes = Vec::new();
    for InitialValue { value, is_generic, mask } in &variable.initial {
        let bits = match *value {
            Operand::Name(name, offset) => {
                let &generic = symbols.get(name).ok_or_else(|| {
                    unsupported!("the address of `{name}`, which the module does not define")
                })?;
                let window = if *is_generic { 0 } else { Space::containing(generic).window() };
                i128::from(generic - window) + i128::from(offset)
            }
            _ => decode::literal(value, variable.ty)?,
        };
        let bits = mask.map_or(bits, |mask| (bits & i128::from(mask)) >> mask.trailing_zeros());
        bytes.extend(&bits.to_le_bytes()[..variable.ty.size() as usize]);
    }
    memory.preset(address, &bytes)?;
    if variable.space == Space::Constant { memory.forbid_writes(address) } else { Ok(()) }
}

fn span_of(range: std::ops::Range<usize>) -> Span {
    Span { start: range.start as u32, end: range.end as u32 }
}
