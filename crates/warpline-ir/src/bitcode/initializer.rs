//! Reads a variable's initialiser straight into the bytes of its memory.

use super::Decoded;
use super::codes::constant as code;
use super::constants::{Values, mismatch, numbers};
use crate::builder::Image;
use crate::limits::Allowance;
use crate::unread::Notes;
use crate::{ConstKind, Initializer, Type, Types};

pub(super) fn read(
    values: Values<'_>,
    id: u64,
    ty: Type,
    allowance: &mut Allowance,
    notes: &mut Notes,
) -> Decoded<Initializer> {
    let kind = values.record(id).map(|(_, record)| record.code);
    let is_undefined = matches!(kind, Some(code::UNDEF | code::POISON));
    let initializer = Initializer { is_undefined, ..Initializer::default() };
    // A number is the proof that its global exists, so the references need no check.
    let image = Image { initializer, references: &mut Vec::new(), allowance, notes };
    let mut filler = Filler { values, image, types: values.table.types.clone() };
    filler.fill(0, id, ty)?;
    Ok(filler.image.initializer)
}

struct Filler<'a, 'r> {
    values: Values<'a>,
    image: Image<'a, 'r>,
    types: Types,
}

impl Filler<'_, '_> {
    /// The recursion follows `ty`, whose nesting is limited.
    fn fill(&mut self, at: u64, id: u64, ty: Type) -> Decoded<()> {
        let Some((stated, record)) = self.values.record(id).filter(|_| ty.lane().is_none()) else {
            return self.leaf(at, id, ty);
        };
        if stated? != ty || !ty.is_sized() {
            return Err(mismatch(&self.types, ty));
        }
        self.image.allowance.spend(record.rest.len())?;
        match record.code {
            code::ZERO => Ok(()),
            code::UNDEF | code::POISON => {
                let kind =
                    if record.code == code::UNDEF { ConstKind::Undef } else { ConstKind::Poison };
                self.image.leave_zero(8 * at, ty, &kind, &self.types);
                Ok(())
            }
            code::MEMBERS if record.rest.len() as u64 == self.types.member_count(ty) => {
                (0..).zip(record.rest).try_for_each(|(index, &member)| {
                    let field = self.types.member(ty, index).expect("the members were counted");
                    self.fill(at + field.offset, member, field.ty)
                })
            }
            code::NUMBERS | code::STRING | code::C_STRING => {
                let (element, numbers) = numbers(record, ty, &self.types)?;
                let (step, len) = (self.types.size_of(element), self.types.store_size(element));
                (0..).zip(numbers).try_for_each(|(index, number)| {
                    let bytes = &number.to_le_bytes()[..len as usize];
                    self.image.write_bytes(8 * (at + index * step), bytes)
                })
            }
            _ => self.leaf(at, id, ty),
        }
    }

    fn leaf(&mut self, at: u64, id: u64, ty: Type) -> Decoded<()> {
        let literal = self.values.literal(id, &mut self.types)?;
        if literal.ty != ty {
            return Err(mismatch(&self.types, ty));
        }
        self.image.allowance.spend(self.types.store_size(ty) as usize)?;
        self.image.write(8 * at, &literal, &self.types)
    }
}
