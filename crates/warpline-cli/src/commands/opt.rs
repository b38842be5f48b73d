use camino::Utf8PathBuf;
use clap::Args;
use warpline::{Emit, OptLevel, Options, Pass};

use crate::job::Job;
use crate::report::MessageFormat;

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "Example:\n  warpline opt -passes=slsr,nary-reassociate -S in.ll"
)]
pub(crate) struct Opt {
    /// LLVM IR; `-` is standard input
    #[arg(default_value = "-")]
    input: Utf8PathBuf,

    /// Where to write the IR; `-` is standard output
    #[arg(short, value_name = "OUT", default_value = "-")]
    output: Utf8PathBuf,

    /// The passes to run, with commas between them
    ///
    /// print<domtree>, print<loops> and print<scalar-evolution> show an analysis.
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    passes: Vec<Pass>,

    /// Run the passes of this level instead
    #[arg(short = 'O', value_name = "LEVEL", conflicts_with = "passes")]
    opt_level: Option<OptLevel>,

    /// Write text; there is no other form of output
    #[arg(short = 'S', required_unless_present = "disable_output")]
    _text: bool,

    /// Write no IR, as with `print<...>` passes
    #[arg(long)]
    disable_output: bool,

    /// How much work speculative-execution may hoist above one branch [default: 7]
    ///
    /// It is counted in operations of the source, whatever their width; fdiv and frem count as four.
    #[arg(long, value_name = "N")]
    spec_exec_max_speculation_cost: Option<u32>,

    /// How many instructions speculative-execution may leave behind [default: 5]
    #[arg(long, value_name = "N")]
    spec_exec_max_not_hoisted: Option<u32>,
}

impl Opt {
    pub(crate) fn into_job(self) -> Job {
        let mut options = Options::default();
        options.emit = Emit::Llvm;
        match self.opt_level {
            Some(level) => options.opt_level = level,
            None => options.passes = Some(self.passes),
        }
        options.max_speculation_cost = self.spec_exec_max_speculation_cost;
        options.max_not_hoisted = self.spec_exec_max_not_hoisted;
        let output = (!self.disable_output).then_some(self.output);
        Job::new(vec![self.input], output, options, MessageFormat::Human)
    }
}
