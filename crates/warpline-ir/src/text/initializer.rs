//! Reads a variable's initialiser straight into the bytes of its memory.

use super::Result;
use super::constants::{Form, Literal, Reference};
use super::lexer::Kind;
use super::parser::Parser;
use crate::{BinOp, CastOp, ConstKind, Initializer, Relocation, Type, Types};

/// PTX spells out every byte up to the last that is not zero.
const LONGEST_INITIALIZER: u64 = 1 << 30;

impl<'a> Parser<'a> {
    /// Adds the globals that the initialiser mentions to `references`, to be checked later.
    pub(super) fn initializer(
        &mut self,
        ty: Type,
        types: &mut Types,
        references: &mut Vec<Reference<'a>>,
    ) -> Result<Initializer> {
        let is_undefined = matches!(self.word(), b"undef" | b"poison");
        let mut image = Image {
            initializer: Initializer { is_undefined, ..Initializer::default() },
            references,
        };
        self.fill(&mut image, 0, ty, types)?;
        Ok(image.initializer)
    }

    fn fill(
        &mut self,
        image: &mut Image<'a, '_>,
        at: u64,
        ty: Type,
        types: &mut Types,
    ) -> Result<()> {
        let start = self.token.span;
        match ty {
            Type::Aggregate(_) if self.at_members() => {
                return self.members(ty, types, |p, types, index, member| {
                    let offset = types.member(ty, index).map_or(0, |field| field.offset);
                    p.fill(image, at + offset, member, types)
                });
            }
            _ if self.token.kind == Kind::Bytes => {
                let bytes = self.byte_string(ty, types)?;
                image.write_bytes(8 * at, &bytes)
            }
            _ => {
                let literal = self.literal(ty, types)?;
                image.write(8 * at, literal, types)
            }
        }
        .map_err(self.since(start))
    }
}

struct Image<'a, 'r> {
    initializer: Initializer,
    references: &'r mut Vec<Reference<'a>>,
}

type Written = std::result::Result<(), String>;

impl<'a> Image<'a, '_> {
    /// Positions are in bits, because the lanes of a vector are packed.
    fn write(&mut self, bit: u64, literal: Literal<'a>, types: &Types) -> Written {
        let width = types.bits_of(literal.ty);
        match literal.form {
            Form::Plain(ConstKind::Bits(bits)) => self.write_bytes(bit, &bits.to_le_bytes()),
            Form::Plain(ConstKind::Wide(words)) => self.write_bytes(
                bit,
                &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
            ),
            Form::Plain(_) => Ok(()),
            Form::Members(lanes) => (0..).zip(lanes).try_for_each(|(index, lane)| {
                self.write(bit + index * u64::from(types.bits_of(lane.ty)), lane, types)
            }),
            Form::Cast(CastOp::IntToPtr | CastOp::PtrToInt | CastOp::Bitcast, from)
                if types.bits_of(from.ty) == width =>
            {
                self.write(bit, *from, types)
            }
            Form::Cast(CastOp::IntToPtr | CastOp::ZExt, from)
                if types.bits_of(from.ty) < width && from.int().is_some() =>
            {
                self.write(bit, *from, types)
            }
            Form::Address(reference, offset) => {
                let space = literal.ty.space().unwrap_or(reference.space);
                let symbol = reference.name[..].into();
                self.initializer.relocations.push(Relocation {
                    position: bit / 8,
                    space,
                    symbol,
                    offset,
                });
                self.references.push(reference);
                Ok(())
            }
            Form::Binary(op @ (BinOp::Add | BinOp::Sub), operands)
                if let Some(step) = operands[1].int() =>
            {
                let ([base, _], before) = (*operands, self.initializer.relocations.len());
                self.write(bit, base, types)?;
                let relocation =
                    self.initializer.relocations.get_mut(before).ok_or(NOT_A_NUMBER)?;
                let step =
                    if op == BinOp::Add { step.signed() } else { step.signed().wrapping_neg() };
                relocation.offset = relocation.offset.wrapping_add(step as i64);
                Ok(())
            }
            _ => Err(NOT_A_NUMBER.into()),
        }
    }

    /// Memory starts as zeros, and each bit is written once.
    fn write_bytes(&mut self, bit: u64, bytes: &[u8]) -> Written {
        let memory = &mut self.initializer.bytes;
        for (at, &byte) in (bit / 8..).zip(bytes) {
            let shifted = (u16::from(byte) << (bit % 8)).to_le_bytes();
            for (at, part) in (at..).zip(shifted).filter(|&(_, part)| part != 0) {
                if at >= LONGEST_INITIALIZER {
                    return Err("this initialiser is longer than the limit of 1 GiB".into());
                }
                if at as usize >= memory.len() {
                    memory.resize(at as usize + 1, 0);
                }
                memory[at as usize] |= part;
            }
        }
        Ok(())
    }
}

const NOT_A_NUMBER: &str =
    "PTX can initialise memory only with numbers, and with addresses plus an offset";
