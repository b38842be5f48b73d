//! Entering and leaving functions.

use smallvec::smallvec;
use warpline_ir::{Align, Callee, Function, Op, Target, Type, Value};

use super::memory::check_dereferenceable;
use super::numbers::{self, Values, number};
use super::thread::{Frame, IrThread};
use super::{Interpreter, Routine};
use crate::device::{self, Context, Memory, Pause, Result, Space, fault, library};

const MAX_CALL_DEPTH: usize = 4096;

impl<'a> IrThread<'a> {
    pub(super) fn launch(
        program: &'a Interpreter<'a>,
        kernel: &'a Routine<'a>,
        arguments: &[Vec<u8>],
        context: &mut Context,
    ) -> Result<IrThread<'a>> {
        let header = &kernel.function.header;
        let types = &kernel.function.types;
        let params = &header.signature.params;
        let sizes: Vec<_> =
            params.iter().map(|param| types.size_of(param.byval.unwrap_or(param.ty))).collect();
        device::check_arguments(&header.name.to_string(), arguments, &sizes)?;
        let frame = Frame::new(kernel, Vec::new(), context.memory.stack_top());
        let mut thread =
            IrThread { program, frame, callers: Vec::new(), assembly: None, carry: false };
        for (index, (param, bytes)) in params.iter().zip(arguments).enumerate() {
            let name = format!("parameter {index}").into();
            let memory = &mut context.memory;
            let address = memory.allocate(Space::Param, name, bytes.len() as u64, 256)?;
            memory.preset(address, bytes)?;
            memory.forbid_writes(address)?;
            let mut value = match param.byval {
                Some(_) => smallvec![thread.pointer(param.ty, address)],
                None => thread.load(param.ty, address, context)?,
            };
            if let (None, Some(space)) = (param.byval, param.ty.space()) {
                let generic =
                    (value[0].bits.unsigned() as u64).wrapping_add(numbers::window(space));
                let extent = context.memory.extent(generic);
                value[0].object = extent.and_then(|extent| extent.start.try_into().ok());
            }
            thread.frame.arguments.push(value);
        }
        Ok(thread)
    }

    /// The value of a parameter.
    pub(super) fn parameter(&mut self, index: usize, context: &mut Context) -> Result<Values> {
        let function = self.function();
        let param = &function.header.signature.params[index];
        let argument = std::mem::take(&mut self.frame.arguments[index]);
        check_dereferenceable(param.ty, &argument, param.dereferenceable, context)?;
        let Some(ty) = param.byval.filter(|_| !param.grid_constant) else {
            let numbers = self.program.numbers(context);
            return numbers.evaluate(function, |semantics| Ok(semantics.passed(param, argument)));
        };
        let window = param.ty.space().map_or(0, numbers::window);
        let original = (argument[0].non_poison("a `byval` argument")? as u64).wrapping_add(window);
        let size = function.types.size_of(ty);
        let natural = function.types.align_of(ty);
        let align = natural.max(param.align.max(param.stack_align).unwrap_or(natural));
        let name = format!("parameter {index}").into();
        let copy = context.memory.allocate(Space::Local, name, size, align.bytes())?;
        context.memory.copy(copy, original, size)?;
        Ok(smallvec![self.pointer(param.ty, copy)])
    }

    pub(super) fn arguments(&self) -> &'a [Value] {
        match self.function()[self.frame.at].op {
            Op::Call { args, .. } => self.function().list(args),
            _ => &[],
        }
    }

    pub(super) fn call(
        &mut self,
        callee: &Callee,
        mut operands: &[Values],
        context: &mut Context,
    ) -> Result<Option<Pause>> {
        let function = self.function();
        let params = &callee.signature.params;
        let fixed = self.program.numbers(context).evaluate(function, |semantics| {
            Ok(params
                .iter()
                .zip(operands)
                .map(|(param, x)| semantics.passed(param, x.clone()))
                .collect())
        })?;
        let address = match &callee.target {
            Target::Asm(_) | Target::Intrinsic(_) => {
                return self.start_assembly(callee, operands, context);
            }
            &Target::Direct(symbol) => {
                numbers::address_of(&self.program.addresses, &function.symbols[symbol].name)?
            }
            Target::Indirect => {
                let address = operands.split_off_last().expect("an indirect call has an address");
                address[0].non_poison("the function that is called")? as u64
            }
        };
        let found = Memory::function_at(address).and_then(|index| self.program.callees.get(index));
        let (name, routine) =
            found.ok_or_else(|| fault!("there is no function at {address:#x} to call"))?;
        let Some(routine) = routine else {
            let bits =
                operands.iter().flatten().map(|x| x.non_poison("an argument").map(|x| x as u64));
            let result =
                library::call(context, &name.to_string(), &bits.collect::<Result<Vec<_>>>()?)?;
            let value = match function.types.bits_of(callee.signature.result.ty) {
                width @ 1..=64 => smallvec![number(width as u16, result.into(), false)],
                _ => Values::new(),
            };
            return self.complete_call(value, context).map(|()| None);
        };
        check_callee_type(function, callee, routine.function)?;
        if self.callers.len() == MAX_CALL_DEPTH {
            return Err(fault!("the stack overflows"));
        }
        let mut frame = Frame::new(routine, fixed, context.memory.stack_top());
        if callee.signature.variadic {
            let sources = &self.arguments()[params.len()..operands.len()];
            frame.variadic = self.pack_variadic(sources, &operands[params.len()..], context)?;
        }
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(None)
    }

    /// Lays the values out on the stack, each at its natural alignment.
    fn pack_variadic(
        &self,
        sources: &[Value],
        values: &[Values],
        context: &mut Context,
    ) -> Result<u64> {
        let types = &self.function().types;
        let mut size = 0;
        let mut align = Align::ONE;
        let mut place = |ty: Type| {
            let offset = types.align_of(ty).round_up(size);
            size = offset + types.size_of(ty);
            align = align.max(types.align_of(ty));
            (ty, offset)
        };
        let places: Vec<_> =
            sources.iter().map(|&source| place(self.function().type_of(source))).collect();
        let start = context.memory.allocate(
            Space::Local,
            "the variable arguments".into(),
            size,
            align.bytes(),
        )?;
        for ((ty, offset), value) in places.into_iter().zip(values) {
            self.store(ty, value, start + offset, context)?;
        }
        Ok(start)
    }

    pub(super) fn leave(&mut self, result: Values, context: &mut Context) -> Result<Option<Pause>> {
        let function = self.function();
        let result = self.program.numbers(context).evaluate(function, |semantics| {
            Ok(semantics.passed(&function.header.signature.result, result))
        })?;
        let Some(caller) = self.callers.pop() else { return Ok(Some(Pause::Exit)) };
        context.memory.pop_stack(self.frame.stack_base);
        self.frame = caller;
        self.complete_call(result, context).map(|()| None)
    }

    /// Completes the current call.
    pub(super) fn complete_call(&mut self, result: Values, context: &Context) -> Result<()> {
        let function = self.function();
        let inst = &function[self.frame.at];
        let Op::Call { callee, .. } = inst.op else { unreachable!("only calls are waited for") };
        let result = self.program.numbers(context).evaluate(function, |semantics| {
            Ok(semantics.passed(
                &function.callees[callee].signature.result,
                semantics.promised(inst, result),
            ))
        })?;
        self.complete(result);
        Ok(())
    }
}

fn check_callee_type(caller: &Function, callee: &Callee, definition: &Function) -> Result<()> {
    let mut types = caller.types.clone();
    let declared = definition.header.signature.import(&definition.types, &mut types);
    if !declared.is_ok_and(|declared| declared.has_types_of(&callee.signature)) {
        let name = &definition.header.name;
        return Err(fault!(
            "undefined behaviour: `@{name}` is called as a function of another type"
        ));
    }
    Ok(())
}
