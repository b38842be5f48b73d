//! Errors and warnings, and how they look.

mod lines;

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_ir::{Name, SourceLine, Span, bitcode};

pub(crate) use self::lines::Lines;
use crate::demangle;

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
    /// The path under which the source was given. If IR has debug locations, the path that they give.
    pub file: Utf8PathBuf,
    /// Counted from 1. In bitcode it is 0, as is the column, and the message says where.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    excerpt: Box<Excerpt>,
    /// The calls that lead there, and what is called from there.
    notes: Vec<Note>,
}

/// Words that are followed by a file and a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Note {
    pub(crate) text: String,
    pub(crate) file: Utf8PathBuf,
    pub(crate) line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Excerpt {
    Text {
        line: String,
        marked: Range<usize>,
        has_start: bool,
    },
    Bitcode {
        global: Option<Name>,
        offset: u32,
    },
    /// The line is in a file that the compiler has not read. The IR is shown in its place.
    Unread {
        ir: Option<Box<Location>>,
    },
}

impl Diagnostic {
    pub(crate) fn error(message: impl Into<String>, location: Option<Location>) -> Diagnostic {
        let mut message = message.into();
        match location.as_ref().map(|location| &*location.excerpt) {
            Some(Excerpt::Bitcode { global: Some(name), .. }) => {
                message = format!("in `@{name}`: {message}");
            }
            Some(Excerpt::Bitcode { offset: offset @ 1.., .. }) => {
                message = format!("at byte {offset}: {message}");
            }
            _ => {}
        }
        let message = match location.as_ref().map(|location| &*location.excerpt) {
            Some(Excerpt::Unread { .. }) => demangle::replace_names(&message),
            _ => demangle::explain_names(&message),
        };
        Diagnostic { level: Level::Error, message, location }
    }

    /// Where debug locations have led to a front end's source, shows its line in place of the IR,
    /// and gives the paths that lie in `folder` from there. The compiler reads no file itself, so
    /// `read` supplies the text.
    pub fn quote_source(
        &mut self,
        folder: &Utf8Path,
        read: impl FnOnce(&Utf8Path) -> Option<Vec<u8>>,
    ) {
        let is_unread = |at: &&mut Location| matches!(*at.excerpt, Excerpt::Unread { .. });
        let Some(location) = self.location.as_mut().filter(is_unread) else { return };
        if let Some(text) = read(&location.file)
            && let lines = Lines::new(&text)
            && let Some(span) = lines.word_at(&text, location.line, location.column)
        {
            let notes = std::mem::take(&mut location.notes);
            *location = Location { notes, ..Location::new(&location.file, &text, &lines, span) };
        }
        let Location { file, notes, .. } = location;
        for path in notes.iter_mut().map(|note| &mut note.file).chain([file]) {
            if let Ok(rest) = path.strip_prefix(folder) {
                *path = rest.to_owned();
            }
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
        let title = Group::with_title(level.clone().primary_title(&self.message));
        let Some(location) = &self.location else { return renderer.render(&[title]) };
        let mut groups = location.show(title, level);
        let notes = location.notes.iter().map(|Note { text, file, line }| {
            // Unlike a title, a message would keep its control characters.
            let note = format!("{text} {file}:{line}").replace(char::is_control, "\u{fffd}");
            annotate_snippets::Level::NOTE.message(note)
        });
        let last = groups.pop().expect("the title is in a group");
        groups.push(last.elements(notes));
        renderer.render(&groups)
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
            let excerpt = Box::new(Excerpt::Bitcode { global: None, offset: span.start });
            return Location {
                file: file.to_owned(),
                line: 0,
                column: 0,
                excerpt,
                notes: Vec::new(),
            };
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
            excerpt: Box::new(Excerpt::Text {
                marked: before.len()..before.len() + marked.len(),
                line: [before, marked, after].concat(),
                has_start: lead.len() <= REACH,
            }),
            notes: Vec::new(),
        }
    }

    /// A place that a debug location gives, for what stands at `ir`.
    pub(crate) fn in_source(at: &SourceLine, notes: Vec<Note>, ir: Option<Location>) -> Location {
        Location {
            file: at.file.to_string().into(),
            line: at.line as usize,
            column: at.column.max(1) as usize,
            excerpt: Box::new(Excerpt::Unread { ir: ir.filter(|ir| ir.line > 0).map(Box::new) }),
            notes,
        }
    }

    /// Adds itself to `group`, which it may follow with others.
    fn show<'a>(&'a self, group: Group<'a>, level: annotate_snippets::Level<'a>) -> Vec<Group<'a>> {
        let origin = Origin::path(self.file.as_str());
        let exact = origin.clone().line(self.line).char_column(self.column);
        match &*self.excerpt {
            Excerpt::Bitcode { .. } => vec![group.element(origin)],
            Excerpt::Unread { ir: None } => vec![group.element(exact)],
            Excerpt::Unread { ir: Some(ir) } => {
                let mut groups = vec![group.element(exact)];
                groups.extend(ir.show(Group::with_level(level.clone()), level));
                groups
            }
            Excerpt::Text { line, marked, has_start } => {
                let snippet = Snippet::source(line).line_start(self.line);
                let snippet = snippet.annotation(AnnotationKind::Primary.span(marked.clone()));
                if *has_start {
                    return vec![group.element(snippet.path(self.file.as_str()))];
                }
                // The renderer would count the column from the start of the excerpt.
                vec![group.element(exact), Group::with_level(level).element(snippet)]
            }
        }
    }

    /// Names the global that holds this place, which is all there is to show of bitcode.
    pub(crate) fn within(mut self, name: &Name) -> Location {
        if let Excerpt::Bitcode { global, .. } = &mut *self.excerpt {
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
