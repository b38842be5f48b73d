//! `warpline watch` on one file, driven as an editor would.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use camino::Utf8PathBuf;
use serde::Deserialize;

use super::Rig;

pub(super) struct Watch<'a> {
    rig: &'a Rig<'a>,
    pub(super) input: Utf8PathBuf,
    flags: &'a [&'a str],
    process: Child,
    events: Lines<BufReader<ChildStderr>>,
}

#[derive(Deserialize)]
pub(super) struct Built {
    pub(super) recompiled: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Built(Built),
    Failed,
    #[serde(other)]
    Other,
}

impl<'a> Watch<'a> {
    /// Returns after the first build.
    pub(super) fn start(
        rig: &'a Rig,
        name: &str,
        text: &str,
        flags: &'a [&'a str],
    ) -> anyhow::Result<Watch<'a>> {
        let input = rig.scratch.join(name);
        fs::write(&input, text)?;
        let command = rig.warpline("watch", &input).args(flags).arg("--message-format=json");
        let mut process = Command::from(command).stderr(Stdio::piped()).spawn()?;
        let events = BufReader::new(process.stderr.take().expect("it is piped")).lines();
        let mut watch = Watch { rig, input, flags, process, events };
        watch.next_build()?;
        Ok(watch)
    }

    /// The build that follows, and the time until its output is written.
    pub(super) fn save(&mut self, text: &str) -> anyhow::Result<(Built, Duration)> {
        let draft = self.input.with_extension("draft");
        fs::write(&draft, text)?;
        let start = Instant::now();
        fs::rename(draft, &self.input)?;
        Ok((self.next_build()?, start.elapsed()))
    }

    pub(super) fn resident_megabytes(&self) -> anyhow::Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let mut words = status.split_whitespace().skip_while(|&word| word != "VmRSS:");
        Ok(words.nth(1).context("the process has no VmRSS")?.parse::<f64>()? / 1024.0)
    }

    pub(super) fn compare_with_clean_build(&self) -> anyhow::Result<()> {
        let watched = fs::read(self.rig.output())?;
        self.rig.warpline("build", &self.input).args(self.flags).quiet().ignore_stderr().run()?;
        ensure!(watched == fs::read(self.rig.output())?, "a clean build gives other bytes");
        Ok(())
    }

    fn next_build(&mut self) -> anyhow::Result<Built> {
        let mut said = String::new();
        loop {
            let line = self.events.next().context("`watch` has ended")??;
            match serde_json::from_str(&line).with_context(|| line.clone())? {
                Event::Built(built) => return Ok(built),
                Event::Failed => bail!("the build failed:{said}"),
                Event::Other => said = format!("{said}\n{line}"),
            }
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
