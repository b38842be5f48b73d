//! Finds the source lines for a build's messages, by building again with line information.
//!
//! Lines slow the front end down, and most builds have nothing to say. So only one that has pays
//! for them, and only after its output is written.

use warpline::{Build, Diagnostic, Emit, Monitor, cuda};
use warpline_cuda::ptxas::Rejected;

use super::Job;
use crate::report::MessageFormat;

impl Job {
    pub(super) fn locate_diagnostics(&self, build: &mut Build, monitor: &Monitor) {
        if let Some(located) = self.located_diagnostics(build, monitor) {
            build.diagnostics = located;
        }
    }

    /// `error` as it is, unless ptxas gave it.
    pub(super) fn locate_error(&self, error: anyhow::Error, monitor: &Monitor) -> anyhow::Error {
        let located = || {
            let (mut job, build) = self.build_with_lines(monitor)?;
            let assembler = job.assembler(build.arch).ok()??;
            job.cubin(build.output.as_ref()?, &assembler, monitor).err()
        };
        if !error.is::<Rejected>() {
            return error;
        }
        anyhow::Error::msg(cuda::with_readable_names(&located().unwrap_or(error).to_string()))
    }

    fn located_diagnostics(&self, build: &Build, monitor: &Monitor) -> Option<Vec<Diagnostic>> {
        build.diagnostics.first()?;
        let (_, located) = self.build_with_lines(monitor)?;
        // The source may have been saved meanwhile.
        let is_alike = located.succeeded() == build.succeeded() && !located.diagnostics.is_empty();
        is_alike.then_some(located.diagnostics)
    }

    fn build_with_lines(&self, monitor: &Monitor) -> Option<(Job, Build)> {
        let mut options = self.compiler.options().clone();
        if options.source.line_info
            || !self.has_cuda_source()
            || self.inputs.iter().any(|input| crate::files::is_stream(input))
        {
            return None;
        }
        options.source.line_info = true;
        if options.emit == Emit::PtxPerKernel {
            options.emit = Emit::Ptx;
        }
        let mut job = Job::new(self.inputs.clone(), None, options, MessageFormat::Human);
        job.libraries.clone_from(&self.libraries);
        job.front_end.takes_all_for_cuda = self.front_end.takes_all_for_cuda;
        job.ptxas.clone_from(&self.ptxas);
        // The tools have had their say.
        job.reporter.transcript = Some(String::new());
        job.load(monitor).ok()?;
        let build = job.compile(monitor).ok()?;
        Some((job, build))
    }
}
