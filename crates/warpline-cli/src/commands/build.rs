use std::num::NonZeroUsize;

use bytesize::ByteSize;
use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};
use warpline::{Arch, Emit, OptLevel, Options, Pass, PtxVersion};

use crate::files::is_stream;
use crate::front_end::{FrontEnd, Template};
use crate::job::Job;
use crate::llvm_flags::reflect_answer;
use crate::ptxas::PtxasFlags;
use crate::report::MessageFormat;
use crate::usage_error;

/// Compile LLVM IR to PTX
#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:
  warpline build kernels.ll --arch sm_90 -o kernels.ptx
  warpline build kernels.ll --per-kernel out --emit cubin --cache-dir ~/.cache/warpline"
)]
pub(crate) struct Build {
    /// LLVM IR; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<Utf8PathBuf>,

    /// Where to write the result; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: Utf8PathBuf,

    /// In place of -o: write one self-contained file for each kernel into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    per_kernel: Option<Utf8PathBuf>,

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

    /// What `__nvvm_reflect` answers, such as __CUDA_PREC_SQRT=1
    #[arg(long, value_name = "NAME=VALUE", value_parser = reflect_answer)]
    reflect: Vec<(String, u32)>,

    /// What to produce
    #[arg(long, value_name = "KIND", default_value = "ptx")]
    emit: Kind,

    #[command(flatten)]
    ptxas: PtxasFlags,

    /// Turn each input that is no .ll or .bc file into IR with this command
    ///
    /// It is given `INPUT -o IR -MD -MF DEPFILE`, as clang expects, unless it places {input},
    /// {output} and {depfile} itself.
    #[arg(long, value_name = "COMMAND")]
    front_end: Option<Template>,

    /// Write a rule for Make or Ninja that lists all files read
    #[arg(long, value_name = "FILE")]
    depfile: Option<Utf8PathBuf>,

    /// Keep results in this folder, and reuse them
    // Not a path, since clap would refuse the empty one that turns the cache off.
    #[arg(long, value_name = "DIR", env = "WARPLINE_CACHE_DIR")]
    cache_dir: Option<String>,

    /// The most that the cache may hold, such as 500MB [default: 1GiB]
    #[arg(long, value_name = "SIZE", env = "WARPLINE_CACHE_SIZE")]
    cache_size: Option<ByteSize>,

    /// Compile what the cache holds too, and fail if the two differ
    #[arg(long)]
    check_cache: bool,

    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// How to write messages to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    Ptx,
    /// Machine code, from the ptxas that is installed
    Cubin,
    /// The optimised IR
    Llvm,
}

impl Build {
    /// For a `user` that has no standard streams to give.
    pub(crate) fn into_job_on_files(self, user: &str) -> Result<Job, clap::Error> {
        if self.inputs.iter().chain([self.destination()]).any(|path| is_stream(path)) {
            return Err(usage_error(format!("{user} needs files as inputs, and -o with a file")));
        }
        self.into_job()
    }

    pub(crate) fn into_job(self) -> Result<Job, clap::Error> {
        let destination = self.destination().clone();
        self.check_destination(&destination).map_err(usage_error)?;
        let mut options = Options::default();
        options.arch = self.arch;
        options.ptx_version = self.ptx;
        options.opt_level = self.opt_level;
        options.disabled_passes = self.disable_pass;
        options.internalize = self.internalize;
        options.reflect = self.reflect;
        options.jobs = self.jobs;
        options.cache_dir = self.cache_dir.filter(|folder| !folder.is_empty()).map(Into::into);
        options.cache_size = self.cache_size.map(|size| size.0);
        options.check_cache = self.check_cache;
        options.emit = match self.emit {
            Kind::Llvm => Emit::Llvm,
            Kind::Ptx | Kind::Cubin if self.per_kernel.is_some() => Emit::PtxPerKernel,
            Kind::Ptx | Kind::Cubin => Emit::Ptx,
        };
        let mut job = Job::new(self.inputs, Some(destination), options, self.message_format);
        job.front_end = self.front_end.map(FrontEnd::new);
        job.ptxas = (self.emit == Kind::Cubin).then_some(self.ptxas);
        job.libraries = self.link;
        job.depfile = self.depfile;
        Ok(job)
    }

    fn destination(&self) -> &Utf8PathBuf {
        self.per_kernel.as_ref().unwrap_or(&self.output)
    }

    fn check_destination(&self, destination: &Utf8PathBuf) -> Result<(), String> {
        let place = |path: &Utf8PathBuf| path.canonicalize().ok().filter(|place| place.is_file());
        let is_input = |written: &&Utf8PathBuf| {
            place(written).is_some_and(|at| {
                self.inputs.iter().chain(&self.link).filter_map(place).any(|p| p == at)
            })
        };
        if let Some(input) = [destination].into_iter().chain(&self.depfile).find(is_input) {
            return Err(format!("{input} is an input, and would be overwritten"));
        }
        match (self.per_kernel.is_some(), is_stream(destination)) {
            (true, true) => Err("--per-kernel needs a folder".into()),
            (true, _) if self.emit == Kind::Llvm => Err("--per-kernel writes PTX or cubins".into()),
            (_, true) if self.depfile.is_some() => Err("--depfile needs -o with a file".into()),
            _ => Ok(()),
        }
    }
}
