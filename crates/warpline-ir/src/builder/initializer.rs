//! Lays a variable's initialiser out as the bytes of its memory.

use super::{GlobalRef, Literal, LiteralKind};
use crate::limits::SizeBudget;
use crate::unread::Notes;
use crate::{
    AttributeIndex, BinOp, CastOp, ConstKind, Initializer, Relocation, Type, Types, UnreadKind,
};

pub(crate) struct InitializerWriter<'a, 'r> {
    pub(crate) initializer: Initializer,
    /// The globals that are mentioned, to be checked once all are known.
    pub(crate) references: &'r mut Vec<GlobalRef<'a>>,
    pub(crate) budget: &'r mut SizeBudget,
    pub(crate) notes: &'r mut Notes,
}

type WriteResult = Result<(), String>;

impl<'a> InitializerWriter<'a, '_> {
    /// Positions are in bits, because the lanes of a vector are packed. They only ever rise.
    pub(crate) fn write(&mut self, bit: u64, literal: &Literal<'a>, types: &Types) -> WriteResult {
        let width = types.bits_of(literal.ty);
        let mut write_lane = |(index, lane): (u64, &Literal<'a>)| {
            self.budget.spend(1)?;
            self.write(bit + index * u64::from(types.bits_of(lane.ty)), lane, types)
        };
        match &literal.kind {
            LiteralKind::Members(lanes) => (0..).zip(lanes).try_for_each(write_lane),
            LiteralKind::Splat(lane) => {
                (0..types.member_count(literal.ty)).try_for_each(|index| write_lane((index, lane)))
            }
            LiteralKind::Plain(ConstKind::Bits(bits)) => {
                self.write_bytes(bit, &bits.to_le_bytes()[..width.div_ceil(8) as usize])
            }
            LiteralKind::Plain(ConstKind::Wide(words)) => {
                (0..).zip(words).try_for_each(|(index, word)| {
                    self.write_bytes(bit + 64 * index, &word.to_le_bytes())
                })
            }
            LiteralKind::Plain(kind) => {
                self.leave_zero(bit, literal.ty, kind, types);
                Ok(())
            }
            LiteralKind::Cast(CastOp::IntToPtr | CastOp::PtrToInt | CastOp::Bitcast, from)
                if types.bits_of(from.ty) == width && width > 0 =>
            {
                self.write(bit, from, types)
            }
            LiteralKind::Cast(
                CastOp::IntToPtr | CastOp::PtrToInt | CastOp::ZExt | CastOp::Trunc,
                from,
            ) if literal.ty.lane_count().is_none() => {
                if types.bits_of(from.ty) < width {
                    return self.write(bit, from, types);
                }
                if !width.is_multiple_of(8) {
                    return Err(
                        "PTX can initialise memory only with whole bytes of an address".into()
                    );
                }
                let relocation = self.write_address(bit, from, types)?;
                relocation.size = relocation.size.min((width / 8).into());
                Ok(())
            }
            &LiteralKind::Address(ref reference, offset) => {
                let position = bit / 8;
                self.reach(position + 1)?;
                self.initializer.relocations.push(Relocation {
                    position,
                    size: (width / 8).into(),
                    space: literal.ty.space().unwrap_or(reference.space),
                    symbol: reference.name[..].into(),
                    offset,
                });
                self.budget.spend(reference.name.len())?;
                self.references.push(reference.clone());
                Ok(())
            }
            LiteralKind::Binary(op @ (BinOp::Add | BinOp::Sub), operands)
                if let [base, step] = &**operands
                    && let Some(step) = step.int().filter(|_| base.ty == literal.ty) =>
            {
                let relocation = self.write_address(bit, base, types)?;
                // In a wider integer, the sum could carry past the address.
                if relocation.size * 8 != width.into() {
                    return Err(NOT_A_NUMBER.into());
                }
                let step =
                    if *op == BinOp::Add { step.signed() } else { step.signed().wrapping_neg() };
                relocation.offset = relocation.offset.wrapping_add(step as i64);
                Ok(())
            }
            _ => Err(NOT_A_NUMBER.into()),
        }
    }

    /// `undef` and `poison` become zeros too.
    pub(crate) fn leave_zero(&mut self, bit: u64, ty: Type, kind: &ConstKind, types: &Types) {
        let word = match kind {
            ConstKind::Undef if !self.initializer.is_undefined => "undef",
            ConstKind::Poison => "poison",
            _ => return,
        };
        let text = format_args!("{word} {} at bit {bit}", types.display(ty));
        self.notes.add(AttributeIndex::Whole, UnreadKind::Promise, text);
    }

    /// Writes a literal that must come to one address.
    fn write_address(
        &mut self,
        bit: u64,
        literal: &Literal<'a>,
        types: &Types,
    ) -> Result<&mut Relocation, String> {
        let relocations = self.initializer.relocations.len();
        let bytes = self.initializer.bytes.len();
        self.write(bit, literal, types)?;
        let has_numbers = self.initializer.bytes.len() > bytes;
        match &mut self.initializer.relocations[relocations..] {
            [relocation] if !has_numbers && relocation.position * 8 == bit => Ok(relocation),
            _ => Err(NOT_A_NUMBER.into()),
        }
    }

    /// Memory starts as zeros, and each bit is written once.
    pub(crate) fn write_bytes(&mut self, bit: u64, bytes: &[u8]) -> WriteResult {
        for (at, &byte) in (bit / 8..).zip(bytes) {
            let shifted = (u16::from(byte) << (bit % 8)).to_le_bytes();
            for (at, part) in (at..).zip(shifted).filter(|&(_, part)| part != 0) {
                self.reach(at + 1)?;
                let memory = &mut self.initializer.bytes;
                memory.resize(memory.len().max(at as usize + 1), 0);
                memory[at as usize] |= part;
            }
        }
        Ok(())
    }

    /// PTX spells out every byte up to the last that is not zero, so those in between count too.
    fn reach(&mut self, end: u64) -> WriteResult {
        let Initializer { bytes, relocations, .. } = &self.initializer;
        let so_far = relocations.last().map_or(0, |last| last.position).max(bytes.len() as u64);
        self.budget.spend(end.saturating_sub(so_far))
    }
}

const NOT_A_NUMBER: &str =
    "PTX can initialise memory only with numbers, and with addresses plus an offset";
