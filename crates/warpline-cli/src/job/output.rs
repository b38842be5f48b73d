//! Writes what a build made, through ptxas if it is to be machine code.

use std::time::Instant;

use anyhow::Context;
use camino::Utf8Path;
use warpline::{Arch, Build, Emit, Monitor, cuda};
use warpline_cuda::depfile;
use warpline_cuda::ptxas::Assembler;

use super::Job;
use crate::{files, per_kernel, ptxas};

impl Job {
    pub(super) fn write(
        &mut self,
        output: &Utf8Path,
        build: &Build,
        monitor: &Monitor,
    ) -> anyhow::Result<()> {
        let start = Instant::now();
        let assembler = self.assembler(build.arch)?;
        // Before the output, so that Make never takes a new output with an old list for current.
        self.write_depfile(output)?;
        match (&build.output, &assembler) {
            (Some(text), None) => files::write(output, text.as_bytes()),
            (Some(ptx), Some(assembler)) => {
                files::write(output, &self.cubin(ptx, assembler, monitor)?)
            }
            (None, assembler) => {
                let reporter = &mut self.reporter;
                per_kernel::write(output, &build.parts, assembler.as_ref(), monitor, reporter)
            }
        }?;
        self.times.ptxas = assembler.map(|_| start.elapsed());
        Ok(())
    }

    /// The cubin for `arch` of PTX that this job has made.
    pub(crate) fn assemble(&mut self, ptx: &str, arch: Arch) -> anyhow::Result<Vec<u8>> {
        let monitor = Monitor::new();
        let assembler = self.assembler(Some(arch))?.context("no ptxas was asked for")?;
        self.cubin(ptx, &assembler, &monitor).map_err(|error| self.locate_error(error, &monitor))
    }

    pub(super) fn assembler(&mut self, arch: Option<Arch>) -> anyhow::Result<Option<Assembler>> {
        let (Some(flags), Some(arch)) = (&self.ptxas, arch) else { return Ok(None) };
        let options = self.compiler.options();
        let ptxas = self.found_ptxas.take().map_or_else(|| flags.find(options), Ok)?;
        Ok(Some(flags.set_up(ptxas, arch, options)))
    }

    pub(super) fn cubin(
        &mut self,
        ptx: &str,
        assembler: &Assembler,
        monitor: &Monitor,
    ) -> anyhow::Result<Vec<u8>> {
        let assembled = ptxas::attend(assembler, monitor, &self.reporter, |stop| {
            assembler.assemble(ptx, &mut self.recent_cubins, stop)
        })?;
        self.reporter.tool("ptxas", &cuda::with_readable_names(&assembled.messages));
        Ok(assembled.cubin)
    }

    fn write_depfile(&self, output: &Utf8Path) -> anyhow::Result<()> {
        let Some(path) = &self.depfile else { return Ok(()) };
        let target = match self.compiler.options().emit {
            Emit::PtxPerKernel => &per_kernel::index_path(output, self.ptxas.is_some()),
            _ => output,
        };
        let given: Vec<_> =
            self.inputs.iter().filter(|it| !files::is_stream(it)).cloned().collect();
        files::write(path, depfile::write(target, &given, &self.files_found())?.as_bytes())
    }
}
