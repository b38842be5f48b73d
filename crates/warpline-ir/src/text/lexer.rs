//! Tokens. The lexer never fails: what it cannot read is a token that no parser accepts.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

use crate::Span;
use crate::name::is_name_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a type such as `i32`, or a number that starts with a letter.
    Word,
    /// Anything that starts with a digit or a sign.
    Number,
    String,
    /// `c"..."`
    Bytes,
    /// A word, number or string, and the colon after it.
    Label,
    Local,
    Global,
    Comdat,
    /// `!name` or `!12`; a bare `!` is punctuation.
    Metadata,
    /// `#12`, or a debug record such as `#dbg_value`.
    Hash,
    Ellipsis,
    Punct(u8),
    /// Only in the table of bytes: no token is of this kind.
    Space,
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Span,
}

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The kind of token that a byte nearly always starts; `Invalid` if there is no telling.
static USUAL_KINDS: [Kind; 256] = {
    let mut kinds = [Kind::Invalid; 256];
    let mut byte = 0u8;
    while byte < 128 {
        kinds[byte as usize] = match byte {
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|'
            | b'^' => Kind::Punct(byte),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => Kind::Word,
            b'0'..=b'9' | b'-' | b'+' => Kind::Number,
            b' ' | b'\n' | b'\t' | b'\r' => Kind::Space,
            b'%' => Kind::Local,
            b'@' => Kind::Global,
            b'!' => Kind::Metadata,
            b'#' => Kind::Hash,
            _ => Kind::Invalid,
        };
        byte += 1;
    }
    kinds
};

/// The first token at or after `at`.
#[inline(always)]
pub(super) fn token_at(text: &[u8], at: usize) -> Token {
    usual_token_at(text, at).unwrap_or_else(|| any_token_at(text, at))
}

/// The token if it is punctuation, or a short word, number or name. This calls nothing, and so has
/// no registers to save.
#[inline(always)]
pub(super) fn usual_token_at(text: &[u8], mut at: usize) -> Option<Token> {
    let kind = loop {
        match USUAL_KINDS[usize::from(*text.get(at)?)] {
            Kind::Space => at += 1,
            kind @ Kind::Punct(_) => return Some(Token::new(kind, at, at + 1)),
            Kind::Invalid => return None,
            kind => break kind,
        }
    };
    let rest = text[at + 1..].first_chunk()?;
    let len = name_bytes_in(rest);
    let is_whole = !matches!(rest.get(len)?, b':' | b'"' | b'+');
    let is_named = len > 0 || matches!(kind, Kind::Word | Kind::Number);
    (is_whole && is_named).then(|| Token::new(kind, at, at + 1 + len))
}

#[inline(never)]
pub(super) fn any_token_at(text: &[u8], mut at: usize) -> Token {
    let (kind, end) = loop {
        let Some(&first) = text.get(at) else { break (Kind::End, at) };
        break match USUAL_KINDS[usize::from(first)] {
            kind @ Kind::Punct(_) => (kind, at + 1),
            Kind::Number => number(text, at),
            Kind::Word => match end_of_name(text, at + 1) {
                end if text.get(end) == Some(&b':') => (Kind::Label, end + 1),
                _ if text[at..].starts_with(b"c\"") => string(text, at + 1, Kind::Bytes),
                end => (Kind::Word, end),
            },
            Kind::Metadata => match end_of_name(text, at + 1) {
                end if end > at + 1 => (Kind::Metadata, end),
                end => (Kind::Punct(b'!'), end),
            },
            Kind::Space => {
                at += 1;
                continue;
            }
            Kind::Invalid => match end_of_comment(text, at) {
                Some(end) => {
                    at = end;
                    continue;
                }
                None => rare_token(text, at),
            },
            sigil => sigil_name(text, at, sigil),
        };
    };
    Token::new(kind, at, end)
}

/// All tokens from `at` on, without the final one that marks the end.
pub(super) fn tokens(text: &[u8], mut at: usize) -> impl Iterator<Item = Token> {
    std::iter::from_fn(move || {
        let token = token_at(text, at);
        at = token.span.end as usize;
        (token.kind != Kind::End).then_some(token)
    })
}

/// Where the comment that starts at `at` ends, if one does. A byte-order mark counts as one.
pub(super) fn end_of_comment(text: &[u8], at: usize) -> Option<usize> {
    match &text[at..] {
        [b';', rest @ ..] => {
            Some(memchr2(b'\n', b'\r', rest).map_or(text.len(), |len| at + 1 + len))
        }
        [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|len| at + len + 4),
        rest => rest.starts_with(BYTE_ORDER_MARK).then_some(at + BYTE_ORDER_MARK.len()),
    }
}

/// Past the quote that closes the one at `at`. A quote inside a string is always `\22`.
pub(super) fn end_of_string(text: &[u8], at: usize) -> Option<usize> {
    memchr(b'"', &text[at + 1..]).map(|len| at + len + 2)
}

/// How many bytes at the start of `chunk` can be part of a name.
#[inline(always)]
fn name_bytes_in(chunk: &[u8; 16]) -> usize {
    // Without a branch, so that it becomes a few vector instructions.
    let mut mask = *chunk;
    for flag in &mut mask {
        let byte = *flag;
        let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
        let is_digit = byte.wrapping_sub(b'0') < 10;
        let is_sign = (byte == b'-') | (byte == b'.') | (byte == b'_') | (byte == b'$');
        *flag = u8::from(is_letter | is_digit | is_sign).wrapping_neg();
    }
    u128::from_le_bytes(mask).trailing_ones() as usize / 8
}

#[inline]
pub(super) fn end_of_name(text: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = text[at..].first_chunk() {
        match name_bytes_in(chunk) {
            16 => at += 16,
            len => return at + len,
        }
    }
    at + text[at..].iter().take_while(|&&byte| is_name_byte(byte)).count()
}

fn sigil_name(text: &[u8], at: usize, kind: Kind) -> (Kind, usize) {
    match end_of_name(text, at + 1) {
        end if end > at + 1 => (kind, end),
        end if text.get(end) == Some(&b'"') => string(text, end, kind),
        end => (Kind::Invalid, end),
    }
}

fn string(text: &[u8], quote: usize, kind: Kind) -> (Kind, usize) {
    end_of_string(text, quote).map_or((Kind::Invalid, quote + 1), |end| (kind, end))
}

fn number(text: &[u8], at: usize) -> (Kind, usize) {
    let end = end_of_name(text, at + 1);
    match text.get(end) {
        Some(b':') => (Kind::Label, end + 1),
        Some(b'+') if matches!(text[end - 1], b'e' | b'E' | b'p' | b'P') => {
            (Kind::Number, end_of_name(text, end + 1))
        }
        _ => (Kind::Number, end),
    }
}

fn rare_token(text: &[u8], at: usize) -> (Kind, usize) {
    let (kind, end) = match text[at] {
        // No other can be closed either, so none is searched for again.
        b'/' if text[at..].starts_with(b"/*") => return (Kind::Invalid, text.len()),
        b'$' => sigil_name(text, at, Kind::Comdat),
        b'"' => string(text, at, Kind::String),
        b'.' if text[at..].starts_with(b"...") => return (Kind::Ellipsis, at + 3),
        b'.' => (Kind::Word, end_of_name(text, at)),
        // A whole character, so that a message can show it.
        0xc0.. => {
            let rest = text[at + 1..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80);
            return (Kind::Invalid, at + 1 + rest.count());
        }
        _ => return (Kind::Invalid, at + 1),
    };
    if text.get(end) == Some(&b':') { (Kind::Label, end + 1) } else { (kind, end) }
}

impl Token {
    #[inline(always)]
    fn new(kind: Kind, start: usize, end: usize) -> Token {
        Token { kind, span: Span { start: start as u32, end: end as u32 } }
    }

    /// A name or a string as it is written, without sigil or colon but with any quotes.
    #[inline(always)]
    pub(super) fn spelling(self, text: &[u8]) -> &[u8] {
        let written = &text[self.span.range()];
        match self.kind {
            Kind::Label => &written[..written.len() - 1],
            Kind::Local
            | Kind::Global
            | Kind::Comdat
            | Kind::Metadata
            | Kind::Hash
            | Kind::Bytes => &written[1..],
            _ => written,
        }
    }

    /// The bytes that a name or a string stands for.
    #[inline]
    pub(super) fn contents(self, text: &[u8]) -> Cow<'_, [u8]> {
        match self.spelling(text) {
            [b'"', quoted @ .., b'"'] => unescape(quoted),
            bare => bare.into(),
        }
    }

    /// The number of `%7`, `7:`, `!7` or `#7`.
    #[inline(always)]
    pub(super) fn number(self, text: &[u8]) -> Option<u32> {
        let digits = self.spelling(text);
        let end = self.span.end as usize - usize::from(self.kind == Kind::Label);
        match text[..end].last_chunk() {
            Some(&chunk) if (1..=8).contains(&digits.len()) => last_digits(chunk, digits.len()),
            _ => digits.iter().try_fold(0u32, |number, &byte| {
                number.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?)
            }),
        }
    }
}

/// The number that the last `count` bytes spell. All are converted at once, since the processor
/// would not foresee the end of a loop over them.
#[inline(always)]
fn last_digits(chunk: [u8; 8], count: usize) -> Option<u32> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits =
        (u64::from_le_bytes(chunk) ^ (EACH * u64::from(b'0'))) & u64::MAX << (64 - 8 * count);
    if (digits | digits.wrapping_add(EACH * (0x7f - 9))) & (EACH * 0x80) != 0 {
        return None;
    }
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
}

fn unescape(mut quoted: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', quoted).is_none() {
        return quoted.into();
    }
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    let mut bytes = Vec::with_capacity(quoted.len());
    loop {
        let (byte, rest) = match quoted {
            [] => return bytes.into(),
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..]
                if let (Some(high), Some(low)) = (hex(high), hex(low)) =>
            {
                ((high * 16 + low) as u8, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        quoted = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usual_token_is_lexed_as_any_other() {
        let long = "x".repeat(70);
        let line =
            format!("%a.1 = b: c\"d\" @\"e f\" 1.5e+3 -2 !g !{{}} ! #0 $h ... ; i\n% %{long}\r\n");
        let text = line.repeat(2).into_bytes();
        for at in 0..text.len() {
            let [usual, any] = [token_at, any_token_at].map(|lex| lex(&text, at));
            assert_eq!((usual.kind, usual.span), (any.kind, any.span));
        }
    }

    #[test]
    fn a_chunk_has_the_same_name_bytes() {
        for byte in 0..=u8::MAX {
            assert_eq!(name_bytes_in(&[byte; 16]), if is_name_byte(byte) { 16 } else { 0 });
        }
    }

    #[test]
    fn a_number_is_its_digits_wherever_it_stands() {
        let names = ["0", "7", "90", "4096", "12345678", "99999999", "123456789", "4294967295"];
        let others =
            ["4294967296", "a", "1a", "a1", "1.5", "-1", "12$45678", "\"1\"", "\"\u{b9}\""];
        for name in names.into_iter().chain(others) {
            for text in [format!("%{name}"), format!("99999999 %{name} "), format!("99999 {name}:")]
            {
                let token = tokens(text.as_bytes(), 0).last().unwrap();
                assert_eq!(token.number(text.as_bytes()), name.parse().ok(), "{text}");
            }
        }
    }
}
