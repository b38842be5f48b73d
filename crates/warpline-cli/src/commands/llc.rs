use camino::Utf8PathBuf;
use clap::Args;
use warpline::{OptLevel, Options};

use crate::files::is_stream;
use crate::job::Job;
use crate::report::MessageFormat;

/// Compile with the command line of LLVM's llc; a flag takes one dash or two
#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "Example:\n  warpline llc -mcpu=sm_90 -O3 in.ll -o out.ptx"
)]
pub(crate) struct Llc {
    /// LLVM IR; `-` is standard input
    #[arg(default_value = "-")]
    input: Utf8PathBuf,

    /// Where to write the PTX [default: the input's name, ending in .s]
    #[arg(short, value_name = "OUT")]
    output: Option<Utf8PathBuf>,

    /// How hard to optimise, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2")]
    opt_level: OptLevel,
}

impl Llc {
    pub(crate) fn into_job(self) -> Job {
        let mut options = Options::default();
        options.opt_level = self.opt_level;
        let output = self.output.unwrap_or_else(|| match self.input.extension() {
            _ if is_stream(&self.input) => self.input.clone(),
            Some("ll" | "bc") => self.input.with_extension("s"),
            _ => format!("{}.s", self.input).into(),
        });
        Job::new(vec![self.input], Some(output), options, MessageFormat::Human)
    }
}
