//! Runs one of the user's programs, and stops it when its result is no longer wanted.

use std::io::{Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{fmt, thread};

use anyhow::Context;
use warpline::Monitor;

use crate::interrupt;

pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    /// Its standard output and standard error together.
    pub(crate) messages: String,
}

/// The error of work that was given up for a newer save, or for Ctrl-C.
#[derive(Debug)]
pub(crate) struct Cancelled;

pub(crate) fn run(command: &mut Command, monitor: &Monitor) -> anyhow::Result<Finished> {
    // Unlike a pipe, a file never fills up while we are not reading.
    let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
    let status = loop {
        if monitor.is_cancelled() || interrupt::is_pending() {
            child.kill()?;
            child.wait()?;
            return Err(Cancelled.into());
        }
        match child.try_wait()? {
            Some(status) => break status,
            None => thread::sleep(Duration::from_millis(1)),
        }
    };
    let mut messages = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut messages)?;
    Ok(Finished { status, messages: String::from_utf8_lossy(&messages).into_owned() })
}

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cancelled")
    }
}

impl std::error::Error for Cancelled {}
