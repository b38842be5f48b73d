//! Retraces the passes of a function one by one, for those who look between them.

use warpline_opt::{Pass, Phase};

use super::Db;
use super::bottom_up::{inlining_rounds, source_body};
use super::open::Item;
use super::sealed::{self, Body};

/// One run of a pass.
#[derive(Clone, Copy)]
pub(crate) struct PassRun<'db> {
    /// `None` for the inliner.
    pub(crate) pass: Option<Pass>,
    pub(crate) before: Body<'db>,
    pub(crate) after: Body<'db>,
}

/// The steps from a function as it was read to the one that is made canonical.
pub(crate) fn simplification<'db>(db: &'db dyn Db, item: Item<'db>) -> Vec<PassRun<'db>> {
    let mut runs = Vec::new();
    let mut body = record_phase(db, source_body(db, item), Phase::Legalize, &mut runs);
    let mut rounds = inlining_rounds(db, item).peekable();
    if rounds.peek().is_none() {
        body = record_phase(db, body, Phase::Clean, &mut runs);
    }
    for inlined in rounds {
        runs.push(PassRun { pass: None, before: body, after: inlined.body });
        body = record_phase(db, inlined.body, Phase::Clean, &mut runs);
    }
    record_phase(db, body, Phase::Simplify, &mut runs);
    runs
}

pub(crate) fn lowering<'db>(db: &'db dyn Db, simplified: Body<'db>) -> Vec<PassRun<'db>> {
    let mut runs = Vec::new();
    record_phase(db, simplified, Phase::Lower, &mut runs);
    runs
}

fn record_phase<'db>(
    db: &'db dyn Db,
    body: Body<'db>,
    phase: Phase,
    runs: &mut Vec<PassRun<'db>>,
) -> Body<'db> {
    body.through(db, phase, |before, pass| {
        let after = sealed::transform(db, before, pass);
        runs.push(PassRun { pass: Some(pass), before, after });
        after
    })
}
