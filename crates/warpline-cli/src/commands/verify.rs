use std::process::ExitCode;

use camino::Utf8PathBuf;
use clap::Args;
use warpline::{Prover, Verification, cuda};

use super::reading::Reading;
use crate::files;
use crate::report::{MessageFormat, Reporter};

#[derive(Args)]
#[command(after_help = "Example:
  warpline verify before.ll after.ll

The status is 0 if it is proved, 1 if there is a counterexample, and 3 if it is undecided.
A proof only up to a loop bound counts as undecided, unless --bound asks for one.")]
pub(crate) struct Verify {
    /// LLVM IR, or CUDA source in a .cu file; `-` is standard input
    before: Utf8PathBuf,

    /// What was made of it; `-` is standard input
    after: Utf8PathBuf,

    #[command(flatten)]
    prover: ProverFlags,

    #[command(flatten)]
    reading: Reading,

    /// How to write messages to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

#[derive(Args, Clone)]
pub(crate) struct ProverFlags {
    /// Accept a proof for the runs in which no loop repeats more often [default: try 2]
    ///
    /// A loop that is certain to repeat is followed 256 rounds further, and a very large function
    /// gets a lower bound. If a loop ends within the bound on no input, bounds of 8 and 32 are tried.
    #[arg(long, value_name = "N")]
    bound: Option<u32>,

    /// The work that z3 may do for one question; with 0, z3 is not used
    ///
    /// It is in millions of z3's `rlimit` units, and also sets how large a formula may grow. With 0,
    /// only algebra and trial inputs decide.
    #[arg(long, value_name = "N", default_value_t = Prover::default().effort)]
    effort: u32,

    /// The z3 program
    #[arg(long, value_name = "PROGRAM", env = "WARPLINE_Z3", default_value_t = Prover::default().z3)]
    z3: Utf8PathBuf,
}

const UNDECIDED: u8 = 3;

impl From<ProverFlags> for Prover {
    fn from(flags: ProverFlags) -> Prover {
        let mut prover = Prover::default();
        prover.bound = flags.bound.unwrap_or(prover.bound);
        prover.effort = flags.effort;
        prover.z3 = flags.z3;
        prover
    }
}

impl Verify {
    pub(crate) fn run(self) -> ExitCode {
        Reporter::new(self.message_format).conclude(|reporter| self.decide(reporter))
    }

    fn compare(&self, prover: &Prover) -> anyhow::Result<Verification> {
        if cuda::is_source(&self.before) || cuda::is_source(&self.after) {
            let load = |input| self.reading.load(input, &[], self.message_format);
            let before = load(&self.before)?.compiler;
            return Ok(warpline::verify_inlined(before, load(&self.after)?.compiler, prover));
        }
        let before = (files::display_name(&self.before), files::read(&self.before)?);
        let after = (files::display_name(&self.after), files::read(&self.after)?);
        Ok(warpline::verify(before, after, prover))
    }

    fn decide(self, reporter: &mut Reporter) -> anyhow::Result<ExitCode> {
        let accepts_bound = self.prover.bound.is_some();
        let prover = Prover::from(self.prover.clone());
        if let Err(missing) = prover.check() {
            reporter.each(&[missing]);
            return Ok(UNDECIDED.into());
        }
        let verification = self.compare(&prover)?;
        let mut listing: String =
            verification.proofs.iter().map(|proof| format!("{proof}\n")).collect();
        let is_bounded = verification.is_proved_up_to_bound() && !verification.is_proved();
        if is_bounded && !accepts_bound {
            listing += "undecided for longer loops; `--bound N` accepts a proof up to a bound\n";
        }
        files::write("-".into(), listing.as_bytes())?;
        reporter.each(&verification.diagnostics);
        let is_accepted = verification.is_proved() || is_bounded && accepts_bound;
        Ok(match (is_accepted, verification.succeeded()) {
            (true, _) => ExitCode::SUCCESS,
            (false, false) => ExitCode::FAILURE,
            (false, true) => UNDECIDED.into(),
        })
    }
}
