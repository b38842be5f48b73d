//! What goes to standard error, for people or as JSON.

use std::collections::BTreeMap;
use std::fmt;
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
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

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
    pub(crate) hides_warnings: bool,
    /// If set, it gets the messages in place of standard error.
    pub(crate) transcript: Option<String>,
}

/// How long a build took, and the shares of the tools that ran.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    pub(crate) all: Duration,
    pub(crate) front_end: Option<Duration>,
    pub(crate) ptxas: Option<Duration>,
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
        #[serde(skip_serializing_if = "Option::is_none")]
        front_end_micros: Option<u128>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ptxas_micros: Option<u128>,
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
        Reporter { format, announces_builds: false, hides_warnings: false, transcript: None }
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
            self.send_places_in(text);
        }
    }

    /// For editors: an event for each line of the form `FILE:LINE:COLUMN: error: MESSAGE`.
    fn send_places_in(&mut self, text: &str) {
        const MARKS: [(&str, &str); 3] =
            [(": error: ", "error"), (": fatal error: ", "error"), (": warning: ", "warning")];
        fn parse(line: &str) -> Option<Event<'_>> {
            let split = |(mark, level)| Some((line.split_once(mark)?, level));
            let ((place, message), level) = MARKS.into_iter().find_map(split)?;
            let (place, column) = place.rsplit_once(':')?;
            let (file, line) = place.rsplit_once(':')?;
            let place = Place { file, line: line.parse().ok()?, column: column.parse().ok()? };
            Some(Event::Diagnostic { level, message, place: Some(place) })
        }
        text.lines().filter_map(parse).for_each(|event| self.send(&event, None));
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
        let hides_warnings = self.hides_warnings;
        let is_shown = |it: &&Diagnostic| it.level == Level::Error || !hides_warnings;
        for mut diagnostic in diagnostics.iter().filter(is_shown).cloned() {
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

    pub(crate) fn end(&mut self, build: &Build, took: Times) {
        if !build.succeeded() {
            return self.failed();
        }
        let Build { functions, ref recompiled, ref queries, .. } = *build;
        let event = Event::Built {
            functions,
            recompiled,
            queries,
            micros: took.all.as_micros(),
            front_end_micros: took.front_end.map(|it| it.as_micros()),
            ptxas_micros: took.ptxas.map(|it| it.as_micros()),
        };
        self.send(&event, self.announces_builds.then(|| summary(build, took)));
    }

    /// For people only.
    pub(crate) fn note(&mut self, message: &str) {
        self.say(&format!("note: {message}"));
    }

    pub(crate) fn warning(&mut self, message: &str) {
        let event = Event::Diagnostic { level: "warning", message, place: None };
        self.send(&event, Some(format!("{WARNING}warning{WARNING:#}: {message}")));
    }

    /// A build that failed for a reason outside the compiler, such as a missing file.
    pub(crate) fn failure(&mut self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        let event = Event::Diagnostic { level: "error", message: &message, place: None };
        self.send(&event, Some(format!("{ERROR}error{ERROR:#}: {message}")));
        self.send_places_in(&message);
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

fn summary(build: &Build, took: Times) -> String {
    const MAX_NAMES: usize = 3;
    let count = build.recompiled.len();
    let recompiled = match count {
        0 => "nothing".to_owned(),
        1..=MAX_NAMES => build.recompiled.join(", "),
        _ => format!("{count} functions"),
    };
    format!("built in {took}: recompiled {recompiled}, reused {}", build.functions - count)
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools: Duration = self.front_end.into_iter().chain(self.ptxas).sum();
        let ours = (!tools.is_zero()).then(|| self.all.saturating_sub(tools));
        let shares = [("front end", self.front_end), ("warpline", ours), ("ptxas", self.ptxas)];
        let describe = |(name, time): (_, Option<_>)| Some(format!("{name} {:.1?}", time?));
        let shares: Vec<_> = shares.into_iter().filter_map(describe).collect();
        write!(f, "{:.1?}", self.all)?;
        if shares.is_empty() { Ok(()) } else { write!(f, " ({})", shares.join(", ")) }
    }
}
