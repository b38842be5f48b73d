//! Puts a call's operands into a template, checking their types on the way.

use warpline_ir::{InstId, Type, Value};

use crate::expand::Scalars;
use crate::machine::{Arg, Def, FloatArg, Kind, Scalar};
use crate::select::Selector;

enum Piece<'a> {
    Text(&'a str),
    Result(Scalar),
    Argument(Scalar),
    Float(Scalar),
}

struct Operands<'a> {
    /// The parts of the arguments, each with the type of its lanes.
    arguments: Vec<(Scalar, Type)>,
    results: Scalars,
    /// The next argument and the next result.
    next: [usize; 2],
    opcode: &'a str,
}

impl Selector<'_> {
    pub(super) fn fill_template(
        &mut self,
        id: InstId,
        template: &str,
        args: &[Value],
    ) -> Option<()> {
        let function = self.function;
        let mut arguments = Vec::with_capacity(args.len());
        for &arg in args {
            arguments.extend(
                self.parts(arg).into_iter().map(|part| (part, function.type_of(arg).scalar())),
            );
        }
        let template = choose(template, &arguments)?;
        let opcode = template.split(' ').next()?;
        let mut operands =
            Operands { arguments, results: self.fresh(function[id].ty), next: [0; 2], opcode };
        let mut chunks = template.split('#');
        let mut pieces = Vec::with_capacity(16);
        pieces.push(Piece::Text(chunks.next()?));
        for chunk in chunks {
            let rest = self.operand(chunk, &mut operands, &mut pieces)?;
            pieces.push(Piece::Text(rest));
        }
        if operands.next[1] != operands.results.len() {
            return None;
        }
        let kind = match function.effects(&function[id].op).is_removable() {
            _ if template.contains(';') => Kind::Opaque { is_pure: false },
            true if !operands.results.is_empty() => Kind::Pure,
            _ => Kind::Effect,
        };
        self.builder.machine.line(kind, |line| {
            for piece in pieces {
                match piece {
                    Piece::Text(text) => line.push(text),
                    Piece::Result(register) => Def(register).write(line),
                    Piece::Argument(value) => value.write(line),
                    Piece::Float(value) => FloatArg(value).write(line),
                }
            }
            line.push(if template.ends_with("; }") { "" } else { ";" });
        });
        self.bind(id, &operands.results);
        Some(())
    }

    /// Handles what follows a `#`, and gives the text after it.
    fn operand<'a>(
        &mut self,
        chunk: &'a str,
        operands: &mut Operands,
        pieces: &mut Vec<Piece<'a>>,
    ) -> Option<&'a str> {
        let (letter, rest) = (*chunk.as_bytes().first()?, &chunk[1..]);
        if letter == b's' {
            let space = operands.arguments.iter().find_map(|(_, ty)| ty.space())?;
            pieces.push(Piece::Text(self.builder.space(space)));
            return Some(rest);
        }
        if letter == b'w' {
            let &(pointer, _) = operands.arguments.iter().find(|(_, ty)| ty.space().is_some())?;
            pieces.push(Piece::Text(if pointer.bits == 64 { "64" } else { "32" }));
            return Some(rest);
        }
        let side = usize::from(letter.is_ascii_uppercase());
        let available = [operands.arguments.len(), operands.results.len()][side];
        let (first, rest) = position(rest, available).unwrap_or((operands.next[side], rest));
        // Flags, which come last, are never part of a list.
        let left = || match side {
            0 => operands.arguments.iter().skip(first).take_while(|(x, _)| x.bits > 1).count(),
            _ => available.saturating_sub(first),
        };
        let (count, rest) = match rest.strip_prefix('*').map(number) {
            Some((count, rest)) => (Some(count.unwrap_or_else(left)), rest),
            None => (None, rest),
        };
        let end = first + Some(count.unwrap_or(1)).filter(|&count| count > 0)?;
        operands.next[side] = operands.next[side].max(end);
        // An image's three coordinates are written as four.
        let padding =
            (count == Some(3) && !operands.opcode.starts_with("cp.")).then_some(first + 2);
        for (place, index) in (first..end).chain(padding).enumerate() {
            pieces.extend(count.map(|_| Piece::Text(if place == 0 { "{" } else { ", " })));
            let (value, ty) = match side {
                0 => *operands.arguments.get(index)?,
                _ => (*operands.results.get(index)?, Type::Void),
            };
            let fits = match letter.to_ascii_lowercase() {
                b'p' => value.bits == 1,
                b'h' => value.bits == 16,
                b'r' => value.bits == 32,
                b'l' => value.bits == 64,
                b't' => Some(value.width()) == type_width(operands.opcode, 0),
                b'u' => Some(value.width()) == type_width(operands.opcode, 1),
                b'a' => ty.space().is_some(),
                b'n' => value.constant().is_some(),
                _ => true,
            };
            if !fits {
                return None;
            }
            let limbs = if value.is_wide() {
                self.builder.limbs(value)
            } else {
                smallvec::smallvec![value]
            };
            for (limb, value) in limbs.into_iter().enumerate() {
                pieces.extend((limb > 0).then_some(Piece::Text(", ")));
                pieces.push(match ty {
                    Type::Void => Piece::Result(value),
                    _ if letter == b'n' => Piece::Argument(self.builder.zero_extend(value, 64)),
                    Type::F32 | Type::F64 if count.is_none() => Piece::Float(value),
                    Type::Int(16..)
                        if count.is_none()
                            && !operands.opcode.contains("f16")
                            && !operands.opcode.contains("x2") =>
                    {
                        Piece::Argument(value)
                    }
                    _ => Piece::Argument(self.builder.in_register(value)),
                });
            }
        }
        pieces.extend(count.map(|_| Piece::Text("}")));
        Some(rest)
    }
}

fn number(text: &str) -> (Option<usize>, &str) {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    (digits.parse().ok(), rest)
}

/// A leading index among `count` operands, which counts from the end if it is negative.
fn position(text: &str, count: usize) -> Option<(usize, &str)> {
    let (index, rest) = number(text.trim_start_matches('-'));
    Some((if text.starts_with('-') { count.wrapping_sub(index?).min(count) } else { index? }, rest))
}

/// The width of the register for one of the opcode's types, counted from its end.
fn type_width(opcode: &str, from_end: usize) -> Option<u16> {
    let ty = opcode.rsplit('.').nth(from_end)?;
    let (ty, lanes) = ty.strip_suffix("x2").map_or((ty, 1), |ty| (ty, 2));
    // The formats named by their exponent and mantissa, such as `e4m3`, take a byte.
    let bits = ty.trim_start_matches(['b', 'f', 's', 't', 'u']).parse().unwrap_or(8);
    Some(u16::max(bits * lanes, 16))
}

/// Settles each `<argument:first|second|..>`.
fn choose(template: &str, arguments: &[(Scalar, Type)]) -> Option<String> {
    let mut chunks = template.split('<');
    let mut chosen = chunks.next()?.to_owned();
    for chunk in chunks {
        let ((index, options), rest) = chunk
            .split_once('>')
            .and_then(|(choice, rest)| Some((choice.split_once(':')?, rest)))?;
        let flag = arguments.get(position(index, arguments.len())?.0)?.0;
        chosen.push_str(options.split('|').nth(flag.constant()?.unsigned_abs() as usize)?);
        chosen.push_str(rest);
    }
    Some(chosen)
}
