//! The `warpline` that a task runs.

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
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(shell.current_dir().join(target).join(profile).join("warpline").try_into()?)
}
