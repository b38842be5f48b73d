//! Follows a page as its reader would, in a shell.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::page::{Block, Page};

pub(crate) fn run_without_tools(page: &Page) -> anyhow::Result<()> {
    let session = Session::new()?;
    session.follow(page, |block| !block.has("tools"))?;
    let scripts = page.blocks.iter().filter(|block| block.has("no_run"));
    let script = scripts.map(|block| block.text.replace("\\\n", "")).collect::<String>();
    let mut commands = script.lines().chain(page.spans.iter().map(String::as_str));
    commands.try_for_each(|command| session.check_flags(command))
}

pub(crate) fn run_all(page: &Page) -> anyhow::Result<()> {
    Session::new()?.follow(page, |_| true)
}

struct Session(TempDir);

impl Session {
    fn new() -> anyhow::Result<Session> {
        let scratch = tempfile::tempdir()?;
        let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples");
        let copied = Command::new("cp").args(["-RL", examples]).arg(scratch.path()).status()?;
        ensure!(copied.success(), "cannot copy the examples");
        Ok(Session(scratch))
    }

    fn follow(&self, page: &Page, can_run: impl Fn(&Block) -> bool) -> anyhow::Result<()> {
        let mut printed = None;
        for block in &page.blocks {
            if let Some(name) = block.value("file=") {
                fs::write(self.0.path().join("examples").join(name), &block.text)?;
            } else if block.has("sh") {
                let is_run = can_run(block) && !block.has("no_run") && !block.has("checkout");
                let result = is_run.then(|| self.run(block)).transpose();
                printed = result.with_context(|| block.text.clone())?;
            } else if block.has("output")
                && let Some(printed) = &printed
            {
                ensure!(shows(printed, &block.text), "expected:\n{}got:\n{printed}", block.text);
            }
        }
        Ok(())
    }

    /// Gives what the block printed.
    fn run(&self, block: &Block) -> anyhow::Result<String> {
        if block.text.starts_with("warpline watch") {
            return self.watch_once(&block.text);
        }
        let folder = block.value("in=").unwrap_or(".");
        let done = self.shell(&format!("exec 2>&1; cd {folder}\n{}", block.text))?.output()?;
        let printed = String::from_utf8(done.stdout)?;
        let expected = if block.has("fails") { 1 } else { 0 };
        ensure!(done.status.code() == Some(expected), "{}\n{printed}", done.status);
        Ok(printed)
    }

    fn watch_once(&self, command: &str) -> anyhow::Result<String> {
        let mut watch = self.shell(&format!("exec {command}"))?.stderr(Stdio::piped()).spawn()?;
        let report = BufReader::new(watch.stderr.as_mut().unwrap()).lines().next();
        watch.kill()?;
        watch.wait()?;
        let report = report.context("it printed nothing")??;
        ensure!(report.starts_with("built in "), "{report}");
        Ok(report)
    }

    /// What comes before `--help` is parsed, and nothing is done.
    fn check_flags(&self, command: &str) -> anyhow::Result<()> {
        let command = command.split_once(" #").map_or(command, |(command, _comment)| command);
        if command.starts_with("warpline ") {
            let done = self.shell(&format!("{command} --help"))?.output()?;
            ensure!(done.status.success(), "{command}\n{}", String::from_utf8(done.stderr)?);
        }
        Ok(())
    }

    fn shell(&self, script: &str) -> anyhow::Result<Command> {
        let ours = Path::new(env!("CARGO_BIN_EXE_warpline")).with_file_name("");
        let others = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([ours].into_iter().chain(env::split_paths(&others)))?;
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.0.path().join("examples"));
        shell.env_clear().env("PATH", path).env("HOME", self.0.path()).env("TMPDIR", self.0.path());
        Ok(shell)
    }
}

/// Whether the `expected` lines are among those `printed`, in order.
fn shows(printed: &str, expected: &str) -> bool {
    let mut lines = printed.lines();
    expected.lines().all(|pattern| {
        lines.any(|line| match pattern.split_once("...") {
            Some((start, end)) => line.starts_with(start) && line.ends_with(end),
            None => line == pattern,
        })
    })
}
