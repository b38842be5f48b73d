use std::fmt::Write;
use std::process::ExitCode;

use camino::Utf8PathBuf;
use clap::Args;
use warpline::{Compiler, OptLevel, Options};

use crate::files;
use crate::report::{MessageFormat, Reporter};

/// Run kernels on the CPU, from IR or from PTX
#[derive(Args)]
#[command(after_help = "Example:
  warpline run kernels.ptx launches.json

The status is 1 after a fault or if a buffer is not as expected, and 3 if something is not supported.")]
pub(crate) struct Run {
    /// LLVM IR, or PTX in a file whose name ends in .ptx; `-` is standard input
    module: Utf8PathBuf,

    /// What to launch, in JSON; `-` is standard input
    launches: Utf8PathBuf,

    /// Save the launch file, with each buffer expecting what it ends up holding
    #[arg(short, long, value_name = "OUT")]
    output: Option<Utf8PathBuf>,

    /// Take from this library of IR, such as libdevice, what the module's IR lacks
    #[arg(long, value_name = "FILE")]
    link: Vec<Utf8PathBuf>,

    /// How many elements of each buffer to print
    #[arg(long, value_name = "N", default_value_t = 16)]
    show: u16,

    /// Report an endless loop once one block has executed this many instructions
    #[arg(long, value_name = "N", default_value_t = 100_000_000)]
    max_steps: u64,

    /// How to write messages to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

impl Run {
    pub(crate) fn run(self) -> ExitCode {
        let mut reporter = Reporter::new(self.message_format);
        self.execute(&mut reporter).unwrap_or_else(|error| {
            reporter.failure(&error);
            ExitCode::FAILURE
        })
    }

    fn execute(self, reporter: &mut Reporter) -> anyhow::Result<ExitCode> {
        let mut options = Options::default();
        options.opt_level = OptLevel::O0;
        let mut compiler = Compiler::new(options);
        compiler.set_source(files::display_name(&self.module), files::read(&self.module)?);
        for library in &self.link {
            compiler.set_library(library, files::read(library)?);
        }
        let launches = files::read(&self.launches)?;
        let execution =
            compiler.run(files::display_name(&self.launches), &launches, self.max_steps);

        let mut listing = execution.printed.clone();
        if !listing.is_empty() && !listing.ends_with('\n') {
            listing.push('\n');
        }
        for launch in &execution.launches {
            writeln!(listing, "{}: {} instructions", launch.kernel, launch.instructions)?;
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
}
