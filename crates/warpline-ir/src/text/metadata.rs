//! The grammar of metadata.

use super::Result;
use super::lexer::Kind;
use super::parser::Parser;
use crate::Types;
use crate::builder::LiteralKind;
use crate::metadata::Metadata;

impl Parser<'_> {
    #[inline]
    pub(super) fn metadata(&mut self, types: &mut Types) -> Result<Metadata> {
        if self.token.kind == Kind::Metadata
            && let Some(number) = self.token.number(self.text)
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
        if let Some(kind) = self.eat_kind(Kind::Metadata) {
            if !self.at(b'(') {
                return Err(self.expected("`(`"));
            }
            return self.debug_node(kind.spelling(self.text));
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
        Ok(match (literal.int(), literal.kind) {
            (Some(int), _) => Metadata::Int(int),
            (_, LiteralKind::Address(reference, 0)) => Metadata::Global(reference.name[..].into()),
            _ => Metadata::Other,
        })
    }

    /// The fields of a node such as `!DILocation(...)`. Only what leads to a line is kept.
    fn debug_node(&mut self, kind: &[u8]) -> Result<Metadata> {
        let is_scope = matches!(kind, b"DISubprogram" | b"DILexicalBlock" | b"DILexicalBlockFile");
        if !is_scope && !matches!(kind, b"DILocation" | b"DIFile") {
            return self.skip_group(b'(', b')').map(|()| Metadata::Other);
        }
        let mut line = 0;
        let mut column = 0;
        let mut scope = None;
        let mut file = None;
        let mut inlined_at = None;
        let (mut directory, mut name) = Default::default();
        let mut symbol = None;
        self.expect(b'(')?;
        self.list(b')', |p| {
            let field = p.expect_kind(Kind::Label, "a field")?.spelling(p.text);
            let node = p.token.number(p.text).filter(|_| p.token.kind == Kind::Metadata);
            match field {
                b"line" => line = p.unsigned("a line")?,
                b"column" => column = p.unsigned("a column")?,
                b"scope" => scope = node,
                b"inlinedAt" => inlined_at = node,
                b"file" => file = node,
                b"directory" => directory = p.string()?,
                b"filename" | b"name" => name = p.string()?,
                b"linkageName" => symbol = Some(p.string()?),
                _ => {}
            }
            p.skip_field()
        })?;
        Ok(match (kind, scope, file) {
            (b"DILocation", Some(scope), _) => {
                Metadata::Location { line, column, scope, inlined_at }
            }
            (b"DIFile", ..) => Metadata::file(&directory, &name),
            (b"DISubprogram", _, Some(file)) => {
                Metadata::Subprogram { file, line, name: symbol.unwrap_or(name)[..].into() }
            }
            (_, parent, Some(file)) if is_scope => Metadata::Block { file, parent },
            _ => Metadata::Other,
        })
    }

    fn skip_field(&mut self) -> Result<()> {
        loop {
            match self.token.kind {
                Kind::Punct(b',' | b')') | Kind::End | Kind::Invalid => return Ok(()),
                Kind::Punct(b'(') => self.skip_group(b'(', b')')?,
                Kind::Punct(b'{') => self.skip_group(b'{', b'}')?,
                _ => _ = self.bump(),
            }
        }
    }

    /// Skips `!name !node` pairs, as a function's header has them.
    pub(super) fn skip_attachments(&mut self, types: &mut Types) -> Result<()> {
        while self.token.kind == Kind::Metadata && self.peek().kind != Kind::Punct(b'=') {
            let name = self.bump();
            self.notes.global_attachment(name.spelling(self.text));
            self.metadata(types)?;
        }
        Ok(())
    }
}
