//! The `warpline` that a task runs.

use camino::Utf8PathBuf;
use xshell::{Shell, cmd};

pub(crate) enum Profile {
    Debug,
    Release,
}

/// As an absolute path: the one that was given, or else a fresh release build.
pub(crate) fn path_or_build(
    shell: &Shell,
    given: Option<Utf8PathBuf>,
) -> anyhow::Result<Utf8PathBuf> {
    match given {
        Some(path) => Ok(path.canonicalize_utf8()?),
        None => build(shell, Profile::Release),
    }
}

pub(crate) fn build(shell: &Shell, profile: Profile) -> anyhow::Result<Utf8PathBuf> {
    let (flag, program) = match profile {
        Profile::Debug => (None, "debug/warpline"),
        Profile::Release => (Some("--release"), "release/warpline"),
    };
    cmd!(shell, "cargo build --locked {flag...}").run()?;
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(shell.current_dir().join(target).join(program).try_into()?)
}
