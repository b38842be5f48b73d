//! What goes to standard error, for people or as JSON.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use clap::ValueEnum;
use serde::Serialize;
use warpline::{Build, Level};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum MessageFormat {
    Human,
    /// One object on each line
    Json,
}

pub(crate) struct Reporter {
    pub(crate) format: MessageFormat,
    /// Whether people too get a line at the end of each build.
    pub(crate) announces_builds: bool,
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
    Built {
        functions: usize,
        recompiled: &'a [String],
        queries: &'a BTreeMap<&'a str, usize>,
        micros: u128,
    },
    Failed,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: usize,
    column: usize,
}

impl Reporter {
    pub(crate) fn diagnostics(&self, build: &Build) {
        if !build.printed.is_empty() {
            say(build.printed.trim_end());
        }
        for diagnostic in &build.diagnostics {
            let level = if diagnostic.level == Level::Error { "error" } else { "warning" };
            let place = diagnostic.location.as_ref();
            let place =
                place.map(|at| Place { file: at.file.as_str(), line: at.line, column: at.column });
            let event = Event::Diagnostic { level, message: &diagnostic.message, place };
            self.send(&event, || Some(diagnostic.to_colored_string()));
        }
    }

    pub(crate) fn end(&self, build: &Build, took: Duration) {
        if build.output.is_none() {
            return self.failed();
        }
        let Build { functions, ref recompiled, ref queries, .. } = *build;
        let event = Event::Built { functions, recompiled, queries, micros: took.as_micros() };
        self.send(&event, || self.announces_builds.then(|| summary(build, took)));
    }

    /// A build that failed for a reason outside the compiler, such as a missing file.
    pub(crate) fn failure(&self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        let event = Event::Diagnostic { level: "error", message: &message, place: None };
        self.send(&event, || Some(format!("error: {message}")));
        self.failed();
    }

    fn failed(&self) {
        self.send(&Event::Failed, || {
            self.announces_builds.then(|| "failed; the output is as it was".to_owned())
        });
    }

    fn send(&self, event: &Event<'_>, for_people: impl FnOnce() -> Option<String>) {
        let line = match self.format {
            MessageFormat::Human => for_people(),
            MessageFormat::Json => serde_json::to_string(event).ok(),
        };
        line.inspect(|line| say(line));
    }
}

fn summary(build: &Build, took: Duration) -> String {
    const MOST_NAMES: usize = 3;
    let count = build.recompiled.len();
    let recompiled = match count {
        1..=MOST_NAMES => build.recompiled.join(", "),
        _ => format!("{count} functions"),
    };
    format!("built in {took:.1?}: recompiled {recompiled}, reused {}", build.functions - count)
}

/// With standard error closed there is nobody left to tell, and the build itself is unaffected.
fn say(line: &str) {
    _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}
