//! The quick method: shows that the two functions do the same things, one by one.
//!
//! Each branch, access and event of the new function is paired with one of the old, and if a small
//! lemma shows that it does as well, the old one takes its place. What is computed from it is then
//! the same term in both, so differences never pile up. Failing to find a proof says nothing.

use super::matcher::Matcher;
use super::symbolic::{self, Unrolling};
use super::term::Side;
use super::trace::Trace;
use super::z3::Z3;
use super::{Method, Pair, ProofError, vacuity};

/// Gives the old function's trace.
pub(super) fn prove(pair: &Pair, unrolling: Unrolling, z3: &Z3) -> Result<Trace, ProofError> {
    let formulas = [(); 2].map(|()| pair.formulas(None));
    let before = symbolic::trace(&formulas[0], Side::Before, Method::Matching, unrolling, None);
    let before = before.map_err(ProofError::blame_old)?;
    if before.misses_code {
        return Err(ProofError::LongLoop);
    }
    let mut matcher = Matcher::new(pair, &before, z3);
    let after = symbolic::trace(
        &formulas[1],
        Side::After,
        Method::Matching,
        unrolling,
        Some(&mut matcher),
    )?;
    if after.history != before.history {
        let pairs = pair.entries(before.history).zip(pair.entries(after.history));
        tracing::debug!(earliest = ?pairs.filter(|(a, b)| a.1 != b.1).last(), "the histories differ");
        return Err(ProofError::Unmatched);
    }
    for ub in &after.ub_conditions {
        if !matcher.lemmas.never(ub.condition, ub.guard) {
            tracing::debug!(
                ub.reason,
                origin = ub.origin.0,
                "undefined behaviour is not ruled out"
            );
            return Err(ProofError::Unmatched);
        }
    }
    drop(matcher);
    pair.spend()?;
    vacuity::check(pair, &before, z3).map(|()| before)
}
