//! The settings of a search for proofs.

use camino::Utf8PathBuf;
use warpline_exec::prove::Limits;

use crate::Diagnostic;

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
