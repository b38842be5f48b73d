//! The grammar of a function's header, which both the outline and the function's own text have.

use super::Result;
use super::lexer::{Kind, Token};
use super::parser::Parser;
use crate::attribute::AttributeList;
use crate::{Attributes, Header, Linkage, Signature, Type, Types};

/// A function's header as it is written.
pub(super) struct ParsedHeader {
    pub(super) header: Header,
    pub(super) name: Token,
    /// Each parameter's name, or else its last token.
    pub(super) params: Vec<Token>,
    pub(super) attributes: AttributeList,
}

impl Parser<'_> {
    /// From `define` or `declare` up to the body.
    pub(super) fn header(&mut self, types: &mut Types) -> Result<ParsedHeader> {
        let is_defined = self.word() == b"define";
        self.bump();
        self.skip_attachments(types)?;
        let mut linkage = Linkage::External;
        let mut is_kernel = false;
        let mut result = self.result_attributes(types, |p| {
            is_kernel |= p.word() == b"ptx_kernel"
                || p.word() == b"cc" && p.peek().spelling(p.text) == b"71";
            p.eat_keyword(Linkage::from_keyword).map(|found| linkage = found).is_some()
        })?;
        result.ty = self.ty(types)?;
        let name = self.expect_kind(Kind::Global, "the function's name")?;
        let mut signature =
            Signature { result: result.checked(), params: Vec::new(), variadic: false };
        signature.check_result().map_err(self.error_since(name.span))?;
        let mut params = Vec::new();
        self.expect(b'(')?;
        self.list(b')', |p| {
            if p.eat_kind(Kind::Ellipsis).is_some() {
                signature.variadic = true;
                return Ok(());
            }
            let start = p.token.span;
            let param = p.param(params.len(), types)?;
            if !param.ty.is_sized() && (is_defined || param.ty != Type::Metadata) {
                return Err(p.error_since(start)("a parameter needs a type with a size".into()));
            }
            signature.params.push(param);
            params.push(
                p.eat_kind(Kind::Local).unwrap_or(Token { kind: Kind::Word, span: p.previous }),
            );
            Ok(())
        })?;
        let attributes = self.function_attributes(starts_entity)?;
        self.skip_attachments(types)?;
        if is_defined {
            self.notes.forget_kept(&signature);
        }
        let header = Header {
            name: name.contents(self.text)[..].into(),
            linkage,
            is_defined,
            is_kernel,
            signature,
            attributes: Attributes::default(),
        };
        Ok(ParsedHeader { header, name, params, attributes })
    }
}

pub(super) fn starts_entity(word: &[u8]) -> bool {
    matches!(
        word,
        b"define"
            | b"declare"
            | b"attributes"
            | b"target"
            | b"module"
            | b"source_filename"
            | b"uselistorder"
    )
}
