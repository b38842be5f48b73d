//! Errors and warnings, and how they look.

mod lines;

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_ir::{Name, Span, bitcode};

pub(crate) use self::lines::Lines;

/// How many bytes of a line are kept on either side of a place. One line can hold a whole module,
/// and with it any number of errors.
const REACH: usize = 2000;

/// An error or a warning. It displays as rustc's do, with its line of source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it fails the build.
    pub level: Level,
    /// What is wrong.
    pub message: String,
    /// Where, unless it concerns no one place.
    pub location: Option<Location>,
}

/// How serious a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// There is no output.
    Error,
    /// There is output, but it may not be what was meant.
    Warning,
}

/// A place in a source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The path under which the source was given.
    pub file: Utf8PathBuf,
    /// Counted from 1. In bitcode it is 0, as is the column, and the message says where.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    excerpt: Excerpt,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Excerpt {
    Text { line: String, marked: Range<usize>, has_start: bool },
    Bitcode { global: Option<Name>, offset: u32 },
}

impl Diagnostic {
    pub(crate) fn error(message: impl Into<String>, location: Option<Location>) -> Diagnostic {
        let mut message = message.into();
        match location.as_ref().map(|location| &location.excerpt) {
            Some(Excerpt::Bitcode { global: Some(name), .. }) => {
                message = format!("in `@{name}`: {message}");
            }
            Some(Excerpt::Bitcode { offset: offset @ 1.., .. }) => {
                message = format!("at byte {offset}: {message}");
            }
            _ => {}
        }
        Diagnostic {
            level: Level::Error,
            message: crate::demangle::explain_names(&message),
            location,
        }
    }

    /// As it displays, but with a terminal's colour codes.
    pub fn to_colored_string(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.level {
            Level::Error => annotate_snippets::Level::ERROR,
            Level::Warning => annotate_snippets::Level::WARNING,
        };
        let group = Group::with_title(level.clone().primary_title(&self.message));
        let Some(Location { file, line: number, column, excerpt }) = &self.location else {
            return renderer.render(&[group]);
        };
        let origin = Origin::path(file.as_str());
        let Excerpt::Text { line, marked, has_start } = excerpt else {
            return renderer.render(&[group.element(origin)]);
        };
        let snippet = Snippet::source(line).line_start(*number);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(marked.clone()));
        if *has_start {
            return renderer.render(&[group.element(snippet.path(file.as_str()))]);
        }
        // The renderer would count the column from the start of the excerpt.
        let origin = origin.line(*number).char_column(*column);
        renderer.render(&[group.element(origin), Group::with_level(level).element(snippet)])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl Location {
    /// The first line of `span` in `text`.
    pub(crate) fn new(file: &Utf8Path, text: &[u8], lines: &Lines, span: Span) -> Location {
        if bitcode::is_bitcode(text) {
            let excerpt = Excerpt::Bitcode { global: None, offset: span.start };
            return Location { file: file.to_owned(), line: 0, column: 0, excerpt };
        }
        let start = start_of_character(text, span.start as usize);
        let (line, lead) = lines.find(start);
        let first = start_of_character(text, start.saturating_sub(REACH));
        let before = &text[lead.start.max(first)..start];
        let after = &text[start..start_of_character(text, start + REACH)];
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let end = (span.end as usize).saturating_sub(start);
        let end = (end..after.len()).find(|&at| !continues_character(after[at]));
        let (marked, after) = after.split_at(end.unwrap_or(after.len()));
        let [before, marked, after] = [before, marked, after].map(String::from_utf8_lossy);
        Location {
            file: file.to_owned(),
            line,
            column: 1 + lines.characters_in(&lead),
            excerpt: Excerpt::Text {
                marked: before.len()..before.len() + marked.len(),
                line: [before, marked, after].concat(),
                has_start: lead.len() <= REACH,
            },
        }
    }

    /// Names the global that holds this place, which is all there is to show of bitcode.
    pub(crate) fn within(mut self, name: &Name) -> Location {
        if let Excerpt::Bitcode { global, .. } = &mut self.excerpt {
            *global = Some(name.clone());
        }
        self
    }
}

/// Of the one that holds the byte at `offset`, or the end of the text.
fn start_of_character(text: &[u8], offset: usize) -> usize {
    let offset = offset.min(text.len());
    let is_start = |&at: &usize| !text.get(at).is_some_and(|&byte| continues_character(byte));
    (offset.saturating_sub(3)..=offset).rfind(is_start).unwrap_or(offset)
}

fn continues_character(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    #[test]
    fn a_place_far_into_a_line_keeps_its_column() {
        let text = format!("\u{feff}first\n{} wrong {}", "é".repeat(5000), "x".repeat(5000));
        let at = |word: &str| {
            let start = text.find(word).unwrap() as u32;
            let text = text.as_bytes();
            let span = Span { start, end: start + word.len() as u32 };
            Location::new("k.ll".into(), text, &Lines::new(text), span)
        };
        assert_eq!((at("first").line, at("first").column), (1, 1));
        let error = Diagnostic::error("no", Some(at("wrong")));
        expect![[r#"
            error: no
             --> k.ll:2:5002
              |
              |
            2 | ...ééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé wrong xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx...
              |                                                                  ^^^^^"#]].assert_eq(&error.to_string());
    }
}
