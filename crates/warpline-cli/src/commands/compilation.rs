//! The flags that say what to compile and how, which `build`, `watch` and `explain` share.

use camino::Utf8PathBuf;
use clap::Args;
use warpline::{Options, cuda};

use crate::cache_flags::CacheFlags;
use crate::files;
use crate::front_end::Template;
use crate::job::Job;
use crate::option_flags::OptionFlags;
use crate::report::MessageFormat;

#[derive(Args)]
pub(super) struct Compilation {
    /// CUDA source in a .cu file, or LLVM IR; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub(super) inputs: Vec<Utf8PathBuf>,

    /// Turn each input that is no .ll or .bc file into IR with this command, in place of clang
    ///
    /// It is split into words as a shell would, but no shell runs it. It is given
    /// `INPUT -o IR -MD -MF DEPFILE`, as clang expects, unless it places {input}, {output} and
    /// {depfile} itself. The files that its depfile lists are watched, and go into --depfile.
    #[arg(long, value_name = "COMMAND")]
    front_end: Option<Template>,

    #[command(flatten)]
    flags: OptionFlags,

    #[command(flatten)]
    cache: CacheFlags,

    /// Take from this library what the inputs use; libdevice is found without it
    ///
    /// What is taken becomes internal. Of several libraries, the first that has a name wins.
    #[arg(long, value_name = "FILE")]
    link: Vec<Utf8PathBuf>,
}

impl Compilation {
    pub(super) fn options(&self) -> Options {
        let mut options = self.flags.0.clone();
        let has_source = self.inputs.iter().any(|input| cuda::is_source(input));
        self.cache.apply(&mut options, has_source);
        options
    }

    pub(super) fn into_job(
        self,
        output: Option<Utf8PathBuf>,
        options: Options,
        format: MessageFormat,
    ) -> Job {
        let mut job = Job::new(self.inputs, output, options, format);
        job.front_end.template = self.front_end;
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
