//! The directory entries that opening a set of files looks up.

use std::collections::HashMap;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;

const MAX_LINKS: usize = 40;

/// Each by a path without links, with what is there now.
pub(super) fn of(files: &[Utf8PathBuf]) -> HashMap<PathBuf, Option<FileType>> {
    let mut walk = Walk::default();
    let here = std::env::current_dir().unwrap_or_default();
    for file in files {
        walk.resolve(&here.join(file), MAX_LINKS);
    }
    walk.entries
}

#[derive(Default)]
struct Walk {
    entries: HashMap<PathBuf, Option<FileType>>,
    /// What each folder's path has led to.
    folders: HashMap<PathBuf, Option<PathBuf>>,
}

impl Walk {
    /// `path` without links, if it leads to anything.
    fn resolve(&mut self, path: &Path, links_left: usize) -> Option<PathBuf> {
        let entry = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => self.resolve_folder(parent, links_left)?.join(name),
            // It ends in `..`.
            (Some(parent), None) => {
                let folder = self.resolve_folder(parent, links_left)?;
                folder.parent().unwrap_or(&folder).to_owned()
            }
            (None, _) => path.to_owned(),
        };
        let kind = entry.symlink_metadata().ok().map(|it| it.file_type());
        self.entries.insert(entry.clone(), kind);
        if !kind?.is_symlink() {
            return Some(entry);
        }
        self.resolve(&entry.parent()?.join(entry.read_link().ok()?), links_left.checked_sub(1)?)
    }

    fn resolve_folder(&mut self, path: &Path, links_left: usize) -> Option<PathBuf> {
        if let Some(known) = self.folders.get(path) {
            return known.clone();
        }
        let folder = self.resolve(path, links_left);
        self.folders.insert(path.to_owned(), folder.clone());
        folder
    }
}
