//! Lays a variable's initialiser out as the bytes of its memory.

use super::{Form, Literal, Reference};
use crate::{BinOp, CastOp, ConstKind, Initializer, Relocation, Types};

/// PTX spells out every byte up to the last that is not zero.
const LONGEST_INITIALIZER: u64 = 1 << 30;

pub(crate) struct Image<'a, 'r> {
    pub(crate) initializer: Initializer,
    /// The globals that are mentioned, to be checked once all are known.
    pub(crate) references: &'r mut Vec<Reference<'a>>,
}

type Written = std::result::Result<(), String>;

impl<'a> Image<'a, '_> {
    /// Positions are in bits, because the lanes of a vector are packed.
    pub(crate) fn write(&mut self, bit: u64, literal: Literal<'a>, types: &Types) -> Written {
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
    pub(crate) fn write_bytes(&mut self, bit: u64, bytes: &[u8]) -> Written {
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
