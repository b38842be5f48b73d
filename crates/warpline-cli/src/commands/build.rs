use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};
use warpline::{Arch, Emit, OptLevel, Options, Pass, PtxVersion};

use crate::job::Job;
use crate::report::MessageFormat;

/// Compile LLVM IR to PTX
#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "Example:\n  warpline build kernels.ll -o kernels.ptx"
)]
pub(crate) struct Build {
    /// LLVM IR; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<Utf8PathBuf>,

    /// Where to write the result; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: Utf8PathBuf,

    /// The GPU, such as sm_90a [default: the module's, or else sm_75]
    #[arg(long, value_name = "SM")]
    arch: Option<Arch>,

    /// The PTX version, such as 87 [default: the module's, or else the lowest that serves]
    #[arg(long, value_name = "VERSION")]
    ptx: Option<PtxVersion>,

    /// How hard to optimise, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3")]
    opt_level: OptLevel,

    /// Leave a pass out
    #[arg(long, value_name = "NAME")]
    disable_pass: Vec<Pass>,

    /// What to produce
    #[arg(long, value_name = "KIND", default_value = "ptx")]
    emit: Kind,

    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// How to write messages to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Ptx,
    /// The optimised IR
    Llvm,
}

impl Build {
    pub(crate) fn into_job(self) -> Job {
        let mut options = Options::default();
        options.arch = self.arch;
        options.ptx_version = self.ptx;
        options.opt_level = self.opt_level;
        options.disabled_passes = self.disable_pass;
        options.jobs = self.jobs;
        options.emit = match self.emit {
            Kind::Ptx => Emit::Ptx,
            Kind::Llvm => Emit::Llvm,
        };
        Job::new(self.inputs, Some(self.output), options, self.message_format)
    }
}
