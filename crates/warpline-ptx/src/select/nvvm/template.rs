//! Puts a call's operands into a template, checking their types on the way.

use std::ops::Range;

use warpline_ir::{InstId, Type, Value};

use crate::expand::Scalars;
use crate::machine::{Arg, Def, FloatArg, InstKind, Scalar};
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
    next_argument: usize,
    next_result: usize,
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
        let mut operands = Operands {
            arguments,
            results: self.fresh(function[id].ty),
            next_argument: 0,
            next_result: 0,
            opcode,
        };
        let mut chunks = template.split('#');
        let mut pieces = Vec::with_capacity(16);
        pieces.push(Piece::Text(chunks.next()?));
        for chunk in chunks {
            let rest = self.operand(chunk, &mut operands, &mut pieces)?;
            pieces.push(Piece::Text(rest));
        }
        if operands.next_result != operands.results.len() {
            return None;
        }
        let is_removable = function.effects(&function[id].op).is_removable();
        let kind = if template.contains(';') {
            InstKind::Opaque { is_pure: false }
        } else if is_removable && !operands.results.is_empty() {
            InstKind::Pure
        } else {
            InstKind::Effect
        };
        self.builder.machine.add_with(kind, |out| {
            for piece in pieces {
                match piece {
                    Piece::Text(text) => out.push(text),
                    Piece::Result(register) => Def(register).write(out),
                    Piece::Argument(value) => value.write(out),
                    Piece::Float(value) => FloatArg(value).write(out),
                }
            }
            if !template.ends_with("; }") {
                out.push(";");
            }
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
        let letter = *chunk.as_bytes().first()?;
        let rest = &chunk[1..];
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
        let (selection, rest) = operands.select(letter.is_ascii_uppercase(), rest)?;
        let Selection { range, is_list } = selection;
        // An image's three coordinates are written as four.
        let is_padded = range.len() == 3 && !operands.opcode.starts_with("cp.");
        let padding = is_padded.then(|| range.end - 1);
        for (position, index) in range.chain(padding).enumerate() {
            if is_list {
                pieces.push(Piece::Text(if position == 0 { "{" } else { ", " }));
            }
            let (value, ty) = operands.checked(letter, index)?;
            let limbs = if value.is_wide() {
                self.builder.limbs(value)
            } else {
                smallvec::smallvec![value]
            };
            for (index, limb) in limbs.into_iter().enumerate() {
                if index > 0 {
                    pieces.push(Piece::Text(", "));
                }
                pieces.push(match ty {
                    Type::Void => Piece::Result(limb),
                    _ if letter == b'n' => Piece::Argument(self.builder.zero_extend(limb, 64)),
                    Type::F32 | Type::F64 if !is_list => Piece::Float(limb),
                    Type::Int(16..) if !is_list && operands.allows_integer_literals() => {
                        Piece::Argument(limb)
                    }
                    _ => Piece::Argument(self.builder.in_register(limb)),
                });
            }
        }
        if is_list {
            pieces.push(Piece::Text("}"));
        }
        Some(rest)
    }
}

/// The arguments or the results that one `#` stands for.
struct Selection {
    range: Range<usize>,
    /// Whether they are written in braces.
    is_list: bool,
}

impl Operands<'_> {
    /// Reads the index and the count that may follow a letter, and gives the text after them.
    fn select<'t>(&mut self, is_result: bool, text: &'t str) -> Option<(Selection, &'t str)> {
        let (available, next) = if is_result {
            (self.results.len(), &mut self.next_result)
        } else {
            (self.arguments.len(), &mut self.next_argument)
        };
        let (first, rest) = position(text, available).unwrap_or((*next, text));
        let list = rest.strip_prefix('*').map(number);
        let (count, rest) = match list {
            None => (1, rest),
            Some((Some(count), rest)) => (count, rest),
            Some((None, rest)) if is_result => (available.saturating_sub(first), rest),
            Some((None, rest)) => {
                // Flags, which come last, are never part of a list.
                let remaining = self.arguments.iter().skip(first);
                (remaining.take_while(|(value, _)| value.bits > 1).count(), rest)
            }
        };
        if count == 0 {
            return None;
        }
        *next = usize::max(*next, first + count);
        Some((Selection { range: first..first + count, is_list: list.is_some() }, rest))
    }

    /// An argument with its type, or a result with `void`, if it is what `letter` asks for.
    fn checked(&self, letter: u8, index: usize) -> Option<(Scalar, Type)> {
        let (value, ty) = if letter.is_ascii_uppercase() {
            (*self.results.get(index)?, Type::Void)
        } else {
            *self.arguments.get(index)?
        };
        let fits = match letter.to_ascii_lowercase() {
            b'p' => value.bits == 1,
            b'h' => value.bits == 16,
            b'r' => value.bits == 32,
            b'l' => value.bits == 64,
            b't' => Some(value.width()) == type_width(self.opcode, 0),
            b'u' => Some(value.width()) == type_width(self.opcode, 1),
            b'a' => ty.space().is_some(),
            b'n' => value.constant().is_some(),
            _ => true,
        };
        fits.then_some((value, ty))
    }

    /// 16-bit floats and packed pairs have no literals.
    fn allows_integer_literals(&self) -> bool {
        !self.opcode.contains("f16") && !self.opcode.contains("x2")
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

/// Resolves each `<argument:first|second|..>`.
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
