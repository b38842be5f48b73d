//! Inline assembly: the template is copied, with registers in place of its operands.

use warpline_ir::{InlineAsm, InstId, Type, Value};

use super::Selector;
use crate::Requirement;
use crate::expand::Scalars;
use crate::machine::{Address, Arg, Base, Braces, Def, FloatArg, Kind, Machine, Scalar};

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
    /// A 128-bit register, which exists only around the statement. It has the number of its operand.
    Quad(usize),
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
    before: Vec<(usize, Scalars)>,
    /// 128-bit outputs, and the limbs that they are read into.
    after: Vec<(usize, Scalars)>,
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
            Err(fault) => return self.builder.refuse(format!("this inline assembly {fault}")),
        };
        self.serial += 1;
        let is_pure = !bindings.results.is_empty()
            && self.function.effects(&self.function[id].op).is_removable();
        for &(register, value) in &bindings.ties {
            self.builder.machine.tie(register, value);
        }
        self.builder
            .machine
            .line(Kind::Opaque { is_pure }, |line| bindings.write(line, &pieces, self.serial));
        let mut parts = Scalars::new();
        for (register, ty) in bindings.results {
            let whole = self.builder.any_resize(register, self.function.types.bits_of(ty) as u16);
            parts.extend(self.regroup(smallvec::smallvec![whole], self.spread(ty).part_bits));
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
        let (types, result) = (&self.function.types, self.function[id].ty);
        let mut outputs = types.leaves(result).into_iter();
        let inputs = args.iter().map(|&arg| self.function.type_of(arg));
        let mut all = outputs.as_slice().iter().map(|output| output.ty).chain(inputs);
        if let Some(ty) = all.find(|&ty| types.bits_of(ty) > 128) {
            return Err(format!(
                "has an operand of type `{}`, which no register holds",
                types.display(ty)
            ));
        }
        let (mut args, mut bindings) = (args.iter().copied(), Bindings::default());
        let mismatch = || "has constraints that do not match its operands".to_owned();
        for constraint in
            constraints.split(',').filter(|code| !code.is_empty() && !code.starts_with('~'))
        {
            let (code, number) =
                (constraint.trim_start_matches(['=', '&', '%', '*']), bindings.operands.len());
            let operand = if constraint.starts_with('=') && !constraint.contains('*') {
                let ty = outputs.next().ok_or_else(mismatch)?.ty;
                let bits = self.register_bits(code)?.max(if code == "r" {
                    types.bits_of(ty).min(64) as u16
                } else {
                    0
                });
                let register = self.builder.fresh(bits);
                bindings.results.push((register, ty));
                if register.is_wide() {
                    bindings.after.push((number, self.builder.limbs(register)));
                    Operand::Quad(number)
                } else {
                    Operand::Output(register)
                }
            } else {
                let is_plain = |&arg: &Value| {
                    self.widths(self.function.type_of(arg)).len() == 1
                        || self.function.type_of(arg).lane_count().is_some()
                };
                let arg = args.next().filter(is_plain).ok_or_else(mismatch)?;
                self.input(code, arg, &mut bindings)?
            };
            bindings.operands.push(operand);
        }
        if outputs.next().is_some() || args.next().is_some() {
            Err(mismatch())
        } else {
            Ok(bindings)
        }
    }

    fn input(
        &mut self,
        code: &str,
        arg: Value,
        bindings: &mut Bindings,
    ) -> Result<Operand, String> {
        let (value, is_float) =
            (self.whole(arg), matches!(self.function.type_of(arg), Type::F32 | Type::F64));
        let quad = match (code.parse::<usize>(), code) {
            (Ok(tied), _) => match bindings.operands.get(tied) {
                Some(&Operand::Output(register)) => {
                    bindings.ties.push((register, self.builder.zero_extend(value, register.bits)));
                    bindings.operands[tied] = Operand::Tied(register);
                    return Ok(Operand::Input(register));
                }
                Some(&Operand::Quad(number)) => number,
                Some(Operand::Tied(_)) => return Err(format!("ties two inputs to operand {tied}")),
                _ => return Err(format!("ties an input to operand {tied}, which is no output")),
            },
            (_, "m") => return Ok(Operand::Memory(self.builder.in_register(value))),
            (_, "n" | "i" | "s" | "F" | "X") => {
                return match (self.function.address(arg), value.constant()) {
                    (Some((symbol, 0)), _) => Ok(Operand::Symbol(Base::Global(symbol))),
                    (_, Some(_)) if is_float => Ok(Operand::Float(value)),
                    (_, Some(truth)) if value.bits == 1 => {
                        Ok(Operand::Input(Scalar::immediate(32, -truth)))
                    }
                    (_, Some(_)) => Ok(Operand::Input(value)),
                    _ if code == "X" && !value.is_wide() => Ok(Operand::Input(value)),
                    _ => Err(format!("needs a constant for the constraint `{code}`")),
                };
            }
            _ => match self.register_bits(code)? {
                128 => bindings.operands.len(),
                bits => {
                    let value = self.builder.zero_extend(
                        value,
                        if code == "r" { bits.max(value.bits.min(64)) } else { bits },
                    );
                    return Ok(Operand::Input(self.builder.in_register(value)));
                }
            },
        };
        let value = self.builder.zero_extend(value, 128);
        bindings.before.push((quad, self.builder.limbs(value)));
        Ok(Operand::Quad(quad))
    }
}

impl Arg for Operand {
    fn write(&self, line: &mut Machine) {
        match *self {
            Operand::Output(register) => Def(register).write(line),
            Operand::Tied(value) | Operand::Input(value) => value.write(line),
            Operand::Float(value) => FloatArg(value).write(line),
            Operand::Symbol(name) => name.write(line),
            Operand::Memory(pointer) => Address::from(Base::Pointer(pointer)).write(line),
            Operand::Quad(number) => write!(line, "%q{number}"),
        }
    }
}

impl Bindings {
    fn write(&self, line: &mut Machine, pieces: &[Piece], unique: u32) {
        let has_quads = self.operands.iter().any(|operand| matches!(operand, Operand::Quad(_)));
        if has_quads {
            write!(line, "{{ .reg .b128 %q<{}>;\n\t", self.operands.len());
        }
        self.ties.iter().for_each(|&(register, _)| line.update(register));
        for (number, limbs) in &self.before {
            write!(line, "mov.b128 %q{number}, ");
            Braces(limbs).write(line);
            line.push(";\n\t");
        }
        line.push("// begin inline asm\n\t");
        for piece in pieces {
            match *piece {
                Piece::Text(text) => line.push(text),
                Piece::Operand(number) => self.operands[number].write(line),
                Piece::Unique => unique.write(line),
            }
        }
        line.push("\n\t// end inline asm");
        for (number, limbs) in &self.after {
            line.push("\n\tmov.b128 ");
            Braces(&[Def(limbs[0]), Def(limbs[1])]).write(line);
            write!(line, ", %q{number};");
        }
        line.push(if has_quads { "\n\t}" } else { "" });
    }
}

fn parse(template: &str, operands: usize) -> Result<Vec<Piece<'_>>, String> {
    let (mut pieces, mut rest) = (Vec::new(), template);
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
