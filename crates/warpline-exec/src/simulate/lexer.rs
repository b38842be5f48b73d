//! PTX's tokens. An opcode with all its modifiers is one word.

use warpline_ir::Span;

use super::span_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token<'a> {
    /// Empty at the end, and for bytes that are not text.
    pub(super) text: &'a str,
    pub(super) span: Span,
    pub(super) starts_line: bool,
}

/// The last token is empty.
pub(super) fn tokens(text: &[u8]) -> Vec<Token<'_>> {
    let mut at = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let mut tokens = Vec::new();
    let mut starts_line = true;
    while at < text.len() {
        let rest = &text[at..];
        let through = |end: &[u8], from: usize| {
            let found = rest[from..].windows(end.len()).position(|window| window == end);
            found.map_or(rest.len(), |position| from + position + end.len())
        };
        let (len, is_token) = match rest {
            [b'/', b'/', ..] => (through(b"\n", 2), false),
            [b'/', b'*', ..] => (through(b"*/", 2), false),
            [blank, ..] if blank.is_ascii_whitespace() => (1, false),
            [b'"', ..] => (through(b"\"", 1), true),
            [0x80..=0xff, ..] => (rest.iter().take_while(|byte| !byte.is_ascii()).count(), true),
            _ => (word_length(rest).max(1), true),
        };
        if is_token {
            let text = str::from_utf8(&rest[..len]).unwrap_or("\u{fffd}");
            tokens.push(Token { text, span: span_of(at..at + len), starts_line });
        }
        starts_line = !is_token && (starts_line || rest[..len].contains(&b'\n'));
        at += len;
    }
    tokens.push(Token { text: "", span: span_of(at..at), starts_line: true });
    tokens
}

fn word_length(text: &[u8]) -> usize {
    let is_decimal = text[0].is_ascii_digit() && !text.get(1).is_some_and(u8::is_ascii_alphabetic);
    let mut len = 0;
    loop {
        len += match text[len..] {
            // Directives may follow each other with no space between them.
            [b'.', ..] if len > 0 && text[0] == b'.' => return len,
            [b'e' | b'E', b'+' | b'-', ..] if is_decimal => 2,
            [b':', b':', ..] if len > 0 => 2,
            [b'%', ..] if len == 0 => 1,
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'.', ..] => 1,
            _ => return len,
        };
    }
}
