//! The files that ptxas may read because its arguments name them.
//!
//! Which options take a file differs between releases, so whatever could be a path counts as one.
//! A file of options may name further files.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use warpline_cache::Key;

/// Each possible path, with a digest of the file if there is one.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct NamedFiles(BTreeMap<Utf8PathBuf, Option<Key>>);

impl NamedFiles {
    pub fn read(arguments: &[String]) -> NamedFiles {
        let mut files = BTreeMap::new();
        let mut worklist: Vec<_> = arguments.iter().flat_map(|it| paths_in(it)).collect();
        while let Some(path) = worklist.pop() {
            files.entry(path).or_insert_with_key(|path| digest(path, &mut worklist));
        }
        NamedFiles(files)
    }

    /// Including those where a file has yet to appear.
    pub fn paths(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.0.keys()
    }

    pub fn existing(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.0.iter().filter_map(|(path, digest)| digest.and(Some(path)))
    }
}

fn digest(path: &Utf8Path, worklist: &mut Vec<Utf8PathBuf>) -> Option<Key> {
    if !path.metadata().ok().filter(|it| !it.is_dir())?.is_file() {
        // Reading a pipe would leave nothing for ptxas, so it differs in each process.
        static STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);
        return Some(Key::of(&*STARTED));
    }
    let contents = fs::read(path).ok()?;
    if !contents.contains(&0) {
        let text = String::from_utf8_lossy(&contents);
        let quoted = shlex::Shlex::new(&text);
        let words = quoted.chain(text.split_whitespace().map(String::from));
        worklist.extend(words.flat_map(|word| paths_in(&word)));
    }
    Some(Key::of(&contents))
}

/// An option's value follows a space or `=`, and may be a list.
fn paths_in(argument: &str) -> Vec<Utf8PathBuf> {
    let values = [argument].into_iter().chain(argument.split_once('=').map(|(_, value)| value));
    let items = values.flat_map(|value| value.split(',').chain([value]));
    let unquoted = items.flat_map(|item| [item, item.trim_matches('"')]);
    unquoted.filter(|item| !item.is_empty()).map(Utf8PathBuf::from).collect()
}
