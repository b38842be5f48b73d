use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};
use warpline::Emit;

use super::compilation::Compilation;
use crate::files::is_stream;
use crate::job::Job;
use crate::ptxas::PtxasFlags;
use crate::report::MessageFormat;
use crate::usage_error;

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:
  warpline build kernels.cu --arch sm_90 -I include -D TILE=32 -o kernels.ptx
  warpline build kernels.ll --per-kernel out --emit cubin --cache-dir ~/.cache/warpline"
)]
pub(crate) struct Build {
    #[command(flatten)]
    compilation: Compilation,

    /// Where to write the result; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: Utf8PathBuf,

    /// In place of -o: write one self-contained file for each kernel into this folder
    ///
    /// Kernels that reach the same writable variable share a file, named after the first of them,
    /// and so do all kernels of a module with `module asm`. A name of over 200 characters, or one
    /// that differs from another only in case, ends in a digest. What no kernel reaches is left
    /// out. If ptxas fails on one kernel, no file is written.
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    per_kernel: Option<Utf8PathBuf>,

    /// What to produce
    ///
    /// For a cubin, ptxas runs only on the kernels that changed. It gets the whole module for sm_100
    /// and later; with line information, an alias or the address of a function; and with a
    /// --ptxas-arg other than those for its level, registers, caches and messages.
    #[arg(long, value_name = "KIND", default_value = "ptx")]
    emit: Kind,

    #[command(flatten)]
    ptxas: PtxasFlags,

    /// Write a rule for Make or Ninja that lists all files read
    ///
    /// Its target is the -o file, or the index of the --per-kernel folder. A name that Make would
    /// misread is refused: one with a line break, a tab or one of `;|=%*?[`, one that starts with
    /// `~`, and one that ends in `\`, `)` or `&`.
    #[arg(long, value_name = "FILE")]
    depfile: Option<Utf8PathBuf>,

    /// Compile what the cache holds too, and fail if the two differ
    #[arg(long)]
    check_cache: bool,

    /// Check what each pass makes of each function; needs z3
    #[arg(long)]
    verify: bool,

    #[command(flatten)]
    prover: super::verify::ProverFlags,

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
        if self.compilation.inputs.iter().chain([self.destination()]).any(|path| is_stream(path)) {
            return Err(usage_error(format!("{user} needs files as inputs, and -o with a file")));
        }
        self.into_job()
    }

    pub(crate) fn into_job(self) -> Result<Job, clap::Error> {
        let destination = self.destination().clone();
        self.check_destination().map_err(usage_error)?;
        self.compilation.spare_inputs([&destination].into_iter().chain(&self.depfile))?;
        let mut options = self.compilation.options();
        options.verify = self.verify.then(|| self.prover.into());
        options.check_cache = self.check_cache;
        options.emit = match self.emit {
            Kind::Llvm => Emit::Llvm,
            Kind::Ptx | Kind::Cubin if self.per_kernel.is_some() => Emit::PtxPerKernel,
            Kind::Ptx | Kind::Cubin => Emit::Ptx,
        };
        let mut job = self.compilation.into_job(Some(destination), options, self.message_format);
        job.ptxas = (self.emit == Kind::Cubin).then_some(self.ptxas);
        job.depfile = self.depfile;
        Ok(job)
    }

    fn destination(&self) -> &Utf8PathBuf {
        self.per_kernel.as_ref().unwrap_or(&self.output)
    }

    fn check_destination(&self) -> Result<(), &'static str> {
        match (self.per_kernel.is_some(), is_stream(self.destination())) {
            (true, true) => Err("--per-kernel needs a folder"),
            (true, _) if self.emit == Kind::Llvm => Err("--per-kernel writes PTX or cubins"),
            (_, true) if self.depfile.is_some() => Err("--depfile needs -o with a file"),
            _ => Ok(()),
        }
    }
}
