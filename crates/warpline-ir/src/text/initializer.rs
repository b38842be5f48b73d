//! Reads a variable's initialiser straight into the bytes of its memory.

use super::Result;
use super::lexer::Kind;
use super::parser::Parser;
use crate::builder::{GlobalRef, InitializerWriter};
use crate::limits::SizeBudget;
use crate::{Hashed, Initializer, Type, Types};

impl<'a> Parser<'a> {
    /// Adds the globals that the initialiser mentions to `references`, to be checked later.
    pub(super) fn initializer(
        &mut self,
        ty: Type,
        types: &mut Types,
        references: &mut Vec<GlobalRef<'a>>,
        budget: &mut SizeBudget,
    ) -> Result<Hashed<Initializer>> {
        let is_undefined = matches!(self.word(), b"undef" | b"poison");
        let mut notes = std::mem::take(&mut self.notes);
        let mut writer = InitializerWriter {
            initializer: Initializer { is_undefined, ..Initializer::default() },
            references,
            budget,
            notes: &mut notes,
        };
        self.fill(&mut writer, 0, ty, types)?;
        let initializer = writer.initializer;
        self.notes = notes;
        Ok(Hashed::new(initializer))
    }

    fn fill(
        &mut self,
        writer: &mut InitializerWriter<'a, '_>,
        at: u64,
        ty: Type,
        types: &mut Types,
    ) -> Result<()> {
        let start = self.token.span;
        match ty {
            Type::Aggregate(_) if self.at_members() => {
                return self.members(ty, types, |p, types, index, member| {
                    let offset = types.member(ty, index).map_or(0, |field| field.offset);
                    p.fill(writer, at + offset, member, types)
                });
            }
            _ if self.token.kind == Kind::Bytes => {
                let bytes = self.byte_string(ty, types)?;
                writer.write_bytes(8 * at, &bytes)
            }
            _ => {
                let literal = self.literal(ty, types)?;
                writer.write(8 * at, &literal, types)
            }
        }
        .map_err(self.error_since(start))
    }
}
