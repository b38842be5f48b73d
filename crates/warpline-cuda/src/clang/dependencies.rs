//! What a run of clang found on the disk, and whether it would find the same now.
//!
//! Files are compared by their contents. clang lists those that it read, but not where it looked in
//! vain, and a header that appears there would shadow another or turn a `__has_include`. So each
//! name that the files spell is looked up in each folder where clang may have tried it.

use std::fs;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use warpline_cache::Key;

use super::{comments, prelude};
use crate::tool::last_change;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dependencies {
    /// The files that were read, with their digests.
    files: Vec<(Utf8PathBuf, Key)>,
    /// The other paths that were tried, and whether something was there.
    lookups: Vec<(Utf8PathBuf, bool)>,
    /// The search path, each folder with whether it is for system headers.
    pub(super) folders: Vec<(Utf8PathBuf, bool)>,
    /// Something changed while clang ran, so it may have seen an earlier state.
    pub(super) is_outdated: bool,
    /// The digest of the source without its comments. The source is the first of the files.
    #[serde(skip)]
    code: Option<Key>,
}

pub(super) struct Recorder<'a> {
    search_path: &'a [Utf8PathBuf],
    /// By the file system's clock, which lags behind ours.
    started: Duration,
    found: Dependencies,
    /// Each with whether something is there.
    tried: FxHashMap<Utf8PathBuf, bool>,
    names: FxHashSet<String>,
    /// The folders of the files in which a macro gives the name of a header.
    computing: Vec<Utf8PathBuf>,
}

impl Dependencies {
    pub fn is_current(&self) -> bool {
        let is_same = |(path, digest): &(Utf8PathBuf, Key)| {
            fs::read(path).is_ok_and(|contents| Key::of(&contents) == *digest)
        };
        !self.is_outdated
            && self.files.iter().all(is_same)
            && self.lookups.iter().all(|(path, was_there)| path.exists() == *was_there)
    }

    /// As [`is_current`](Self::is_current), but the source's comments may have changed. If so, it is
    /// from now on compared with what it has become.
    pub fn accept_new_comments(&mut self) -> bool {
        let Some((source, digest)) = self.files.first_mut() else { return false };
        let Ok(text) = fs::read(source) else { return false };
        if self.code.is_none() || self.code != comments::digest_of_code(&text) {
            return false;
        }
        *digest = Key::of(&text);
        self.is_current()
    }

    /// The source and its headers.
    pub fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.files.iter().map(|(path, _)| path)
    }

    pub fn is_system(&self, file: &Utf8Path) -> bool {
        let holders = self.folders.iter().filter(|(folder, _)| file.starts_with(folder));
        holders.max_by_key(|(folder, _)| folder.as_str().len()).is_some_and(|&(_, it)| it)
    }

    /// The other paths at which a file that comes or goes may make a difference.
    pub fn lookups(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.lookups.iter().map(|(path, _)| path)
    }

    pub(super) fn extend(&mut self, other: Dependencies) {
        self.files.extend(other.files);
        self.lookups.extend(other.lookups);
        self.is_outdated |= other.is_outdated;
    }
}

impl<'a> Recorder<'a> {
    pub(super) fn new(search_path: &'a [Utf8PathBuf], started: Duration) -> Recorder<'a> {
        Recorder {
            search_path,
            started,
            found: Dependencies::default(),
            tried: FxHashMap::default(),
            names: FxHashSet::default(),
            computing: Vec::new(),
        }
    }

    /// clang was given a copy of it. It comes before all other files.
    pub(super) fn add_source(&mut self, path: &Utf8Path, contents: &[u8]) {
        self.found.code = comments::digest_of_code(contents);
        self.add(path, contents);
    }

    fn add(&mut self, path: &Utf8Path, contents: &[u8]) {
        self.found.files.push((path.into(), Key::of(&contents)));
    }

    /// A file that clang read from the disk.
    pub(super) fn add_read(&mut self, path: &Utf8Path) {
        let Ok(contents) = fs::read(path) else {
            self.found.is_outdated = true;
            return;
        };
        self.found.is_outdated |= path.metadata().map_or(true, |it| is_after(&it, self.started));
        self.add(path, &contents);
        self.scan(path, &contents);
    }

    /// All that the files so far may have led to, for when clang has given up without a list.
    pub(super) fn add_reachable(&mut self) {
        let mut seen: FxHashSet<_> = self.found.files().flat_map(|it| it.canonicalize()).collect();
        loop {
            let present = self.tried.iter().filter(|&(path, &is_there)| is_there && path.is_file());
            let is_new = |path: &&Utf8PathBuf| path.canonicalize().is_ok_and(|it| seen.insert(it));
            let new: Vec<_> = present.map(|(path, _)| path).filter(is_new).cloned().collect();
            if new.is_empty() {
                return;
            }
            new.iter().for_each(|path| self.add_read(path));
        }
    }

    /// Looks up the headers that `text`, the contents of `path`, names.
    pub(super) fn scan(&mut self, path: &Utf8Path, text: &[u8]) {
        let folder = path.parent().unwrap_or(path);
        for operand in operands(text) {
            match operand {
                Operand::Quoted(name) => {
                    self.look_up(folder, name);
                    self.search(name);
                }
                Operand::Bracketed(name) => self.search(name),
                Operand::Macro => self.computing.push(folder.into()),
            }
        }
    }

    fn search(&mut self, name: &str) {
        if !self.names.contains(name) {
            self.names.insert(name.into());
            self.search_path.iter().for_each(|folder| self.look_up(folder, name));
        }
    }

    pub(super) fn finish(mut self) -> Dependencies {
        let read: FxHashSet<_> = self.found.files().cloned().collect();
        self.search_for_unspelt(&read);
        let others = self.tried.into_iter().filter(|(path, _)| !read.contains(path));
        self.found.lookups = others.collect();
        self.found
    }

    /// A header whose name a macro or a flag gave is known only by where it was found.
    fn search_for_unspelt(&mut self, read: &FxHashSet<Utf8PathBuf>) {
        let mut first_tried = std::mem::take(&mut self.computing);
        first_tried.push(".".into());
        first_tried.sort();
        first_tried.dedup();
        for path in read {
            let names = self.search_path.iter().filter_map(|it| path.strip_prefix(it).ok());
            let names: Vec<_> = names.map(Utf8Path::as_str).collect();
            if !names.iter().any(|&name| self.names.contains(name)) {
                for name in names {
                    self.search(name);
                    first_tried.iter().for_each(|folder| self.look_up(folder, name));
                }
            }
        }
    }

    /// The first part of the path that is missing stands for all that could be below it.
    fn look_up(&mut self, folder: &Utf8Path, name: &str) {
        let mut path = folder.to_owned();
        if prelude::holds(folder) || !folder.as_str().is_empty() && !self.is_folder(folder) {
            return;
        }
        for part in Utf8Path::new(name).components() {
            path.push(part);
            if !self.is_there(&path) {
                return;
            }
        }
    }

    /// Unlike a header's, a folder's time of change says little: outputs are written there too.
    fn is_folder(&mut self, path: &Utf8Path) -> bool {
        match self.tried.get(path) {
            Some(&is_there) => is_there,
            None => *self.tried.entry(path.into()).or_insert(path.exists()),
        }
    }

    fn is_there(&mut self, path: &Utf8Path) -> bool {
        if let Some(&is_there) = self.tried.get(path) {
            return is_there;
        }
        let facts = path.metadata().ok();
        let is_recent = |file: &fs::Metadata| file.is_file() && is_after(file, self.started);
        self.found.is_outdated |= facts.as_ref().is_some_and(is_recent);
        *self.tried.entry(path.into()).or_insert(facts.is_some())
    }
}

/// Whether `file` may have changed after clang, which was started at `start`, came to it. That takes
/// longer than a tick of the usual clocks, but some file systems count in steps of two seconds.
fn is_after(file: &fs::Metadata, start: Duration) -> bool {
    let changed = last_change(file);
    let step = Duration::from_secs(if changed.subsec_nanos() == 0 { 2 } else { 0 });
    changed.saturating_add(step) > start
}

#[derive(Debug, PartialEq, Hash)]
pub(super) enum Operand<'a> {
    Quoted(&'a str),
    Bracketed(&'a str),
    Macro,
}

/// What follows `#include`, `__has_include` and the macros that libraries wrap them in. A comment
/// or a skipped branch may add some, which does no harm.
pub(super) fn operands(text: &[u8]) -> impl Iterator<Item = Operand<'_>> {
    let words = ["include", "INCLUDE", "embed"].into_iter();
    let starts = words.flat_map(|word| memmem::find_iter(text, word.as_bytes()));
    starts.filter_map(|start| {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let after_word = skip(&text[start..], is_in_word);
        let operand = skip(after_word, |byte| b" \t(".contains(byte));
        let until = |end| {
            let length = memchr::memchr2(end, b'\n', &operand[1..])?;
            let name = str::from_utf8(&operand[1..=length]).ok();
            name.filter(|name| operand[length + 1] == end && !name.is_empty())
        };
        match operand.first()? {
            b'"' => until(b'"').map(Operand::Quoted),
            b'<' => until(b'>').map(Operand::Bracketed),
            _ => text[..start].trim_ascii_end().ends_with(b"#").then_some(Operand::Macro),
        }
    })
}

fn skip(text: &[u8], is_skipped: impl Fn(&u8) -> bool) -> &[u8] {
    &text[text.iter().take_while(|byte| is_skipped(byte)).count()..]
}

#[cfg(test)]
mod tests {
    use super::Operand::{Bracketed, Macro, Quoted};

    #[test]
    fn each_way_to_name_a_header_is_seen() {
        let text = "#include <a>\n# include_next\"b c.h\"\n#include CONFIG\n// we include no <d\n\
                    #if __has_include( <e/f> ) && LIB_HAS_INCLUDE(\"g\")\n#include <h";
        let operands: Vec<_> = super::operands(text.as_bytes()).collect();
        assert_eq!(
            operands,
            [Bracketed("a"), Quoted("b c.h"), Macro, Bracketed("e/f"), Quoted("g")]
        );
    }
}
