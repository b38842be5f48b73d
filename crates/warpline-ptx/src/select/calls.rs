//! The caller's side of a call.

use warpline_ir::{AddrSpace, Align, Callee, InstId, Param, Signature, Target, Type, Value};

use super::Selector;
use crate::abi::{self, MAX_ARGUMENT_BYTES, ParamVar};
use crate::expand::{Chunk, Place, Scalars, inst};
use crate::machine::{Arg, Base, InstKind, Scalar};

const RESULT: Base = Base::Named("$result");
struct Argument {
    param: Param,
    var: ParamVar,
    parts: Scalars,
}

impl Selector<'_> {
    pub(super) fn call(&mut self, id: InstId, callee: &Callee, args: &[Value]) {
        let signature = &callee.signature;
        match &callee.target {
            Target::Asm(asm) => self.inline_asm(id, asm, args),
            Target::Intrinsic(name) => {
                self.named_intrinsic(id, &String::from_utf8_lossy(name.as_bytes()), args)
            }
            &Target::Direct(symbol) => {
                self.call_function(id, Base::Global(symbol), signature, args)
            }
            Target::Indirect => {
                let (&address, args) = args.split_last().expect("an indirect call has an address");
                let address = self.scalar(address);
                let address = Base::Pointer(self.builder.in_register(address));
                self.call_function(id, address, signature, args);
            }
        }
    }

    fn call_function(&mut self, id: InstId, function: Base, signature: &Signature, args: &[Value]) {
        let arguments = self.evaluate_arguments(signature, args);
        // The braces are the scope of the call's `.param` variables.
        self.builder.machine.add_with(InstKind::Effect, |out| out.push("{"));
        for (index, argument) in arguments.iter().enumerate() {
            self.pass(Base::Argument(index as u32), argument);
        }
        let result = self.param_var(&signature.result);
        if let Some(var) = result {
            self.declare(RESULT, var);
        }
        let is_indirect = matches!(function, Base::Pointer(_));
        let prototype = is_indirect.then(|| self.prototype(result, &arguments));
        self.call_instruction(function, result.is_some(), arguments.len(), prototype);
        let parts = self.load_param(RESULT, result, signature.result.ty);
        self.builder.machine.add_with(InstKind::Effect, |out| out.push("}"));
        self.bind(id, &parts);
    }

    fn evaluate_arguments(&mut self, signature: &Signature, args: &[Value]) -> Vec<Argument> {
        let (fixed, rest) = args.split_at(signature.params.len());
        let rest = signature.variadic.then(|| self.pack_variadic(rest));
        let mut arguments = Vec::new();
        for (index, param) in abi::passed_params(signature).enumerate() {
            let Some(var) = self.param_var(&param) else { continue };
            let parts = match fixed.get(index) {
                Some(&pointer) if param.byval.is_some() => self.read_by_value(pointer, &param, var),
                Some(&value) => self.parts(value),
                None => rest.into_iter().collect(),
            };
            arguments.push(Argument { param, var, parts });
        }
        arguments
    }

    fn pass(&mut self, name: Base, Argument { param, var, parts }: &Argument) {
        self.declare(name, *var);
        if let ParamVar::Bytes { size, align } = *var
            && param.byval.is_some()
        {
            let place = Place::new(AddrSpace::PARAM, name, align);
            self.builder.store(place, &byte_chunks(size, align), parts);
        } else {
            self.store_param(name, *var, param, parts);
        }
    }

    fn call_instruction(
        &mut self,
        function: Base,
        has_result: bool,
        argument_count: usize,
        prototype: Option<u32>,
    ) {
        self.builder.machine.add_with(InstKind::Effect, |out| {
            out.push(if prototype.is_some() { "call " } else { "call.uni " });
            if has_result {
                out.push("(");
                RESULT.write(out);
                out.push("), ");
            }
            function.write(out);
            out.push(", (");
            for index in 0..argument_count as u32 {
                if index > 0 {
                    out.push(", ");
                }
                Base::Argument(index).write(out);
            }
            out.push(")");
            if let Some(number) = prototype {
                write!(out, ", $prototype{number}");
            }
            out.push(";");
        });
    }

    fn declare(&mut self, name: Base, var: ParamVar) {
        let (before, after) = var.declarator();
        self.builder.machine.add_with(InstKind::Effect, |out| {
            out.push(&before);
            name.write(out);
            write!(out, "{after};");
        });
    }

    /// Declares the type of an indirect call, and gives the number in the declaration's label.
    fn prototype(&mut self, result: Option<ParamVar>, arguments: &[Argument]) -> u32 {
        let unnamed = |var: ParamVar| {
            let (before, after) = var.declarator();
            format!("{before}_{after}")
        };
        let result = result.map(unnamed).unwrap_or_default();
        let params: Vec<_> = arguments.iter().map(|argument| unnamed(argument.var)).collect();
        let params = params.join(", ");
        let number = self.serial;
        self.serial += 1;
        inst!(self.builder, Effect, "$prototype{number}: .callprototype ({result}) _ ({params})");
        number
    }

    fn read_by_value(&mut self, pointer: Value, param: &Param, var: ParamVar) -> Scalars {
        let ParamVar::Bytes { size: size @ ..=MAX_ARGUMENT_BYTES, align } = var else {
            self.builder.refuse(format!("an argument may have at most {MAX_ARGUMENT_BYTES} bytes"));
            return Scalars::new();
        };
        let natural = param.byval.map_or(Align::ONE, |ty| self.function.types.align_of(ty));
        let place = self.place(pointer, param.align.unwrap_or(natural));
        self.builder.load(place, &byte_chunks(size, align))
    }

    /// Lays the variable arguments out in local memory, each at its natural alignment.
    fn pack_variadic(&mut self, args: &[Value]) -> Scalar {
        if args.is_empty() {
            return Scalar::immediate(self.bits(Type::PTR), 0);
        }
        let types = &self.function.types;
        let mut size = 0;
        let mut align = Align::of(8);
        let mut offsets = Vec::new();
        for &arg in args {
            let ty = self.function.type_of(arg);
            let offset = types.align_of(ty).round_up(size);
            offsets.push(offset as u32);
            size = offset + types.size_of(ty);
            align = align.max(types.align_of(ty));
        }
        let buffer = Base::Frame(self.add_to_frame(size, align));
        for (&arg, offset) in args.iter().zip(offsets) {
            let place = Place::new(AddrSpace::LOCAL, buffer, align);
            let parts = self.parts(arg);
            self.write(place.at(offset), self.function.type_of(arg), &parts);
        }
        self.address_of(buffer, AddrSpace::LOCAL, AddrSpace::GENERIC)
    }
}

fn byte_chunks(size: u64, align: Align) -> Vec<Chunk> {
    if size > MAX_ARGUMENT_BYTES { Vec::new() } else { Chunk::covering(size, align) }
}
