//! Proofs that one version of a function does as well as another.

use std::fmt;

use crate::{Diagnostic, Level, Pass};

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
        let readable = crate::demangle::readable(&self.function);
        if readable != self.function {
            write!(f, " ({readable})")?;
        }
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
