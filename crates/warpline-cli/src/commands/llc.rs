use camino::Utf8PathBuf;
use clap::Args;
use warpline::{Arch, OptLevel, Options, PtxVersion};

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

    /// The GPU, such as sm_90a [default: the module's, or else sm_75]
    #[arg(long, value_name = "SM")]
    mcpu: Option<Arch>,

    /// The PTX version, such as +ptx87
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', value_parser = ptx_feature)]
    mattr: Vec<PtxVersion>,

    /// The target
    #[arg(long, value_name = "NAME", value_parser = ["nvptx64", "nvptx"])]
    march: Option<String>,

    /// The target, as a triple such as nvptx64-nvidia-cuda
    #[arg(long, value_name = "TRIPLE", value_parser = nvptx_triple)]
    mtriple: Option<String>,

    /// What to produce
    #[arg(long, value_name = "KIND", value_parser = ["asm"])]
    filetype: Option<String>,
}

fn ptx_feature(feature: &str) -> Result<PtxVersion, String> {
    let version = feature.trim_start_matches('+').strip_prefix("ptx");
    version.ok_or("only `+ptxNN` is known")?.parse().map_err(|error| format!("{error}"))
}

fn nvptx_triple(triple: &str) -> Result<String, &'static str> {
    if triple.starts_with("nvptx") { Ok(triple.into()) } else { Err("only NVPTX is supported") }
}

impl Llc {
    pub(crate) fn into_job(self) -> Job {
        let mut options = Options::default();
        options.arch = self.mcpu;
        options.ptx_version = self.mattr.into_iter().max();
        options.opt_level = self.opt_level;
        options.relocatable = true;
        let output = self.output.unwrap_or_else(|| match self.input.extension() {
            _ if is_stream(&self.input) => self.input.clone(),
            Some("ll" | "bc") => self.input.with_extension("s"),
            _ => format!("{}.s", self.input).into(),
        });
        Job::new(vec![self.input], Some(output), options, MessageFormat::Human)
    }
}
