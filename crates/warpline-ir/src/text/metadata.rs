//! The grammar of metadata.

use super::Result;
use super::lexer::Kind;
use super::parser::Parser;
use crate::Types;
use crate::builder::Form;
use crate::metadata::Metadata;

impl Parser<'_> {
    #[inline]
    pub(super) fn metadata(&mut self, types: &mut Types) -> Result<Metadata> {
        if self.token.kind == Kind::Metadata
            && let Some(number) = self.token.slot(self.text)
        {
            self.bump();
            return Ok(Metadata::Node(number));
        }
        self.nested(|p| p.inline_metadata(types))
    }

    fn inline_metadata(&mut self, types: &mut Types) -> Result<Metadata> {
        self.eat_word("distinct");
        if self.eat_word("null") {
            return Ok(Metadata::Other);
        }
        if self.eat_kind(Kind::Metadata).is_some() {
            if !self.at(b'(') {
                return Err(self.expected("`(`"));
            }
            self.skip_group(b'(', b')')?;
            return Ok(Metadata::Other);
        }
        if self.eat(b'!') {
            if self.token.kind == Kind::String {
                return Ok(Metadata::String(self.string()?[..].into()));
            }
            let mut operands = Vec::new();
            self.expect(b'{')?;
            self.list(b'}', |p| p.metadata(types).map(|operand| operands.push(operand)))?;
            return Ok(Metadata::Tuple(operands.into()));
        }
        let ty = self.ty(types)?;
        if self.eat_kind(Kind::Local).is_some() {
            return Ok(Metadata::Other);
        }
        let literal = self.literal(ty, types)?;
        Ok(match (literal.int(), literal.form) {
            (Some(int), _) => Metadata::Int(int),
            (_, Form::Address(reference, 0)) => Metadata::Global(reference.name[..].into()),
            _ => Metadata::Other,
        })
    }

    /// Skips `!name !node` pairs, as a function's header has them.
    pub(super) fn skip_attachments(&mut self, types: &mut Types) -> Result<()> {
        while self.token.kind == Kind::Metadata && self.peek().kind != Kind::Punct(b'=') {
            self.bump();
            self.metadata(types)?;
        }
        Ok(())
    }
}
