//! Enough of C++'s lexer to tell comments, literals and directives apart.

use std::ops::Range;

use memchr::memmem;

pub(super) struct Lexer<'a> {
    pub(super) source: &'a [u8],
    pub(super) at: usize,
}

impl Lexer<'_> {
    /// The next directive, if only blanks and comments come before it.
    pub(super) fn directive(&mut self) -> Option<Range<usize>> {
        while self.peek()? != b'#' {
            if self.peek()?.is_ascii_whitespace() {
                self.at += 1;
            } else if !self.skip_comment()? {
                return None;
            }
        }
        let start = self.at;
        while self.is_within_line() {
            if self.skip_comment()? {
                continue;
            }
            if let Some(quote @ (b'"' | b'\'')) = self.advance() {
                self.skip_literal(quote);
            }
        }
        Some(start..self.at)
    }

    /// Says whether there was one; `None` if it never ends.
    pub(super) fn skip_comment(&mut self) -> Option<bool> {
        match self.source[self.at..] {
            [b'/', b'/', ..] => {
                while self.is_within_line() {
                    self.advance();
                }
            }
            [b'/', b'*', ..] => {
                self.at += 2;
                while self.advance()? != b'*' || self.peek()? != b'/' {}
                self.at += 1;
            }
            _ => return Some(false),
        }
        Some(true)
    }

    pub(super) fn skip_literal(&mut self, quote: u8) {
        while self.is_within_line() {
            match self.advance() {
                Some(b'\\') if self.is_within_line() => self.at += 1,
                byte if byte == Some(quote) => break,
                _ => {}
            }
        }
    }

    fn is_within_line(&mut self) -> bool {
        self.peek().is_some_and(|byte| !is_break(byte))
    }

    pub(super) fn advance(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    /// The next byte, after any backslashes that join lines.
    pub(super) fn peek(&mut self) -> Option<u8> {
        while let [b'\\', after @ ..] = &self.source[self.at..] {
            let blanks = after.iter().take_while(|it| matches!(it, b' ' | b'\t')).count();
            match after[blanks..] {
                [b'\r', b'\n', ..] => self.at += blanks + 3,
                [b'\r' | b'\n', ..] => self.at += blanks + 2,
                _ => break,
            }
        }
        self.source.get(self.at).copied()
    }
}

pub(super) fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub(super) fn has(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}
