//! Reads a variable's initialiser straight into the bytes of its memory.

use super::DecodeResult;
use super::codes::constant as code;
use super::constants::{Values, mismatch, numbers};
use crate::builder::InitializerWriter;
use crate::limits::SizeBudget;
use crate::unread::Notes;
use crate::{ConstKind, Hashed, Initializer, Type, Types};

pub(super) fn read(
    values: Values<'_>,
    id: u64,
    ty: Type,
    budget: &mut SizeBudget,
    notes: &mut Notes,
) -> DecodeResult<Hashed<Initializer>> {
    let kind = values.record(id).map(|(_, record)| record.code);
    let is_undefined = matches!(kind, Some(code::UNDEF | code::POISON));
    let initializer = Initializer { is_undefined, ..Initializer::default() };
    // A number is the proof that its global exists, so the references need no check.
    let writer = InitializerWriter { initializer, references: &mut Vec::new(), budget, notes };
    let mut reader = InitializerReader { values, writer, types: values.table.types.clone() };
    reader.fill(0, id, ty)?;
    Ok(Hashed::new(reader.writer.initializer))
}

struct InitializerReader<'a, 'r> {
    values: Values<'a>,
    writer: InitializerWriter<'a, 'r>,
    types: Types,
}

impl InitializerReader<'_, '_> {
    /// The recursion follows `ty`, whose nesting is limited.
    fn fill(&mut self, at: u64, id: u64, ty: Type) -> DecodeResult<()> {
        let Some((stated, record)) = self.values.record(id).filter(|_| ty.lane().is_none()) else {
            return self.leaf(at, id, ty);
        };
        if stated? != ty || !ty.is_sized() {
            return Err(mismatch(&self.types, ty));
        }
        self.writer.budget.spend(record.rest.len())?;
        match record.code {
            code::ZERO => Ok(()),
            code::UNDEF | code::POISON => {
                let kind =
                    if record.code == code::UNDEF { ConstKind::Undef } else { ConstKind::Poison };
                self.writer.leave_zero(8 * at, ty, &kind, &self.types);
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
                let step = self.types.size_of(element);
                let len = self.types.store_size(element);
                (0..).zip(numbers).try_for_each(|(index, number)| {
                    let bytes = &number.to_le_bytes()[..len as usize];
                    self.writer.write_bytes(8 * (at + index * step), bytes)
                })
            }
            _ => self.leaf(at, id, ty),
        }
    }

    fn leaf(&mut self, at: u64, id: u64, ty: Type) -> DecodeResult<()> {
        let literal = self.values.literal(id, &mut self.types)?;
        if literal.ty != ty {
            return Err(mismatch(&self.types, ty));
        }
        self.writer.budget.spend(self.types.store_size(ty) as usize)?;
        self.writer.write(8 * at, &literal, &self.types)
    }
}
