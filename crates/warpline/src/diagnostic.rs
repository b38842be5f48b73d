//! Errors and warnings, and how they look.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_ir::{Name, Span, bitcode};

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
    Text { line: String, marked: Range<usize> },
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
        let group = Group::with_title(level.primary_title(&self.message));
        let Some(Location { file, line: number, excerpt, .. }) = &self.location else {
            return renderer.render(&[group]);
        };
        renderer.render(&[match excerpt {
            Excerpt::Text { line, marked } => group.element(
                Snippet::source(line)
                    .path(file.as_str())
                    .line_start(*number)
                    .annotation(AnnotationKind::Primary.span(marked.clone())),
            ),
            Excerpt::Bitcode { .. } => group.element(Origin::path(file.as_str())),
        }])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

pub(crate) fn line_breaks(text: &[u8]) -> Vec<u32> {
    memchr::memchr_iter(b'\n', text).map(|at| at as u32).collect()
}

impl Location {
    /// The first line of `span` in `text`.
    pub(crate) fn new(file: &Utf8Path, text: &[u8], line_breaks: &[u32], span: Span) -> Location {
        if bitcode::is_bitcode(text) {
            let excerpt = Excerpt::Bitcode { global: None, offset: span.start };
            return Location { file: file.to_owned(), line: 0, column: 0, excerpt };
        }
        let (before, after) = text.split_at((span.start as usize).min(text.len()));
        let line = 1 + line_breaks.partition_point(|&at| at < span.start);
        let before = &before[memchr::memrchr(b'\n', before).map_or(0, |at| at + 1)..];
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let (marked, after) = after.split_at(span.range().len().min(after.len()));
        let [before, marked, after] = [before, marked, after].map(String::from_utf8_lossy);
        let before = before.trim_start_matches('\u{feff}');
        Location {
            file: file.to_owned(),
            line,
            column: 1 + before.chars().count(),
            excerpt: Excerpt::Text {
                marked: before.len()..before.len() + marked.len(),
                line: [before, &marked, &after].concat(),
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
