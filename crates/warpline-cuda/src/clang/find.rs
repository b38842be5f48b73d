//! Finds a clang that is new enough.

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_cache::Cache;

use crate::{tool, toolkit};

/// The prelude builds on this release's own CUDA headers.
const MIN_MAJOR: u32 = 22;
/// The releases whose numbered names are tried; the old ones only to say that they are too old.
const NUMBERED: std::ops::RangeInclusive<u32> = 11..=MIN_MAJOR + 10;

/// Its path, and what it says of its version.
pub(super) fn clang(
    named: Option<&Utf8Path>,
    cache: Option<&Cache>,
) -> anyhow::Result<(Utf8PathBuf, String)> {
    let how_to_install = format!(
        "install it with `apt install clang-{MIN_MAJOR}` or `conda install -c conda-forge clangxx`, \
         or name it with --clang or WARPLINE_CLANG"
    );
    let identify = |name: &str| {
        let program = Utf8PathBuf::try_from(which::which(name).ok()?).ok()?;
        let version = tool::remembered_version(&program, cache)?;
        Some((major(&version)?, program, version))
    };
    let named = named.map(Utf8Path::to_owned).or_else(|| toolkit::variable("WARPLINE_CLANG"));
    let (major, program, version) = match named {
        Some(name) => identify(name.as_str())
            .with_context(|| format!("`{name} --version` does not run, or names no clang"))?,
        None => {
            let numbered = NUMBERED.rev().find_map(|number| identify(&format!("clang-{number}")));
            let found = numbered.into_iter().chain(identify("clang"));
            found.max_by_key(|&(major, ..)| major).with_context(|| {
                format!("cannot find clang, which parses CUDA source: {how_to_install}")
            })?
        }
    };
    ensure!(
        major >= MIN_MAJOR,
        "{program} is clang {major}, and {MIN_MAJOR} or later is needed: {how_to_install}"
    );
    Ok((program, version))
}

fn major(version: &str) -> Option<u32> {
    version.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}
