//! The check of each pass against its input. It is memoized, so a function is proved
//! again only when it changes.

use warpline_exec::prove::{Context, Limits, Verdict, Version, refines};
use warpline_opt::Pass;

use super::open::Item;
use super::sealed::Body;
use super::steps::{self, PassRun};
use super::{Db, Settings, running};

/// A query of its own, so that a change of other options leaves the proofs standing.
#[salsa::tracked]
fn limits(db: &dyn Db, settings: Settings) -> Limits {
    settings.options(db).verify.clone().unwrap_or_default().limits()
}

#[salsa::tracked]
pub(crate) fn of_simplification<'db>(db: &'db dyn Db, item: Item<'db>) -> Vec<(Pass, Verdict)> {
    prove_all(db, &steps::simplification(db, item))
}

#[salsa::tracked]
pub(crate) fn of_lowering<'db>(db: &'db dyn Db, simplified: Body<'db>) -> Vec<(Pass, Verdict)> {
    prove_all(db, &steps::lowering(db, simplified))
}

/// A verdict for each optimisation that changes the function, in order. Legalizing and inlining
/// rest on what lies outside the function.
fn prove_all<'db>(db: &'db dyn Db, runs: &[PassRun<'db>]) -> Vec<(Pass, Verdict)> {
    let mut verdicts = Vec::new();
    // A function that was too large is tried again once it has shrunk by a quarter.
    let mut max_size = usize::MAX;
    for run in runs.iter().filter(|run| run.before != run.after) {
        let Some(pass) = run.pass.filter(|pass| !pass.legalizes()) else { continue };
        let size = run.before.function(db).inst_count();
        if size > max_size {
            verdicts.push((pass, Verdict::TooLarge));
            continue;
        }
        let verdict = prove(db, Change::new(db, run.before, run.after)).clone();
        if verdict == Verdict::TooLarge {
            max_size = size * 3 / 4;
        }
        verdicts.push((pass, verdict));
    }
    verdicts
}

#[salsa::tracked]
struct Change<'db> {
    #[returns(copy)]
    before: Body<'db>,
    #[returns(copy)]
    after: Body<'db>,
}

#[salsa::tracked]
fn prove<'db>(db: &'db dyn Db, change: Change<'db>) -> Verdict {
    let version = |body: Body<'db>| Version { function: body.function(db), unread: &[] };
    let old = version(change.before(db));
    running!(db, "prove", function = %old.function.header.name);
    refines(old, version(change.after(db)), &Context::default(), limits(db, Settings::get(db)))
}
