//! NVIDIA's nvcc, for the commands that warpline hands over.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fmt};

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use warpline_cuda::{Toolkit, toolkit_programs};

/// The programs that a command has been handed to so far. If it comes back, one of them was a copy
/// of warpline, or a wrapper that starts it.
const TRIED: &str = "WARPLINE_NVCC_TRIED";

/// The error that sends a command to nvcc, with the reason.
#[derive(Debug)]
pub(super) struct CannotHonour(pub(super) String);

pub(super) struct RealNvcc {
    launched: Option<Utf8PathBuf>,
    tried: Vec<PathBuf>,
}

impl RealNvcc {
    pub(super) fn new(launched: Option<&Utf8Path>) -> RealNvcc {
        let tried = env::var_os(TRIED).iter().flat_map(env::split_paths).collect();
        let real = RealNvcc { launched: None, tried };
        RealNvcc { launched: launched.filter(|it| real.is_another(it)).map(Into::into), ..real }
    }

    /// Whether this process was started by one that took it for nvcc.
    pub(super) fn is_expected(&self) -> bool {
        !self.tried.is_empty()
    }

    pub(super) fn exists(&self) -> bool {
        self.find().is_some()
    }

    /// That of the nvcc which is being launched, unless that is only a wrapper somewhere else.
    pub(super) fn toolkit(&self) -> Option<Utf8PathBuf> {
        let program = self.launched.as_ref()?.canonicalize_utf8().ok()?;
        Some(program.parent()?.parent()?.to_owned()).filter(|root| Toolkit::is_in(root))
    }

    pub(super) fn version(&self) -> Option<String> {
        let answer = self.command()?.arg("--version").output().ok()?;
        answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).into())
    }

    pub(super) fn run(&self, arguments: &[OsString], reason: &str) -> anyhow::Result<ExitCode> {
        let command = self.command();
        let mut command =
            command.with_context(|| format!("{reason}, and there is no nvcc to do it"))?;
        let status = command.args(arguments).status();
        let status =
            status.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
    }

    fn command(&self) -> Option<Command> {
        let program = self.find()?;
        let tried = self.tried.iter().cloned().chain(program.canonicalize().ok());
        let mut command = Command::new(&program);
        command.env(TRIED, env::join_paths(tried).ok()?);
        Some(command)
    }

    fn find(&self) -> Option<Utf8PathBuf> {
        self.launched.clone().or_else(|| toolkit_programs("nvcc").find(|it| self.is_another(it)))
    }

    fn is_another(&self, program: &Utf8Path) -> bool {
        let ours = env::current_exe().and_then(|it| it.canonicalize()).ok();
        program.canonicalize().is_ok_and(|it| !self.tried.contains(&it) && Some(it) != ours)
    }
}

impl fmt::Display for CannotHonour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for CannotHonour {}
