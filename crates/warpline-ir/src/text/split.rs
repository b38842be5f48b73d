//! Finds a file's function definitions without parsing them. This runs over the whole file after
//! every edit, so it looks only at braces, strings and comments.

use std::sync::Arc;

use memchr::{memchr2, memchr3, memmem};
use rustc_hash::FxHashMap;

use super::lexer::{Kind, end_of_comment, end_of_string, tokens};
use super::{ParseError, Result};
use crate::name::is_name_byte;
use crate::{Name, Span, limits};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// The file with every function's body emptied to `{}`.
    pub outline: Vec<u8>,
    pub definitions: Vec<Definition>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: Name,
    /// From `define` to the closing brace.
    pub span: Span,
    pub bytes: Bytes,
    /// Where the closing brace stands in the outline.
    in_outline: u32,
}

/// Unlike `Arc<[u8]>`, it is equal to its clone without a look at the contents.
pub type Bytes = Arc<Box<[u8]>>;

/// `earlier` only saves time: a definition that is still the same is not searched or copied again.
pub fn split(text: &[u8], earlier: &[Definition]) -> Result<Split> {
    limits::check_file_size(text.len() as u64)
        .map_err(|message| ParseError::new(Span::default(), message))?;
    let mut pieces = Split::default();
    let finder = memmem::Finder::new("define");
    let earlier: FxHashMap<_, _> = earlier.iter().map(|it| (&it.name, &it.bytes)).collect();
    let mut done = 0;
    // A malformed header ends the search: it stays in the outline, whose reader says what is wrong.
    while let Some(start) = next_define(text, done, &finder)
        && let Some((name, open)) = header(text, start)
    {
        let bytes = match earlier.get(&name) {
            Some(&bytes) if open < start + bytes.len() && text[start..].starts_with(bytes) => {
                bytes.clone()
            }
            _ => {
                let close = closing_brace(text, open).ok_or_else(|| unclosed(text, open, &name))?;
                Arc::new(text[start..=close].into())
            }
        };
        let close = start + bytes.len() - 1;
        pieces.outline.extend_from_slice(&text[done..open]);
        let span = Span { start: start as u32, end: close as u32 + 1 };
        let in_outline = pieces.outline.len() as u32;
        pieces.definitions.push(Definition { name, span, bytes, in_outline });
        done = close;
    }
    pieces.outline.extend_from_slice(&text[done..]);
    Ok(pieces)
}

impl Split {
    /// For a format whose outline is read in another way.
    pub fn without_outline(file: &[u8], bodies: impl Iterator<Item = (Name, Span)>) -> Split {
        let definition = |(name, span): (_, Span)| {
            let bytes = Arc::new(file[span.range()].into());
            Definition { name, span, bytes, in_outline: u32::MAX }
        };
        Split { outline: Vec::new(), definitions: bodies.map(definition).collect() }
    }

    /// Where a part of the outline stands in the file.
    pub fn span_in_file(&self, span: Span) -> Span {
        let before = self.definitions.partition_point(|it| it.in_outline <= span.start);
        let last = self.definitions[..before].last();
        let start = span.start + last.map_or(0, |it| it.span.end - 1 - it.in_outline);
        Span { start, end: start + (span.end - span.start) }
    }
}

impl Definition {
    /// Where a part of this definition stands in the file.
    pub fn span_in_file(&self, span: Span) -> Span {
        Span { start: self.span.start + span.start, end: self.span.start + span.end }
    }
}

/// Past the string or comment that starts at `at`, or else past that one byte.
fn skip(text: &[u8], at: usize) -> usize {
    match &text[at..] {
        [b'"', ..] => end_of_string(text, at).unwrap_or(at + 1),
        [b'/', b'*', ..] => end_of_comment(text, at).unwrap_or(text.len()),
        _ => end_of_comment(text, at).unwrap_or(at + 1),
    }
}

fn next_define(text: &[u8], mut at: usize, finder: &memmem::Finder<'_>) -> Option<usize> {
    loop {
        let found = at + finder.find(&text[at..])?;
        while at < found {
            at = memchr3(b'"', b';', b'/', &text[at..found])
                .map_or(found, |len| skip(text, at + len));
        }
        if at == found {
            at += "define".len();
            let continues = |byte: &u8| is_name_byte(*byte) || b"%@!#:".contains(byte);
            let after = text.get(at).filter(|&&byte| byte != b'%');
            if !text[..found].last().is_some_and(continues) && !after.is_some_and(continues) {
                return Some(found);
            }
        }
    }
}

/// The function's name, and the position after the brace that opens its body.
fn header(text: &[u8], start: usize) -> Option<(Name, usize)> {
    let mut tokens = tokens(text, start);
    let name = tokens.find(|token| token.kind == Kind::Global)?;
    let mut depth = 0i32;
    let mut previous = Kind::Global;
    let open = tokens.find(|token| {
        let opens_body =
            token.kind == Kind::Punct(b'{') && depth == 0 && previous != Kind::Punct(b'!');
        match token.kind {
            Kind::Punct(b'(' | b'{') => depth += 1,
            Kind::Punct(b')' | b'}') => depth -= 1,
            _ => {}
        }
        previous = token.kind;
        opens_body
    })?;
    Some((name.contents(text)[..].into(), open.span.end as usize))
}

/// What follows that brace has no bearing on the answer.
fn closing_brace(text: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0u32;
    let mut stop = 0;
    loop {
        // `memchr` seeks at most three bytes, so two more are sought only as far as one of those.
        if stop < at {
            stop = at + memchr3(b'}', b'"', b';', &text[at..])?;
        }
        at = memchr2(b'{', b'/', &text[at..stop]).map_or(stop, |len| at + len);
        match text[at] {
            b'}' if depth == 0 => return Some(at),
            b'}' => depth -= 1,
            b'{' => depth += 1,
            b'"' => _ = end_of_string(text, at)?,
            _ => {}
        }
        at = skip(text, at);
    }
}

fn unclosed(text: &[u8], open: usize, name: &Name) -> Box<ParseError> {
    let mut last = Span { start: open as u32 - 1, end: open as u32 };
    for token in tokens(text, open) {
        if let b"define" | b"declare" | b"attributes" = &text[token.span.range()] {
            return ParseError::new(
                token.span,
                format!("the closing `}}` of `@{name}` is missing"),
            );
        }
        if token.kind == Kind::Invalid && text[token.span.range()].ends_with(b"\"") {
            return ParseError::new(token.span, "this string is never closed");
        }
        last = token.span;
    }
    ParseError::new(last, format!("the file ends inside `@{name}`"))
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn an_earlier_version_changes_no_answer() {
        let pieces =
            ["define void @f() {", "define void @g() \"", "\"", "{", "}", "\n; }\n", "/*", "*/"];
        let text = |number: usize| [0, 1, 2, 3].map(|at| pieces[number >> (3 * at) & 7]).concat();
        let answer =
            |text: &str, earlier: &[_]| split(text.as_bytes(), earlier).map_err(|it| it.span);
        for old in (0..1 << 12).map(text) {
            let Ok(earlier) = answer(&old, &[]) else { continue };
            for new in pieces.map(|piece| format!("{old}{piece}{{ }}")) {
                assert_eq!(answer(&new, &earlier.definitions), answer(&new, &[]), "{new}");
            }
        }
    }
}
