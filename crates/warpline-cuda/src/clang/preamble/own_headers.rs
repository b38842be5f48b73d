//! Tells when the headers that a user is editing are better parsed each time than precompiled again.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use warpline_cache::Key;

use crate::clang::dependencies::{Dependencies, Operand, operands};

/// clang parses this much in about a tenth of a second.
const MAX_BYTES: u64 = 256 << 10;

/// What a preamble has read since its first header in quotes.
#[derive(Serialize, Deserialize)]
pub(super) struct OwnHeaders {
    paths: Vec<Utf8PathBuf>,
    digests: Digests,
}

#[derive(Serialize, Deserialize)]
struct Digests {
    contents: Key,
    includes: Key,
}

impl OwnHeaders {
    /// `None` if there are none, or if they bring in a large library.
    pub(super) fn of(directives: &[u8], read: &Dependencies) -> Option<OwnHeaders> {
        let first = operands(directives).find_map(|operand| match operand {
            Operand::Quoted(name) => Utf8Path::new(name).file_name(),
            _ => None,
        })?;
        let paths = read.files().skip_while(|path| path.file_name() != Some(first));
        let paths: Vec<_> = paths.cloned().collect();
        Some(OwnHeaders { digests: Digests::of(&paths)?, paths })
    }

    /// Whether they have changed, and are still as small.
    pub(super) fn are_being_edited(&self) -> bool {
        Digests::of(&self.paths).is_some_and(|now| {
            now.contents != self.digests.contents && now.includes == self.digests.includes
        })
    }
}

impl Digests {
    fn of(paths: &[Utf8PathBuf]) -> Option<Digests> {
        let size: Option<u64> = paths.iter().map(|it| Some(it.metadata().ok()?.len())).sum();
        size.filter(|&size| size <= MAX_BYTES)?;
        let texts: Vec<_> = paths.iter().map(|it| fs::read(it).ok()).collect::<Option<_>>()?;
        let includes: Vec<_> = texts.iter().flat_map(|text| operands(text)).collect();
        Some(Digests { contents: Key::of(&texts), includes: Key::of(&includes) })
    }
}
