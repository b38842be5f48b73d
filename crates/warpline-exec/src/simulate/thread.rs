//! One thread of a PTX program: its calls, its registers, and where it is.

use smallvec::{SmallVec, smallvec};
use warpline_ir::Span;

use super::Fragment;
use super::decode::{Action, Input, Output, Routine, Source};
use super::ty::Ty;
use crate::device::{
    self, Context, Memory, Pause, Result, Site, Space, Thread, fault, library, unsupported,
};

const MAX_CALL_DEPTH: usize = 4096;
const UNSET: i128 = i128::from_le_bytes([0xcd; 16]);

#[derive(Clone)]
pub(crate) struct PtxThread<'a> {
    routines: &'a [Routine],
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    pub(crate) carry: bool,
}

#[derive(Clone)]
struct Frame<'a> {
    routine: &'a Routine,
    at: usize,
    registers: Vec<i128>,
    /// The generic addresses of the routine's variables.
    locals: Vec<u64>,
    stack_base: u64,
}

impl<'a> Frame<'a> {
    /// `placed` are the addresses of the first variables, where those are not on the stack.
    fn new(routine: &'a Routine, placed: Vec<u64>, memory: &mut Memory) -> Result<Frame<'a>> {
        let stack_base = memory.stack_top();
        let mut locals = placed;
        for local in &routine.locals[locals.len()..] {
            let on_stack =
                || memory.allocate(Space::Local, local.name.clone(), local.size, local.align);
            locals.push(local.address.map_or_else(on_stack, Ok)?);
        }
        Ok(Frame { routine, at: 0, registers: vec![UNSET; routine.registers], locals, stack_base })
    }
}

impl<'a> PtxThread<'a> {
    pub(super) fn launch(
        routines: &'a [Routine],
        kernel: &'a Routine,
        arguments: &[Vec<u8>],
        memory: &mut Memory,
    ) -> Result<PtxThread<'a>> {
        let params = &kernel.locals[..kernel.params];
        let sizes: Vec<_> = params.iter().map(|param| param.size).collect();
        device::check_arguments(&kernel.name, arguments, &sizes)?;
        let mut placed = Vec::new();
        for (param, argument) in params.iter().zip(arguments) {
            let address =
                memory.allocate(Space::Param, param.name.clone(), param.size, param.align)?;
            memory.preset(address, argument)?;
            memory.forbid_writes(address)?;
            placed.push(address);
        }
        let frame = Frame::new(kernel, placed, memory)?;
        Ok(PtxThread { routines, frame, callers: Vec::new(), carry: false })
    }

    pub(crate) fn for_fragment(
        fragment: &'a Fragment,
        operands: impl Iterator<Item = u128>,
        carry: bool,
        memory: &mut Memory,
    ) -> Result<PtxThread<'a>> {
        let mut frame = Frame::new(&fragment.0, Vec::new(), memory)?;
        for (register, operand) in frame.registers.iter_mut().zip(operands) {
            *register = operand as i128;
        }
        Ok(PtxThread { routines: &[], frame, callers: Vec::new(), carry })
    }

    /// A fragment's operands, once it has run to its end.
    pub(crate) fn results(&self, memory: &mut Memory) -> Option<&[i128]> {
        if self.frame.at != self.frame.routine.code.len() {
            return None;
        }
        memory.pop_stack(self.frame.stack_base);
        Some(&self.frame.registers)
    }

    #[inline]
    fn read(&self, input: &Input, context: &Context) -> i128 {
        let value = match input.source {
            Source::Register(register) => self.frame.registers[register],
            Source::Negated(register) => !self.frame.registers[register],
            Source::Carry => self.carry.into(),
            Source::Constant(value) => value,
            Source::Special(ref read) => read(context).into(),
            Source::LocalVariable(local) => {
                let generic = self.frame.locals[local];
                (generic - Space::containing(generic).window()).into()
            }
        };
        input.ty.wrap(value.wrapping_add(input.offset.into()))
    }

    #[inline]
    fn write(&mut self, output: &Output, value: i128) {
        match *output {
            Output::Register(register, declared, ty) => {
                self.frame.registers[register] = Ty::unsigned(declared.bits).wrap(ty.wrap(value));
            }
            Output::Carry => self.carry = value != 0,
            Output::Discard => {}
        }
    }

    fn call(
        &mut self,
        address: u64,
        results: &[usize],
        arguments: &[usize],
        context: &mut Context,
    ) -> Result<()> {
        let callee = Memory::function_at(address).and_then(|index| self.routines.get(index));
        let callee = callee.ok_or_else(|| match self.routines {
            [] => unsupported!("a call in inline assembly"),
            _ => fault!("there is no function at {address:#x} to call"),
        })?;
        let own =
            |&local: &usize| (self.frame.locals[local], self.frame.routine.locals[local].size);
        let given = results.iter().chain(arguments).map(|local| own(local).1);
        let wanted = callee.locals[..callee.results + callee.params].iter().map(|local| local.size);
        if callee.is_kernel || results.len() != callee.results || !given.eq(wanted) {
            return Err(fault!(
                "the call does not agree with the declaration of `{}`",
                callee.name
            ));
        }
        let memory = &mut context.memory;
        if !callee.is_defined {
            let read =
                |(address, size): (u64, u64)| Ok(memory.read(address, size.min(8))?.0 as u64);
            let args = arguments.iter().map(own).map(read).collect::<Result<Vec<_>>>()?;
            let result = library::call(context, &callee.name, &args)?;
            for (address, size) in results.iter().map(own) {
                context.memory.write(address, size, result.into(), false)?;
            }
            self.frame.at += 1;
            return Ok(());
        }
        if self.callers.len() == MAX_CALL_DEPTH {
            return Err(fault!("the stack overflows"));
        }
        // The callee writes its results straight into the caller's variables.
        let frame = Frame::new(callee, results.iter().map(|local| own(local).0).collect(), memory)?;
        for (&copy, (original, size)) in
            frame.locals[results.len()..].iter().zip(arguments.iter().map(own))
        {
            memory.copy(copy, original, size)?;
        }
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    fn leave(&mut self, memory: &mut Memory) -> Option<Pause> {
        let Some(caller) = self.callers.pop() else { return Some(Pause::Exit) };
        memory.pop_stack(self.frame.stack_base);
        self.frame = Frame { at: caller.at + 1, ..caller };
        None
    }
}

impl Thread for PtxThread<'_> {
    fn step(&mut self, context: &mut Context) -> Result<Option<Pause>> {
        let Some(instruction) = self.frame.routine.code.get(self.frame.at) else {
            return Ok(self.leave(&mut context.memory));
        };
        if instruction.guard.as_ref().is_some_and(|guard| self.read(guard, context) == 0) {
            self.frame.at += 1;
            return Ok(None);
        }
        let inputs: SmallVec<[i128; 4]> =
            instruction.inputs.iter().map(|input| self.read(input, context)).collect();
        let mut outputs: SmallVec<[i128; 4]> = smallvec![0; instruction.outputs.len()];
        match &instruction.action {
            Action::Apply(effect) => effect(context, &inputs, &mut outputs)?,
            Action::Sync(sync, finish) => match context.sync_result.take() {
                None => return Ok(Some(Pause::Wait(sync(&inputs)))),
                Some(sync_result) => finish(context, &sync_result, &inputs, &mut outputs)?,
            },
            Action::Jump(targets) => {
                let index = inputs.first().map_or(0, |&index| index as usize);
                let target =
                    targets.get(index).ok_or_else(|| fault!("there is no target {index}"))?;
                self.frame.at = *target;
                return Ok(None);
            }
            Action::Call { results, arguments } => {
                return self.call(inputs[0] as u64, results, arguments, context).map(|()| None);
            }
            Action::Return => return Ok(self.leave(&mut context.memory)),
            Action::Exit => return Ok(Some(Pause::Exit)),
            Action::Stop(kind) => return Err(kind.clone()),
        }
        for (output, value) in instruction.outputs.iter().zip(outputs) {
            self.write(output, value);
        }
        self.frame.at += 1;
        Ok(None)
    }

    fn site(&self) -> Site {
        let code = &self.frame.routine.code;
        let instruction = code.get(self.frame.at).or(code.last());
        Site::Text(instruction.map_or(Span::default(), |instruction| instruction.span))
    }
}
