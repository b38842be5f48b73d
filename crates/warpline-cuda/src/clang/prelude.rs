//! The headers that make clang read CUDA as nvcc does. They are part of this program, and clang
//! sees them in a folder that is on no disk.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use include_dir::{Dir, DirEntry, include_dir};
use warpline_cache::Key;

use super::words;

static HEADERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/prelude");

pub(super) const FOLDER: &str = "/warpline/include";

pub(super) static DIGEST: LazyLock<Key> = LazyLock::new(|| Key::of(&files()));

/// A header that the toolkit has wins over its stand-in.
pub(super) fn arguments() -> Vec<String> {
    words(["-isystem", FOLDER, "-idirafter", &format!("{FOLDER}/missing")])
}

/// The header that comes before each source.
pub(super) fn entry() -> Utf8PathBuf {
    Utf8Path::new(FOLDER).join("warpline.h")
}

pub(super) fn holds(path: &Utf8Path) -> bool {
    path.starts_with(FOLDER)
}

/// Each header with the path at which clang sees it.
pub(super) fn files() -> Vec<(Utf8PathBuf, &'static [u8])> {
    let mut files = Vec::new();
    let mut worklist: Vec<_> = HEADERS.entries().iter().collect();
    while let Some(entry) = worklist.pop() {
        match entry {
            DirEntry::Dir(folder) => worklist.extend(folder.entries()),
            DirEntry::File(file) => {
                files.push((format!("{FOLDER}/{}", file.path().display()).into(), file.contents()));
            }
        }
    }
    files
}
