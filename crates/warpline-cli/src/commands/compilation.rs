//! The flags that say what to compile and how, which `build`, `watch` and `explain` share.

use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use clap::Args;
use warpline::{Arch, OptLevel, Options, Pass, PtxVersion};

use crate::files;
use crate::front_end::{FrontEnd, Template};
use crate::job::Job;
use crate::llvm_flags::reflect_answer;
use crate::report::MessageFormat;

#[derive(Args)]
pub(super) struct Compilation {
    /// LLVM IR; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub(super) inputs: Vec<Utf8PathBuf>,

    /// Turn each input that is no .ll or .bc file into IR with this command
    ///
    /// It is given `INPUT -o IR -MD -MF DEPFILE`, as clang expects, unless it places {input},
    /// {output} and {depfile} itself.
    #[arg(long, value_name = "COMMAND")]
    front_end: Option<Template>,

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

    /// Take from this library what the inputs use; libdevice is found without it
    #[arg(long, value_name = "FILE")]
    link: Vec<Utf8PathBuf>,

    /// Keep only the kernels and what they reach
    #[arg(long)]
    internalize: bool,

    /// What `__nvvm_reflect` answers, such as __CUDA_PREC_SQRT=0
    #[arg(long, value_name = "NAME=VALUE", value_parser = reflect_answer)]
    reflect: Vec<(String, u32)>,

    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Compilation {
    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.arch = self.arch;
        options.ptx_version = self.ptx;
        options.opt_level = self.opt_level;
        options.disabled_passes = self.disable_pass.clone();
        options.internalize = self.internalize;
        options.reflect = self.reflect.clone();
        options.jobs = self.jobs;
        options
    }

    pub(super) fn into_job(
        self,
        output: Option<Utf8PathBuf>,
        options: Options,
        format: MessageFormat,
    ) -> Job {
        let mut job = Job::new(self.inputs, output, options, format);
        job.front_end = self.front_end.map(FrontEnd::new);
        job.libraries = self.link;
        job
    }

    /// Fails if one of `outputs` is a file that is to be read.
    pub(super) fn spare_inputs<'a>(
        &self,
        outputs: impl IntoIterator<Item = &'a Utf8PathBuf>,
    ) -> Result<(), clap::Error> {
        files::spare(self.inputs.iter().chain(&self.link), outputs)
    }
}
