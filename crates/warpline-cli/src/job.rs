//! A compilation from files to a file, which every command that compiles comes down to.

use std::process::ExitCode;
use std::time::Instant;

use camino::Utf8PathBuf;
use warpline::{Compiler, Options};

use crate::files;
use crate::report::{MessageFormat, Reporter};

pub(crate) struct Job {
    pub(crate) inputs: Vec<Utf8PathBuf>,
    pub(crate) output: Option<Utf8PathBuf>,
    pub(crate) reporter: Reporter,
    compiler: Compiler,
    /// Whether the last run got as far as compiling what the compiler now holds.
    is_current: bool,
}

impl Job {
    pub(crate) fn new(
        inputs: Vec<Utf8PathBuf>,
        output: Option<Utf8PathBuf>,
        options: Options,
        format: MessageFormat,
    ) -> Job {
        let reporter = Reporter { format, announces_builds: false };
        Job { inputs, output, reporter, compiler: Compiler::new(options), is_current: false }
    }

    /// For a process that is about to end.
    pub(crate) fn run_once(mut self) -> ExitCode {
        let succeeded = self.run_if_changed();
        // Freeing the database piece by piece would take a tenth as long as filling it.
        std::mem::forget(self.compiler);
        if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    /// Builds unless the inputs are as they last were, and says whether all went well.
    pub(crate) fn run_if_changed(&mut self) -> bool {
        self.try_run().unwrap_or_else(|error| {
            self.is_current = false;
            self.reporter.failure(&error);
            false
        })
    }

    fn try_run(&mut self) -> anyhow::Result<bool> {
        let start = Instant::now();
        for input in &self.inputs {
            let changed = self.compiler.set_source(files::display_name(input), files::read(input)?);
            self.is_current &= !changed;
        }
        if std::mem::replace(&mut self.is_current, true) {
            return Ok(true);
        }
        let build = self.compiler.compile();
        self.reporter.diagnostics(&build);
        if let (Some(path), Some(text)) = (&self.output, &build.output) {
            files::write(path, text.as_bytes())?;
        }
        self.reporter.end(&build, start.elapsed());
        Ok(build.output.is_some())
    }
}
