//! Inline assembly: the template is copied, with registers in place of its operands.

use warpline_ir::{InlineAsm, InstId, Type, Value};

use super::Selector;
use crate::Requirement;
use crate::expand::Scalars;
use crate::machine::{
    Address, Arg, Base, Braces, Def, FloatArg, InstKind, MachineFunction, Scalar,
};

/// What `$n` stands for.
#[derive(Clone)]
enum Operand {
    Output(Scalar),
    /// An output that starts with the value of an input.
    Tied(Scalar),
    Input(Scalar),
    Float(Scalar),
    Symbol(Base),
    Memory(Scalar),
    /// A 128-bit register, which exists only around the statement. It has the number of its
    /// operand.
    B128(usize),
}

enum Piece<'a> {
    Text(&'a str),
    Operand(usize),
    /// A number that no other statement in the function has.
    Unique,
}

#[derive(Default)]
struct Bindings {
    operands: Vec<Operand>,
    /// Tied registers, and the values that they start with.
    ties: Vec<(Scalar, Scalar)>,
    /// 128-bit inputs, and the limbs that they are made of.
    b128_inputs: Vec<(usize, Scalars)>,
    /// 128-bit outputs, and the limbs that they are read into.
    b128_outputs: Vec<(usize, Scalars)>,
    /// Each output as it is written, and its type.
    results: Vec<(Scalar, Type)>,
}

impl Selector<'_> {
    pub(super) fn inline_asm(&mut self, id: InstId, asm: &InlineAsm, args: &[Value]) {
        let template = String::from_utf8_lossy(&asm.template);
        let parsed = self
            .bind_operands(id, &asm.constraints, args)
            .and_then(|bindings| Ok((parse(&template, bindings.operands.len())?, bindings)));
        let (pieces, bindings) = match parsed {
            Ok(parsed) => parsed,
            Err(reason) => return self.builder.refuse(format!("this inline assembly {reason}")),
        };
        self.serial += 1;
        let is_pure = !bindings.results.is_empty()
            && self.function.effects(&self.function[id].op).is_removable();
        for &(register, value) in &bindings.ties {
            self.builder.machine.tie(register, value);
        }
        self.builder.machine.add_with(InstKind::Opaque { is_pure }, |out| {
            bindings.write(out, &pieces, self.serial)
        });
        let mut parts = Scalars::new();
        for (register, ty) in bindings.results {
            let whole = self.builder.any_resize(register, self.function.types.bits_of(ty) as u16);
            parts.extend(self.regroup(smallvec::smallvec![whole], self.part_layout(ty).part_bits));
        }
        self.bind(id, &parts);
    }

    fn register_bits(&mut self, code: &str) -> Result<u16, String> {
        Ok(match code.chars().next().unwrap_or(' ') {
            'b' => 1,
            'c' | 'h' => 16,
            'r' | 'f' => 32,
            'l' | 'd' | 'N' => 64,
            'q' => {
                self.builder.require(Requirement::new(70, 83), "the constraint `q`");
                128
            }
            _ => return Err(format!("has the constraint `{code}`, which PTX does not know")),
        })
    }

    fn bind_operands(
        &mut self,
        id: InstId,
        constraints: &str,
        args: &[Value],
    ) -> Result<Bindings, String> {
        let types = &self.function.types;
        let result = self.function[id].ty;
        let mut outputs = types.leaves(result).into_iter();
        let inputs = args.iter().map(|&arg| self.function.type_of(arg));
        let mut all = outputs.as_slice().iter().map(|output| output.ty).chain(inputs);
        if let Some(ty) = all.find(|&ty| types.bits_of(ty) > 128) {
            return Err(format!(
                "has an operand of type `{}`, which no register holds",
                types.display(ty)
            ));
        }
        let mut args = args.iter().copied();
        let mut bindings = Bindings::default();
        let mismatch = || "has constraints that do not match its operands".to_owned();
        let is_operand = |code: &&str| !code.is_empty() && !code.starts_with('~');
        for constraint in constraints.split(',').filter(is_operand) {
            let code = constraint.trim_start_matches(['=', '&', '%', '*']);
            let operand = if constraint.starts_with('=') && !constraint.contains('*') {
                let output = outputs.next().ok_or_else(mismatch)?;
                self.output(code, output.ty, &mut bindings)?
            } else {
                let arg =
                    args.next().filter(|&arg| self.is_one_operand(arg)).ok_or_else(mismatch)?;
                self.input(code, arg, &mut bindings)?
            };
            bindings.operands.push(operand);
        }
        if outputs.next().is_some() || args.next().is_some() {
            return Err(mismatch());
        }
        Ok(bindings)
    }

    fn is_one_operand(&self, arg: Value) -> bool {
        let ty = self.function.type_of(arg);
        self.widths(ty).len() == 1 || ty.lane_count().is_some()
    }

    fn output(&mut self, code: &str, ty: Type, bindings: &mut Bindings) -> Result<Operand, String> {
        let mut bits = self.register_bits(code)?;
        if code == "r" {
            bits = bits.max(self.function.types.bits_of(ty).min(64) as u16);
        }
        let register = self.builder.fresh(bits);
        bindings.results.push((register, ty));
        if !register.is_wide() {
            return Ok(Operand::Output(register));
        }
        let number = bindings.operands.len();
        bindings.b128_outputs.push((number, self.builder.limbs(register)));
        Ok(Operand::B128(number))
    }

    fn input(
        &mut self,
        code: &str,
        arg: Value,
        bindings: &mut Bindings,
    ) -> Result<Operand, String> {
        let value = self.whole(arg);
        if let Ok(output) = code.parse() {
            return self.tied_input(output, value, bindings);
        }
        match code {
            "m" => Ok(Operand::Memory(self.builder.in_register(value))),
            "n" | "i" | "s" | "F" | "X" => self.constant_input(code, arg, value),
            _ => {
                let mut bits = self.register_bits(code)?;
                if bits == 128 {
                    return Ok(self.b128_input(bindings.operands.len(), value, bindings));
                }
                if code == "r" {
                    bits = bits.max(value.bits.min(64));
                }
                let value = self.builder.zero_extend(value, bits);
                Ok(Operand::Input(self.builder.in_register(value)))
            }
        }
    }

    fn tied_input(
        &mut self,
        output: usize,
        value: Scalar,
        bindings: &mut Bindings,
    ) -> Result<Operand, String> {
        match bindings.operands.get(output) {
            Some(&Operand::Output(register)) => {
                bindings.ties.push((register, self.builder.zero_extend(value, register.bits)));
                bindings.operands[output] = Operand::Tied(register);
                Ok(Operand::Input(register))
            }
            Some(&Operand::B128(number)) => Ok(self.b128_input(number, value, bindings)),
            Some(Operand::Tied(_)) => Err(format!("ties two inputs to operand {output}")),
            _ => Err(format!("ties an input to operand {output}, which is no output")),
        }
    }

    fn constant_input(&self, code: &str, arg: Value, value: Scalar) -> Result<Operand, String> {
        if let Some((symbol, 0)) = self.function.address(arg) {
            return Ok(Operand::Symbol(Base::Global(symbol)));
        }
        let is_float = matches!(self.function.type_of(arg), Type::F32 | Type::F64);
        match value.constant() {
            Some(_) if is_float => Ok(Operand::Float(value)),
            Some(truth) if value.bits == 1 => Ok(Operand::Input(Scalar::immediate(32, -truth))),
            Some(_) => Ok(Operand::Input(value)),
            None if code == "X" && !value.is_wide() => Ok(Operand::Input(value)),
            None => Err(format!("needs a constant for the constraint `{code}`")),
        }
    }

    fn b128_input(&mut self, number: usize, value: Scalar, bindings: &mut Bindings) -> Operand {
        let value = self.builder.zero_extend(value, 128);
        bindings.b128_inputs.push((number, self.builder.limbs(value)));
        Operand::B128(number)
    }
}

impl Arg for Operand {
    fn write(&self, out: &mut MachineFunction) {
        match *self {
            Operand::Output(register) => Def(register).write(out),
            Operand::Tied(value) | Operand::Input(value) => value.write(out),
            Operand::Float(value) => FloatArg(value).write(out),
            Operand::Symbol(name) => name.write(out),
            Operand::Memory(pointer) => Address::from(Base::Pointer(pointer)).write(out),
            Operand::B128(number) => write!(out, "%q{number}"),
        }
    }
}

impl Bindings {
    fn write(&self, out: &mut MachineFunction, pieces: &[Piece], unique: u32) {
        let has_b128 = self.operands.iter().any(|operand| matches!(operand, Operand::B128(_)));
        if has_b128 {
            write!(out, "{{ .reg .b128 %q<{}>;\n\t", self.operands.len());
        }
        for &(register, _) in &self.ties {
            out.update(register);
        }
        for (number, limbs) in &self.b128_inputs {
            write!(out, "mov.b128 %q{number}, ");
            Braces(limbs).write(out);
            out.push(";\n\t");
        }
        out.push("// begin inline asm\n\t");
        for piece in pieces {
            match *piece {
                Piece::Text(text) => out.push(text),
                Piece::Operand(number) => self.operands[number].write(out),
                Piece::Unique => unique.write(out),
            }
        }
        out.push("\n\t// end inline asm");
        for (number, limbs) in &self.b128_outputs {
            out.push("\n\tmov.b128 ");
            Braces(&[Def(limbs[0]), Def(limbs[1])]).write(out);
            write!(out, ", %q{number};");
        }
        if has_b128 {
            out.push("\n\t}");
        }
    }
}

fn parse(template: &str, operands: usize) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((text, escape)) = rest.split_once('$') {
        let (name, after) = match escape.strip_prefix('{') {
            Some(braced) => braced.split_once('}').ok_or("has a `${` that is never closed")?,
            None => match escape.find(|c: char| !c.is_ascii_digit()).unwrap_or(escape.len()) {
                0 => escape.split_at(escape.chars().next().map_or(0, char::len_utf8)),
                digits => escape.split_at(digits),
            },
        };
        let piece = match name {
            "$" => Piece::Text("$"),
            "(" => Piece::Text("{"),
            ")" => Piece::Text("}"),
            "|" => Piece::Text("|"),
            ":comment" => Piece::Text("//"),
            ":private" => Piece::Text("$L__"),
            ":uid" => Piece::Unique,
            _ => match name.split(':').next().and_then(|number| number.parse().ok()) {
                Some(number) if number < operands => Piece::Operand(number),
                Some(number) => {
                    return Err(format!("names the operand `${number}`, but has {operands}"));
                }
                None => {
                    return Err(format!(
                        "has `${name}`, which names no operand; write `$$` for `$`"
                    ));
                }
            },
        };
        pieces.extend([Piece::Text(text), piece]);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}
