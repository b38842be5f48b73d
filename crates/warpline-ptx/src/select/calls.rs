//! The caller's side of a call.

use warpline_ir::{AddrSpace, Align, Callee, InstId, Param, Signature, Target, Type, Value};

use super::Selector;
use crate::abi::{self, Slot};
use crate::expand::{Cell, Place, Scalars};
use crate::machine::{Arg, Base, Kind, Scalar};

const RESULT: Base = Base::Named("$result");
/// Arguments are stored at fixed offsets, so copying one cannot be a loop.
pub(super) const LARGEST_ARGUMENT: u64 = 1 << 20;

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
        let (fixed, rest) = args.split_at(signature.params.len());
        let rest = signature.variadic.then(|| self.pack_variadic(rest));
        let mut arguments = Vec::new();
        for (index, param) in abi::passed_params(signature).enumerate() {
            let Some(slot) = self.slot(&param) else { continue };
            let parts = match fixed.get(index) {
                Some(&pointer) if param.byval.is_some() => {
                    self.read_by_value(pointer, &param, slot)
                }
                Some(&value) => self.parts(value),
                None => rest.into_iter().collect(),
            };
            arguments.push((param, slot, parts));
        }

        self.builder.machine.line(Kind::Effect, |line| line.push("{"));
        for (index, (param, slot, parts)) in arguments.iter().enumerate() {
            let name = Base::Argument(index as u32);
            self.declare(name, *slot);
            match *slot {
                Slot::Bytes { size, align } if param.byval.is_some() => {
                    self.builder.store(
                        Place::new(AddrSpace::PARAM, name, align),
                        &byte_cells(size, align),
                        parts,
                    );
                }
                _ => self.send(name, *slot, param, parts),
            }
        }
        let result = self.slot(&signature.result);
        result.into_iter().for_each(|slot| self.declare(RESULT, slot));
        let prototype = matches!(function, Base::Pointer(_))
            .then(|| self.prototype(result, arguments.iter().map(|argument| argument.1)));
        self.builder.machine.line(Kind::Effect, |line| {
            line.push(if prototype.is_some() { "call " } else { "call.uni " });
            if result.is_some() {
                line.push("(");
                RESULT.write(line);
                line.push("), ");
            }
            function.write(line);
            line.push(", (");
            for index in 0..arguments.len() as u32 {
                line.push(if index == 0 { "" } else { ", " });
                Base::Argument(index).write(line);
            }
            line.push(")");
            prototype.into_iter().for_each(|number| write!(line, ", $prototype{number}"));
            line.push(";");
        });
        let parts = self.receive(RESULT, result, signature.result.ty);
        self.builder.machine.line(Kind::Effect, |line| line.push("}"));
        self.bind(id, &parts);
    }

    fn declare(&mut self, name: Base, slot: Slot) {
        let (before, after) = slot.declarator();
        self.builder.machine.line(Kind::Effect, |line| {
            line.push(&before);
            name.write(line);
            write!(line, "{after};");
        });
    }

    fn prototype(&mut self, result: Option<Slot>, params: impl Iterator<Item = Slot>) -> u32 {
        let unnamed = |slot: Slot| {
            let (before, after) = slot.declarator();
            format!("{before}_{after}")
        };
        let (result, params) =
            (result.map(unnamed).unwrap_or_default(), params.map(unnamed).collect::<Vec<_>>());
        let number = self.serial;
        self.serial += 1;
        self.builder.machine.line(Kind::Effect, |line| {
            write!(
                line,
                "$prototype{number}: .callprototype ({result}) _ ({});",
                params.join(", ")
            );
        });
        number
    }

    fn read_by_value(&mut self, pointer: Value, param: &Param, slot: Slot) -> Scalars {
        let Slot::Bytes { size: size @ ..=LARGEST_ARGUMENT, align } = slot else {
            self.builder.refuse(format!("an argument may have at most {LARGEST_ARGUMENT} bytes"));
            return Scalars::new();
        };
        let natural = param.byval.map_or(Align::ONE, |ty| self.function.types.align_of(ty));
        let place = self.place(pointer, param.align.unwrap_or(natural));
        self.builder.load(place, &byte_cells(size, align))
    }

    /// Lays the variable arguments out in local memory, each at its natural alignment.
    fn pack_variadic(&mut self, args: &[Value]) -> Scalar {
        let (types, mut size, mut align) = (&self.function.types, 0, Align::of(8));
        let offsets = args.iter().map(|&arg| {
            let ty = self.function.type_of(arg);
            let offset = types.align_of(ty).round_up(size);
            (size, align) = (offset + types.size_of(ty), align.max(types.align_of(ty)));
            offset as u32
        });
        let offsets: Vec<_> = offsets.collect();
        if args.is_empty() {
            return Scalar::immediate(self.bits(Type::PTR), 0);
        }
        let buffer = Base::Frame(self.add_to_frame(size, align));
        for (&arg, offset) in args.iter().zip(offsets) {
            let (place, parts) = (Place::new(AddrSpace::LOCAL, buffer, align), self.parts(arg));
            self.write(place.at(offset), self.function.type_of(arg), &parts);
        }
        self.address_of(buffer, AddrSpace::LOCAL, AddrSpace::GENERIC)
    }
}

fn byte_cells(size: u64, align: Align) -> Vec<Cell> {
    if size > LARGEST_ARGUMENT { Vec::new() } else { Cell::covering(size, align) }
}
