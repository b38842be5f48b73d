use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::Context;
use clap::Args;
use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecursiveMode, Watcher};

use super::build::Build;
use crate::files::is_stream;
use crate::job::Job;

/// Build, and build again whenever an input changes
#[derive(Args)]
pub(crate) struct Watch {
    #[command(flatten)]
    build: Build,
}

impl Watch {
    pub(crate) fn run(self) -> ExitCode {
        let mut job = self.build.into_job();
        if job.inputs.iter().chain(&job.output).any(|path| is_stream(path)) {
            anstream::eprintln!("error: `watch` needs files as inputs, and `-o` with a file");
            return ExitCode::from(2);
        }
        job.reporter.announces_builds = true;
        let Err(error) = watch(&mut job);
        job.reporter.failure(&error);
        ExitCode::FAILURE
    }
}

fn watch(job: &mut Job) -> anyhow::Result<std::convert::Infallible> {
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender)?;
    let mut paths = Vec::new();
    for input in &job.inputs {
        // Editors save by renaming a new file into place, which only the folder sees.
        let path = resolved(input.as_ref()).with_context(|| format!("cannot watch {input}"))?;
        watcher.watch(path.parent().unwrap_or(&path), RecursiveMode::NonRecursive)?;
        paths.push(path);
    }
    let concerns_us = |event: &Event| {
        let is_read = matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write));
        event.need_rescan() || !is_read && event.paths.iter().any(|path| paths.contains(path))
    };
    loop {
        job.run_if_changed();
        while !concerns_us(&events.recv()??) {}
        events.try_iter().for_each(drop);
    }
}

/// The path that events will name, for a file that need not exist yet.
fn resolved(path: &Path) -> std::io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let absolute = std::path::absolute(path)?;
        let (folder, name) = absolute.parent().zip(absolute.file_name()).ok_or(error)?;
        Ok(folder.canonicalize()?.join(name))
    })
}
