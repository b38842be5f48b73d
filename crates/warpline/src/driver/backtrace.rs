//! Follows debug locations from an instruction to the line that the user wrote.

use camino::Utf8Path;
use warpline_ir::{Origin, SourceLine};

use crate::Location;
use crate::db::open::{self, Item};
use crate::db::{Database, Settings, code};
use crate::demangle::readable;
use crate::diagnostic::Note;

/// What the paths of clang's own headers, the C library's and the C++ library's hold.
const SYSTEM_FOLDERS: [&str; 3] = ["/lib/clang/", "/usr/include/", "/include/c++/"];
const MAX_NOTED_CALLS: usize = 8;

/// A line of the front end's source, and then the calls that lead to it.
pub(super) struct Backtrace<'db> {
    frames: Vec<&'db SourceLine>,
    /// The first that is in no system header.
    users: usize,
}

impl<'db> Backtrace<'db> {
    /// Of an instruction and the calls that it runs under, each of which may have been inlined.
    /// If none has a line, that of the last function stands in. `None` without debug locations.
    pub(super) fn new(
        db: &'db Database,
        stack: &[(Item<'db>, Option<Origin>)],
    ) -> Option<Backtrace<'db>> {
        let lines = stack.iter().filter_map(|&(item, at)| Some(code::source_lines(db, item, at?)));
        let mut frames: Vec<_> = lines.flatten().filter(|at| at.line > 0).collect();
        if frames.is_empty() {
            let map = &open::parse(db, stack.last()?.0).as_ref().ok()?.map;
            frames.push(map.definition.as_ref().filter(|at| at.line > 0)?);
        }
        let system_dirs = &Settings::get(db).options(db).system_include_dirs;
        let is_users = |at: &&SourceLine| {
            let path = at.file.to_string();
            !SYSTEM_FOLDERS.iter().any(|folder| path.contains(folder))
                && !system_dirs.iter().any(|folder| Utf8Path::new(&path).starts_with(folder))
        };
        let users = frames.iter().position(is_users).unwrap_or(0);
        Some(Backtrace { frames, users })
    }

    pub(super) fn users_line(&self) -> &'db SourceLine {
        self.frames[self.users]
    }

    /// `ir` is the same place in the IR.
    pub(super) fn location(&self, ir: Option<Location>) -> Location {
        let note = |words: &str, at: &SourceLine| {
            let function = at.function.as_ref().map(|name| readable(&name.to_string()));
            let text = match function.filter(|name| !name.is_empty()) {
                Some(name) => format!("{words} `{name}` at"),
                None => words.to_owned(),
            };
            Note { text, file: at.file.to_string().into(), line: at.line }
        };
        let within = self.frames[..self.users].first().map(|at| note("it happens in", at));
        let calls = self.frames[self.users + 1..].iter().map(|at| note("called from", at));
        let notes = within.into_iter().chain(calls.take(MAX_NOTED_CALLS)).collect();
        Location::in_source(self.users_line(), notes, ir)
    }
}
