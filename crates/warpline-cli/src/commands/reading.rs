//! The flags of the commands that read a program but do not optimise it, `run` and `verify`.

use camino::{Utf8Path, Utf8PathBuf};
use clap::Args;
use warpline::{Monitor, cuda};

use crate::cache_flags::CacheFlags;
use crate::files;
use crate::job::Job;
use crate::option_flags::SourceFlags;
use crate::report::MessageFormat;

#[derive(Args)]
pub(super) struct Reading {
    #[command(flatten)]
    source: SourceFlags,

    #[command(flatten)]
    cache: CacheFlags,
}

impl Reading {
    pub(super) fn job(&self, input: &Utf8Path, format: MessageFormat) -> Job {
        let mut options = self.source.0.clone();
        options.source.line_info = true;
        self.cache.apply(&mut options, cuda::is_source(input));
        Job::new(vec![input.to_owned()], None, options, format)
    }

    /// A job whose compiler has the IR of `input` and the libraries, libdevice too if it is called.
    pub(super) fn load(
        &self,
        input: &Utf8Path,
        libraries: &[Utf8PathBuf],
        format: MessageFormat,
    ) -> anyhow::Result<Job> {
        let mut job = self.job(input, format);
        job.libraries = libraries.to_vec();
        job.load(&Monitor::new())?;
        if let Some(path) = job.compiler.needed_libdevice() {
            job.compiler.set_library(&path, files::read(&path)?);
        }
        Ok(job)
    }
}
