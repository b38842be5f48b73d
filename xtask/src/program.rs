//! The `warpline` that a task runs.

use std::path::PathBuf;

use camino::Utf8PathBuf;
use xshell::{Shell, cmd};

/// As an absolute path: the one that was given, or else a fresh release build.
pub(crate) fn path_or_build(
    shell: &Shell,
    given: Option<Utf8PathBuf>,
) -> anyhow::Result<Utf8PathBuf> {
    if let Some(path) = given {
        return Ok(path.canonicalize_utf8()?);
    }
    cmd!(shell, "cargo build --locked --release").run()?;
    built(shell, "release")
}

/// Where Cargo has left it. `cargo test` builds the one for `debug`.
pub(crate) fn built(shell: &Shell, profile: &str) -> anyhow::Result<Utf8PathBuf> {
    Ok(target_dir(shell).join(profile).join("warpline").try_into()?)
}

pub(crate) fn target_dir(shell: &Shell) -> PathBuf {
    shell.current_dir().join(shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}
