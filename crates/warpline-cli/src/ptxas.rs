//! The flags for ptxas, and running it where a person may be waiting.

use camino::Utf8PathBuf;
use clap::Args;
use warpline::{Arch, Monitor, Options};
use warpline_cuda::ptxas::{Assembler, NamedFiles, Ptxas};
use warpline_cuda::tool::Stop;

use crate::interrupt;
use crate::report::Reporter;

#[derive(Args, Clone)]
pub(crate) struct PtxasFlags {
    /// The ptxas to run [default: the one on PATH, or else in the CUDA toolkit]
    #[arg(long, value_name = "PATH", env = "WARPLINE_PTXAS")]
    ptxas: Option<Utf8PathBuf>,

    /// Pass an argument on to ptxas, as in --ptxas-arg=-v
    ///
    /// A file that the argument names is watched, and goes into --depfile.
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    ptxas_arg: Vec<String>,
}

impl PtxasFlags {
    pub(crate) fn new(program: Utf8PathBuf, arguments: Vec<String>) -> PtxasFlags {
        PtxasFlags { ptxas: Some(program), ptxas_arg: arguments }
    }

    pub(crate) fn names_a_program(&self) -> bool {
        self.ptxas.is_some()
    }

    pub(crate) fn named_files(&self) -> NamedFiles {
        NamedFiles::read(&self.ptxas_arg)
    }

    pub(crate) fn verbose(mut self) -> PtxasFlags {
        self.ptxas_arg.push("-v".into());
        self
    }

    pub(crate) fn find(&self, options: &Options) -> anyhow::Result<Ptxas> {
        Ptxas::find(self.ptxas.as_deref(), options.source.toolkit.as_deref())
    }

    pub(crate) fn set_up(&self, ptxas: Ptxas, arch: Arch, options: &Options) -> Assembler {
        let lines = options.source.line_info.then(|| "-lineinfo".to_owned());
        let arguments: Vec<_> = lines.into_iter().chain(self.ptxas_arg.clone()).collect();
        ptxas.for_arch(&arch.to_string(), &arguments, options.cache(), options.jobs)
    }
}

/// Does `work` with `assembler`, under a progress bar, until it is cancelled.
pub(crate) fn attend<T>(
    assembler: &Assembler,
    monitor: &Monitor,
    reporter: &Reporter,
    work: impl FnOnce(Stop<'_>) -> T,
) -> T {
    let work = || work(&interrupt::or_cancelled(monitor));
    interrupt::deferred(|| reporter.with_progress("ptxas", || assembler.progress(), work))
}
