use std::convert::Infallible;
use std::process::ExitCode;

use clap::Args;

use super::build::Build;
use crate::job::Job;
use crate::watcher::Watcher;

#[derive(Args)]
#[command(after_help = "Examples:
  warpline watch kernels.cu --arch sm_90 --emit cubin -o kernels.cubin
  warpline watch kernels.ll --per-kernel out")]
pub(crate) struct Watch {
    #[command(flatten)]
    build: Build,
}

impl Watch {
    pub(crate) fn run(self) -> Result<ExitCode, clap::Error> {
        let mut job = self.build.into_job_on_files("`watch`")?;
        job.reporter.announces_builds = true;
        let Err(error) = watch(&mut job);
        job.reporter.failure(&error);
        Ok(ExitCode::FAILURE)
    }
}

fn watch(job: &mut Job) -> anyhow::Result<Infallible> {
    let mut watcher = Watcher::new()?;
    watcher.follow(job.files_read())?;
    loop {
        let monitor = watcher.start_build();
        // A file that was replaced is watched before it is read. Otherwise it would have to be read
        // again unprompted, perhaps in the middle of the next save.
        watcher.renew()?;
        job.run_if_changed(&monitor);
        // A file that the build has only now found may have been saved since it was read.
        if !watcher.follow(job.files_read())? {
            watcher.wait();
        }
    }
}
