//! Proofs that one version of a function does as well as another.

use std::fmt;

use camino::Utf8PathBuf;
use warpline_exec::prove::Limits;

use crate::{Diagnostic, Level, Pass};

/// How to look for proofs. Start from [`Prover::default`] and set what should differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prover {
    /// The z3 program; by default the one on the `PATH`.
    pub z3: Utf8PathBuf,
    /// How often a loop is followed round again, where that depends on the input.
    pub bound: u32,
    /// The work that z3 may do for one question, in millions of its own units. With 0 it is not
    /// needed, and only algebra and trial inputs decide.
    pub effort: u32,
}

/// What was found for one function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proof {
    /// Its name.
    pub function: String,
    /// The pass that changed it, in a build.
    pub pass: Option<Pass>,
    /// Whether the new version refines the old.
    pub verdict: Verdict,
}

/// Whether the new version of a function does all that the old one promised.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It does.
    Proved,
    /// It does whenever no loop repeats more often than this. Nothing is known of longer runs.
    ProvedUpTo(u32),
    /// It does not; a [`Diagnostic`] has the counterexample.
    Refuted,
    /// Neither could be shown, for this reason.
    Undecided(String),
}

/// What [`verify`](crate::verify) gave.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// In source order.
    pub proofs: Vec<Proof>,
    /// Counterexamples, and errors in the sources.
    pub diagnostics: Vec<Diagnostic>,
}

impl Default for Prover {
    fn default() -> Prover {
        Prover { z3: "z3".into(), bound: 2, effort: 20 }
    }
}

impl Prover {
    /// Checks that z3 can be run if it is needed, and else says how to get it.
    pub fn check(&self) -> Result<(), Diagnostic> {
        match self.effort {
            0 => Ok(()),
            _ => warpline_exec::prove::check_solver(self.z3.as_std_path())
                .map_err(|it| Diagnostic::error(it, None)),
        }
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits {
            z3: self.z3.clone().into(),
            bound: self.bound,
            effort: u64::from(self.effort) * 1_000_000,
        }
    }
}

impl Verification {
    /// Whether there was neither an error nor a counterexample. That is not yet a proof.
    pub fn succeeded(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error)
    }

    /// Whether every function was proved for all inputs.
    pub fn is_proved(&self) -> bool {
        self.succeeded() && self.proofs.iter().all(|proof| proof.verdict == Verdict::Proved)
    }

    /// Whether every function was proved, at least for the inputs on which no loop repeats more
    /// often than [`Prover::bound`].
    pub fn is_proved_up_to_bound(&self) -> bool {
        self.succeeded() && self.proofs.iter().all(|proof| proof.verdict.is_proved())
    }
}

impl Verdict {
    /// With a bound or without.
    pub fn is_proved(&self) -> bool {
        matches!(self, Verdict::Proved | Verdict::ProvedUpTo(_))
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.function)?;
        if let Some(pass) = self.pass {
            write!(f, ", {}", pass.name())?;
        }
        match &self.verdict {
            Verdict::Proved => write!(f, ": proved"),
            Verdict::ProvedUpTo(bound) => write!(f, ": proved up to a loop bound of {bound}"),
            Verdict::Refuted => write!(f, ": refuted"),
            Verdict::Undecided(reason) => write!(f, ": undecided: {reason}"),
        }
    }
}
