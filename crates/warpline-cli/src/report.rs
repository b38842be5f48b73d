//! What goes to standard error, for people or as JSON.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use camino::Utf8Path;
use clap::ValueEnum;
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;
use warpline::{Build, Diagnostic, Level, Pass, Proof, Verdict};

use crate::{files, progress};

const ERROR: Style = AnsiColor::BrightRed.on_default().bold();

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum MessageFormat {
    Human,
    /// One object on each line
    Json,
}

pub(crate) struct Reporter {
    format: MessageFormat,
    /// Whether people too get a line at the end of each build.
    pub(crate) announces_builds: bool,
    /// If set, it gets the messages in place of standard error.
    pub(crate) transcript: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event<'a> {
    Diagnostic {
        level: &'a str,
        message: &'a str,
        #[serde(flatten)]
        place: Option<Place<'a>>,
    },
    Tool {
        name: &'a str,
        text: &'a str,
    },
    Built {
        functions: usize,
        recompiled: &'a [String],
        queries: &'a BTreeMap<&'a str, usize>,
        micros: u128,
    },
    Verified {
        proved: usize,
        bounded: usize,
        refuted: usize,
        undecided: Vec<Undecided<'a>>,
    },
    Failed,
}

#[derive(Serialize)]
struct Undecided<'a> {
    function: &'a str,
    pass: Option<&'a str>,
    reason: &'a str,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: usize,
    column: usize,
}

impl Reporter {
    pub(crate) fn new(format: MessageFormat) -> Reporter {
        Reporter { format, announces_builds: false, transcript: None }
    }

    /// The status that `work` gives, or else that of its error, which is reported.
    pub(crate) fn conclude(
        mut self,
        work: impl FnOnce(&mut Reporter) -> anyhow::Result<ExitCode>,
    ) -> ExitCode {
        work(&mut self).unwrap_or_else(|error| {
            self.failure(&error);
            ExitCode::FAILURE
        })
    }

    /// Does `work`, and shows its `progress` if a person is looking.
    pub(crate) fn with_progress<T>(
        &self,
        label: &'static str,
        progress: impl Fn() -> (usize, usize) + Send,
        work: impl FnOnce() -> T,
    ) -> T {
        let is_for_people = self.format == MessageFormat::Human && self.transcript.is_none();
        if is_for_people && std::io::stderr().is_terminal() {
            progress::during(label, progress, work)
        } else {
            work()
        }
    }

    /// Passes on what one of the user's programs printed.
    pub(crate) fn tool(&mut self, name: &str, text: &str) {
        if !text.trim().is_empty() {
            self.send(&Event::Tool { name, text }, Some(text.trim_end().to_owned()));
        }
    }

    pub(crate) fn diagnostics(&mut self, build: &Build) {
        if !build.printed.is_empty() {
            self.say(build.printed.trim_end());
        }
        self.each(&build.diagnostics);
        if !build.proofs.is_empty() {
            self.proofs(&build.proofs);
        }
    }

    fn proofs(&mut self, proofs: &[Proof]) {
        let mut proved = 0;
        let mut bounded = 0;
        let mut refuted = 0;
        let mut undecided = Vec::new();
        let mut lines = String::new();
        for proof in proofs {
            match &proof.verdict {
                Verdict::Proved => proved += 1,
                Verdict::ProvedUpTo(_) => bounded += 1,
                Verdict::Undecided(reason) => {
                    lines += &format!("{proof}\n");
                    undecided.push(Undecided {
                        function: &proof.function,
                        pass: proof.pass.map(Pass::name),
                        reason,
                    });
                }
                _ => refuted += 1,
            }
        }
        lines += &format!(
            "checked {} changes: {proved} proved, {bounded} proved up to the loop bound, {} undecided, {refuted} refuted",
            proofs.len(),
            undecided.len()
        );
        self.send(&Event::Verified { proved, bounded, refuted, undecided }, Some(lines));
    }

    pub(crate) fn each(&mut self, diagnostics: &[Diagnostic]) {
        for mut diagnostic in diagnostics.iter().cloned() {
            // IR may name anything as its source, a pipe or a device too.
            let read = |path: &Utf8Path| path.is_file().then(|| std::fs::read(path).ok())?;
            diagnostic.quote_source(files::working_folder(), read);
            let level = if diagnostic.level == Level::Error { "error" } else { "warning" };
            let place = diagnostic.location.as_ref();
            let place =
                place.map(|at| Place { file: at.file.as_str(), line: at.line, column: at.column });
            let event = Event::Diagnostic { level, message: &diagnostic.message, place };
            self.send(&event, Some(diagnostic.to_colored_string()));
        }
    }

    pub(crate) fn end(&mut self, build: &Build, took: Duration) {
        if !build.succeeded() {
            return self.failed();
        }
        let Build { functions, ref recompiled, ref queries, .. } = *build;
        let event = Event::Built { functions, recompiled, queries, micros: took.as_micros() };
        self.send(&event, self.announces_builds.then(|| summary(build, took)));
    }

    /// A build that failed for a reason outside the compiler, such as a missing file.
    pub(crate) fn failure(&mut self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        let event = Event::Diagnostic { level: "error", message: &message, place: None };
        self.send(&event, Some(format!("{ERROR}error{ERROR:#}: {message}")));
        self.failed();
    }

    fn failed(&mut self) {
        let line = self.announces_builds.then(|| "failed; the output is as it was".to_owned());
        self.send(&Event::Failed, line);
    }

    fn send(&mut self, event: &Event<'_>, for_people: Option<String>) {
        let line = match self.format {
            MessageFormat::Human => for_people,
            MessageFormat::Json => serde_json::to_string(event).ok(),
        };
        line.inspect(|line| self.say(line));
    }

    fn say(&mut self, line: &str) {
        let line = format!("{line}\n");
        match &mut self.transcript {
            Some(transcript) => transcript.extend(anstream::adapter::strip_str(&line)),
            // With standard error closed there is nobody left to tell, and the build is unaffected.
            None => _ = anstream::stderr().write_all(line.as_bytes()),
        }
    }
}

fn summary(build: &Build, took: Duration) -> String {
    const MAX_NAMES: usize = 3;
    let count = build.recompiled.len();
    let recompiled = match count {
        0 => "nothing".to_owned(),
        1..=MAX_NAMES => build.recompiled.join(", "),
        _ => format!("{count} functions"),
    };
    format!("built in {took:.1?}: recompiled {recompiled}, reused {}", build.functions - count)
}
