//! A cursor over tokens, with the state that every part of the grammar needs.

use std::borrow::Cow;

use super::lexer::{Kind, Token, any_token_at, token_at, tokens, usual_token_at};
use super::named_types::NamedTypes;
use super::{ParseError, Result};
use crate::limits::{self, MAX_NESTING};
use crate::unread::Notes;
use crate::{AddrSpace, Align, AttributeIndex, Span, Types};

pub(super) struct Parser<'a> {
    pub(super) text: &'a [u8],
    /// The next token, which is yet to be consumed.
    pub(super) token: Token,
    /// The last token that was consumed.
    pub(super) previous: Span,
    pub(super) named_types: NamedTypes<'a>,
    /// On the attributes of the global or the call being read.
    pub(super) notes: Notes,
    depth: u16,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a [u8], named_types: NamedTypes<'a>) -> Parser<'a> {
        Parser {
            text,
            token: token_at(text, 0),
            previous: Span::default(),
            named_types,
            notes: Notes::default(),
            depth: 0,
        }
    }

    #[inline]
    pub(super) fn bump(&mut self) -> Token {
        let token = self.token;
        self.advance();
        token
    }

    #[inline(never)]
    fn advance(&mut self) {
        self.previous = self.token.span;
        match usual_token_at(self.text, self.previous.end as usize) {
            Some(token) => self.token = token,
            None => self.advance_to_any(),
        }
    }

    /// Apart, so that a usual token goes straight from registers to its place.
    #[inline(never)]
    fn advance_to_any(&mut self) {
        self.token = any_token_at(self.text, self.previous.end as usize);
    }

    /// The token after the next.
    pub(super) fn peek(&self) -> Token {
        token_at(self.text, self.token.span.end as usize)
    }

    /// The next token's text if it is a word, and otherwise nothing.
    #[inline]
    pub(super) fn word(&self) -> &'a [u8] {
        if self.token.kind == Kind::Word { &self.text[self.token.span.range()] } else { &[] }
    }

    #[inline]
    pub(super) fn at(&self, punct: u8) -> bool {
        self.token.kind == Kind::Punct(punct)
    }

    #[inline]
    pub(super) fn eat(&mut self, punct: u8) -> bool {
        self.eat_kind(Kind::Punct(punct)).is_some()
    }

    #[inline]
    pub(super) fn eat_kind(&mut self, kind: Kind) -> Option<Token> {
        (self.token.kind == kind).then(|| self.bump())
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.eat_keyword(|found| (found == word.as_bytes()).then_some(())).is_some()
    }

    /// Consumes the next word if `lookup` knows it.
    #[inline(always)]
    pub(super) fn eat_keyword<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let found = if self.token.kind == Kind::Word { lookup(self.word()) } else { None };
        found.inspect(|_| _ = self.bump())
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, punct: u8) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { Err(self.expected_text(char::from(punct))) }
    }

    #[inline(always)]
    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_text(word)) }
    }

    #[inline]
    pub(super) fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token> {
        self.eat_kind(kind).ok_or_else(|| self.expected(what))
    }

    #[inline]
    pub(super) fn keyword<T>(
        &mut self,
        lookup: impl FnOnce(&[u8]) -> Option<T>,
        what: &str,
    ) -> Result<T> {
        self.eat_keyword(lookup).ok_or_else(|| self.expected(what))
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        Ok(self.expect_kind(Kind::String, "a string")?.contents(self.text))
    }

    pub(super) fn utf8_string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.string()?).into_owned())
    }

    #[inline]
    pub(super) fn unsigned<T: TryFrom<u128>>(&mut self, what: &str) -> Result<T> {
        let digits = &self.text[self.token.span.range()];
        let number = super::numbers::decimal(digits).and_then(|number| number.try_into().ok());
        number.inspect(|_| _ = self.bump()).ok_or_else(|| self.expected(what))
    }

    pub(super) fn alignment(&mut self) -> Result<Align> {
        let bytes = self.unsigned("an alignment")?;
        Align::new(bytes).ok_or_else(|| {
            ParseError::new(self.previous, "an alignment is a power of two, at most 2^32")
        })
    }

    /// `addrspace(N)`, if it comes next.
    #[inline(always)]
    pub(super) fn address_space(&mut self) -> Result<Option<AddrSpace>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.space_number().map(Some)
    }

    #[inline(never)]
    fn space_number(&mut self) -> Result<AddrSpace> {
        // Some modules have this on nearly every line.
        let start = self.token.span.start as usize;
        if let [b'(', digit @ b'0'..=b'9', b')', ..] = self.text[start..] {
            self.token.span = Span { start: start as u32 + 2, end: start as u32 + 3 };
            self.advance();
            return Ok(AddrSpace((digit - b'0').into()));
        }
        self.parenthesised(|p| p.unsigned::<u8>("an address space below 256")).map(AddrSpace::from)
    }

    pub(super) fn parenthesised<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect(b'(')?;
        let inside = read(self)?;
        self.expect(b')')?;
        Ok(inside)
    }

    /// Reads items separated by commas, and the bracket that closes them.
    pub(super) fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    /// Skips a bracketed group, if one comes next.
    pub(super) fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        let mut depth = u32::from(self.eat(open));
        while depth > 0 {
            match self.token.kind {
                Kind::Punct(punct) if punct == open => depth += 1,
                Kind::Punct(punct) if punct == close => depth -= 1,
                Kind::End | Kind::Invalid => return self.expect(close),
                _ => {}
            }
            self.bump();
        }
        Ok(())
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(limits::too_deep()));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// An error at the next token.
    pub(super) fn error(&self, message: impl Into<String>) -> Box<ParseError> {
        ParseError::new(self.token.span, message)
    }

    /// Turns a message into an error at all that was consumed since `start`.
    pub(super) fn error_since(
        &self,
        start: Span,
    ) -> impl FnOnce(String) -> Box<ParseError> + use<> {
        let span = start.to(self.previous);
        move |message| ParseError::new(span, message)
    }

    #[cold]
    fn expected_text(&self, text: impl std::fmt::Display) -> Box<ParseError> {
        self.expected(&format!("`{text}`"))
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Box<ParseError> {
        let found = match self.token.kind {
            Kind::End => {
                return ParseError::new(
                    self.previous,
                    format!("expected {what}, found the end of the file"),
                );
            }
            Kind::Invalid if self.text[self.token.span.range()].starts_with(b"/*") => {
                "a comment that is never closed".to_owned()
            }
            Kind::Invalid if self.text[self.token.span.range()].ends_with(b"\"") => {
                "a string that is never closed".to_owned()
            }
            // It may be invisible, or look like one that is allowed.
            Kind::Invalid
                if let Ok(stray) = str::from_utf8(&self.text[self.token.span.range()])
                    && let Some(stray @ '\u{80}'..) = stray.chars().next() =>
            {
                format!("`{}` (U+{:04X})", self.written(self.token.span), u32::from(stray))
            }
            _ => format!("`{}`", self.written(self.token.span)),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    /// All that was consumed since `start`, spaced as LLVM writes it.
    pub(super) fn spelling_since(&self, start: Span) -> String {
        let mut spelling = String::new();
        for token in tokens(&self.text[..self.previous.end as usize], start.start as usize) {
            let is_attached = matches!(token.kind, Kind::Punct(b'(' | b')' | b',' | b'='))
                || spelling.is_empty()
                || spelling.ends_with(['(', '=']);
            if !is_attached {
                spelling.push(' ');
            }
            spelling += &String::from_utf8_lossy(&self.text[token.span.range()]);
        }
        spelling
    }

    /// Takes a note on the attribute that was consumed since `start`.
    #[inline]
    pub(super) fn note_attribute(&mut self, index: AttributeIndex, start: Span) {
        if self.notes.is_enabled() {
            self.notes.attribute(index, &self.spelling_since(start));
        }
    }

    /// A piece of the text, fit for a message.
    pub(super) fn written(&self, span: Span) -> String {
        const MAX_CHARS: usize = 200;
        let text = String::from_utf8_lossy(&self.text[span.range()]);
        let shown = text.chars().take(MAX_CHARS);
        shown
            .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
            .collect()
    }

    pub(super) fn mismatch(
        &self,
        types: &Types,
        span: Span,
        expected: crate::Type,
    ) -> Box<ParseError> {
        let written = self.written(span);
        let expected = types.display(expected);
        ParseError::new(span, format!("`{written}` is not a value of type `{expected}`"))
    }
}
