use std::process::ExitCode;

use clap::Args;
use warpline_cuda::Standby;

use super::build::Build;
use crate::interrupt;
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
        let result = Watcher::new().and_then(|mut watcher| {
            if job.has_cuda_source() {
                watch_with_standby(&mut job, &mut watcher)
            } else {
                watch(&mut job, &mut watcher)
            }
        });
        result.unwrap_or_else(|error| job.reporter.failure(&error));
        Ok(ExitCode::FAILURE)
    }
}

/// The clang that stands by has temporary files, so Ctrl-C has to wait until they are removed.
fn watch_with_standby(job: &mut Job, watcher: &mut Watcher) -> anyhow::Result<()> {
    interrupt::deferred(|| {
        interrupt::when_pending(watcher.waker())?;
        job.front_end.standby = Some(Standby::default());
        let result = watch(job, watcher);
        job.front_end.standby = None;
        result
    })
}

fn watch(job: &mut Job, watcher: &mut Watcher) -> anyhow::Result<()> {
    watcher.follow(job.files_read())?;
    loop {
        let monitor = watcher.start_build();
        if interrupt::is_pending() {
            return Ok(());
        }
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
