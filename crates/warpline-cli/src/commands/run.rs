use std::fmt::Write;
use std::process::ExitCode;

use anyhow::Context;
use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};
use warpline::Execution;

use super::reading::Reading;
use crate::files;
use crate::report::{MessageFormat, Reporter};

pub(super) const MAX_STEPS: u64 = 100_000_000;

#[derive(Args)]
#[command(after_help = "Examples:
  warpline run kernels.cu launches.json
  warpline run kernels.ptx launches.json

The status is 1 after a fault or if a buffer is not as expected, and 3 if something is not supported.")]
pub(crate) struct Run {
    /// CUDA source in a .cu file, PTX in a .ptx file, or LLVM IR; `-` is standard input
    module: Utf8PathBuf,

    /// What to launch, in JSON; `-` is standard input
    launches: Utf8PathBuf,

    /// Save the launch file, with each buffer expecting what it ends up holding
    #[arg(short, long, value_name = "OUT")]
    output: Option<Utf8PathBuf>,

    /// Take from this library of IR what the module lacks; libdevice is found without it
    #[arg(long, value_name = "FILE")]
    link: Vec<Utf8PathBuf>,

    #[command(flatten)]
    reading: Reading,

    /// Where to run them
    #[arg(long, default_value = "cpu")]
    device: Device,

    /// On a GPU, launch each kernel this many times more, and print the shortest time
    #[arg(long, value_name = "N", default_value_t = 0)]
    repeat: u32,

    /// How many elements of each buffer to print
    #[arg(long, value_name = "N", default_value_t = 16)]
    show: u16,

    /// Report an endless loop once one block has executed this many instructions
    #[arg(long, value_name = "N", default_value_t = MAX_STEPS)]
    max_steps: u64,

    /// How to write messages to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    Cpu,
    /// The first GPU, through NVIDIA's driver
    Cuda,
}

impl Run {
    pub(crate) fn run(self) -> Result<ExitCode, clap::Error> {
        // The launch file may be brought up to date in place.
        files::spare(self.link.iter().chain([&self.module]), &self.output)?;
        Ok(Reporter::new(self.message_format).conclude(|reporter| self.execute(reporter)))
    }

    fn execute(self, reporter: &mut Reporter) -> anyhow::Result<ExitCode> {
        let execution = match self.device {
            Device::Cpu => self.on_cpu()?,
            Device::Cuda => self.on_gpu()?,
        };
        let mut listing = execution.printed.clone();
        if !listing.is_empty() && !listing.ends_with('\n') {
            listing.push('\n');
        }
        for launch in &execution.launches {
            let cost = match (self.device, launch.time) {
                (Device::Cpu, _) => format!(" {} instructions", launch.instructions),
                (Device::Cuda, Some(time)) => format!(" {:.1} µs", time.as_secs_f64() * 1e6),
                (Device::Cuda, None) => String::new(),
            };
            writeln!(listing, "{}:{cost}", launch.kernel)?;
            for buffer in &launch.buffers {
                writeln!(listing, "  {buffer:.*}", self.show.into())?;
            }
        }
        if !self.output.as_deref().is_some_and(files::is_stream) {
            files::write("-".into(), listing.as_bytes())?;
        }
        reporter.each(&execution.diagnostics);
        if let Some((path, saved)) =
            self.output.and_then(|path| Some((path, execution.to_launch_file()?)))
        {
            files::write(&path, saved.as_bytes())?;
        }
        Ok(match (execution.succeeded(), execution.is_unsupported) {
            (true, _) => ExitCode::SUCCESS,
            (false, false) => ExitCode::FAILURE,
            (false, true) => ExitCode::from(3),
        })
    }

    fn on_cpu(&self) -> anyhow::Result<Execution> {
        let mut job = self.reading.load(&self.module, &self.link, self.message_format)?;
        let launches = files::read(&self.launches)?;
        Ok(job.compiler.run(files::display_name(&self.launches), &launches, self.max_steps))
    }

    fn on_gpu(&self) -> anyhow::Result<Execution> {
        let ptx = if self.module.extension() == Some("ptx") {
            files::read(&self.module)?
        } else {
            let mut job = self.reading.job(&self.module, self.message_format);
            job.libraries.clone_from(&self.link);
            job.build_quietly()?.output.context("there is no PTX to run")?.into()
        };
        let launches = files::read(&self.launches)?;
        Ok(warpline::run_on_gpu(&ptx, files::display_name(&self.launches), &launches, self.repeat))
    }
}
