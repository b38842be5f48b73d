//! Turns source files into IR, with clang or the user's command, and remembers which files that read.

mod template;

use std::collections::BTreeMap;

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use warpline::{Compiler, Monitor, cuda};
use warpline_cuda::{Dependencies, Standby};

use self::template::Stamps;
pub(crate) use self::template::Template;
use crate::report::Reporter;
use crate::{files, interrupt};

#[derive(Default)]
pub(crate) struct FrontEnd {
    /// In place of clang.
    pub(crate) template: Option<Template>,
    /// Whatever the files are called.
    pub(crate) takes_all_for_cuda: bool,
    /// For a process that waits for the next save.
    pub(crate) standby: Option<Standby>,
    runs: BTreeMap<Utf8PathBuf, Run>,
}

/// The last run for one input. It has stamps if it was the user's command, and else dependencies.
#[derive(Default)]
struct Run {
    stamps: Stamps,
    dependencies: Dependencies,
    verdict: Option<Result<(), String>>,
    /// They quote the source, comments included.
    had_messages: bool,
}

impl FrontEnd {
    pub(crate) fn is_needed_for(&self, input: &Utf8Path) -> bool {
        match self.template {
            Some(_) => !matches!(input.extension(), Some("ll" | "bc")) && !files::is_stream(input),
            None => self.takes_all_for_cuda || cuda::is_source(input),
        }
    }

    /// How the last run for this input ended, unless a file that it read has changed since.
    pub(crate) fn standing_verdict(&self, input: &Utf8Path) -> Option<anyhow::Result<()>> {
        let run = self.runs.get(input)?;
        let is_current = |_: &_| run.stamps.are_current() && run.dependencies.is_current();
        Some(run.verdict.clone().filter(is_current)?.map_err(anyhow::Error::msg))
    }

    /// Whether the last run's IR still holds, since only the input's comments have changed.
    pub(crate) fn accept_new_comments(&mut self, input: &Utf8Path) -> bool {
        let is_clean = |run: &&mut Run| run.verdict == Some(Ok(())) && !run.had_messages;
        let run = self.runs.get_mut(input).filter(is_clean);
        run.is_some_and(|run| run.dependencies.accept_new_comments())
    }

    /// Gives `compiler` the IR of `input`.
    pub(crate) fn translate(
        &mut self,
        input: &Utf8Path,
        compiler: &mut Compiler,
        monitor: &Monitor,
        reporter: &mut Reporter,
    ) -> anyhow::Result<()> {
        let run = self.runs.entry(input.to_owned()).or_default();
        run.verdict = None;
        let stop = interrupt::or_cancelled(monitor);
        let ir = match &self.template {
            Some(it) => interrupt::deferred(|| it.run(input, &mut run.stamps, &stop, reporter)),
            None => {
                let translation = interrupt::deferred(|| {
                    cuda::translate(compiler, input, self.standby.as_mut(), &stop)
                })?;
                reporter.tool("front-end", &translation.messages);
                run.had_messages = !translation.messages.is_empty();
                run.dependencies = translation.dependencies;
                translation.output.with_context(|| format!("clang cannot compile {input}"))
            }
        };
        // After a cancellation the stamps may be right though the contents are not.
        run.verdict = (!monitor.is_cancelled())
            .then(|| ir.as_ref().map(drop).map_err(|error| format!("{error:#}")));
        compiler.set_source(cuda::ir_name(input), ir?);
        Ok(())
    }

    /// Makes every input be translated again, whatever the time stamps say.
    pub(crate) fn forget(&mut self) {
        self.runs.clear();
    }

    /// The inputs and their headers.
    pub(crate) fn files_read(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.runs.values().flat_map(|run| run.stamps.paths().chain(run.dependencies.files()))
    }

    /// The places where a new header would be found first.
    pub(crate) fn lookups(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.dependencies().flat_map(Dependencies::lookups)
    }

    pub(crate) fn dependencies(&self) -> impl Iterator<Item = &Dependencies> {
        self.runs.values().map(|run| &run.dependencies)
    }
}
