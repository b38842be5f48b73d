//! Runs IR, tracking poison, and stops at undefined behaviour.
//!
//! Inline assembly and `llvm.nvvm.*` intrinsics stand for PTX, and the simulator runs them.

mod assembly;
mod calls;
mod memory;
mod numbers;
mod nvvm;
mod thread;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use warpline_ir::{AddrSpace, ConstId, Function, Global, InstId, Module, Name, Table, Variable};

use self::assembly::Assembly;
use self::numbers::{Numbers, Values};
use self::thread::IrThread;
use crate::device::{self, Context, Memory, Program, Result, Space, fault, unsupported};
use crate::launch::Launch;
use crate::simulate::Symbols;
use crate::{ExecError, Outcome};

/// A module of IR, loaded.
pub struct Interpreter<'m> {
    /// By the index that the function's address stands for.
    callees: Vec<(&'m Name, Option<Routine<'m>>)>,
    addresses: FxHashMap<Name, u64>,
    /// The same, as inline assembly knows them.
    symbols: Symbols,
    memory: Memory,
}

/// A function, with what is worked out once for all threads.
struct Routine<'m> {
    function: &'m Function,
    index: usize,
    constants: Table<ConstId, OnceCell<Result<Values>>>,
    assembly: Table<InstId, OnceCell<Result<Box<Assembly>>>>,
}

impl<'m> Interpreter<'m> {
    pub fn load(
        module: &'m Module,
        functions: &[&'m Function],
    ) -> Result<Interpreter<'m>, ExecError> {
        let bodies: FxHashMap<_, _> =
            functions.iter().enumerate().map(|(index, each)| (&each.header.name, index)).collect();
        let mut addresses = FxHashMap::default();
        let mut callees = Vec::new();
        for header in module.functions() {
            addresses.insert(header.name.clone(), Memory::function_address(callees.len()));
            let routine =
                bodies.get(&header.name).map(|&index| Routine::new(functions[index], index));
            callees.push((&header.name, routine));
        }

        let mut memory = Memory::default();
        let variables = || module.variables().filter(|(name, _)| !name.starts_with("llvm."));
        for (name, variable) in variables() {
            if let Some(address) = place(module, name, variable, &mut memory)? {
                addresses.insert(name.clone(), address);
            }
        }
        for (name, global) in &module.globals {
            if let Global::Alias(alias) = global
                && let Some(&address) = addresses.get(&alias.target)
            {
                addresses.insert(name.clone(), address);
            }
        }

        let symbols =
            addresses.iter().map(|(name, &address)| (name.to_string(), address)).collect();
        let mut interpreter = Interpreter { callees, addresses, symbols, memory };
        for (name, variable) in variables() {
            interpreter.initialise(name, variable)?;
        }
        Ok(interpreter)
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

    fn initialise(&mut self, name: &Name, variable: &Variable) -> Result<()> {
        let (Some(initializer), Some(&start)) = (&variable.initializer, self.addresses.get(name))
        else {
            return Ok(());
        };
        if variable.space == AddrSpace::SHARED && !initializer.is_undefined {
            if !initializer.bytes.is_empty() || !initializer.relocations.is_empty() {
                return Err(unsupported!("`@{name}`, shared memory that does not start as zero"));
            }
            self.memory.zero_shared(start)?;
        }
        self.memory.preset(start, &initializer.bytes)?;
        for pointer in &initializer.relocations {
            let target = numbers::address_of(&self.addresses, &pointer.symbol)?;
            let bits = target.wrapping_sub(numbers::window(pointer.space));
            let bytes = bits.wrapping_add_signed(pointer.offset).to_le_bytes();
            self.memory.preset(start + pointer.position, &bytes[..pointer.size as usize])?;
        }
        if variable.is_constant || variable.space == AddrSpace::CONSTANT {
            self.memory.forbid_writes(start)
        } else {
            Ok(())
        }
    }

    fn numbers<'a>(&'a self, context: &'a Context) -> Numbers<'a> {
        Numbers::new(&self.addresses, &context.memory, &context.position)
    }
}

impl Program for Interpreter<'_> {
    type Thread<'a>
        = IrThread<'a>
    where
        Self: 'a;

    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn start(
        &self,
        name: &str,
        arguments: &[Vec<u8>],
        context: &mut Context,
    ) -> Result<IrThread<'_>> {
        let mut kernels = self.callees.iter().filter_map(|callee| callee.1.as_ref());
        let kernel = kernels.find(|routine| {
            routine.function.header.is_kernel
                && routine.function.header.name.as_bytes() == name.as_bytes()
        });
        let kernel = kernel.ok_or_else(|| fault!("the module has no kernel `{name}`"))?;
        IrThread::launch(self, kernel, arguments, context)
    }
}

impl<'m> Routine<'m> {
    fn new(function: &'m Function, index: usize) -> Routine<'m> {
        let constants = function.constants.iter().map(|_| OnceCell::new()).collect();
        let assembly = function.insts().map(|_| OnceCell::new()).collect();
        Routine { function, index, constants, assembly }
    }
}

/// `None` for a variable that another module defines.
fn place(
    module: &Module,
    name: &Name,
    variable: &Variable,
    memory: &mut Memory,
) -> Result<Option<u64>> {
    let space = match variable.space {
        AddrSpace::SHARED if variable.initializer.is_none() => {
            return Ok(Some(Memory::dynamic_shared()));
        }
        _ if variable.initializer.is_none() => return Ok(None),
        AddrSpace::GENERIC | AddrSpace::GLOBAL => Space::Global,
        AddrSpace::SHARED => Space::Shared,
        AddrSpace::CONSTANT => Space::Constant,
        AddrSpace(other) => {
            return Err(unsupported!("`@{name}`, a variable in address space {other}"));
        }
    };
    let size = module.types.size_of(variable.ty);
    memory
        .allocate_variable(space, format!("`@{name}`").into(), size, variable.align.bytes())
        .map(Some)
}
