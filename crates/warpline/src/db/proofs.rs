//! The check of each pass against its input. It is memoized, so a function is proved
//! again only when it changes.

use warpline_exec::prove::{Context, Limits, Verdict, Version, has_opaque_facts, refines};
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
        let change = Change::new(db, run.before, run.after, reads_types(pass));
        let verdict = prove(db, change).clone();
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
    #[returns(copy)]
    reads_types: bool,
}

/// Whether the pass may rest on type-based alias analysis. The formulas lack it, so a difference that
/// they find refutes nothing.
fn reads_types(pass: Pass) -> bool {
    use Pass::*;
    matches!(pass, Dse | Gvn | Licm | LoadStoreVectorizer | LoopPromote | Memcpyopt)
}

#[salsa::tracked]
fn prove<'db>(db: &'db dyn Db, change: Change<'db>) -> Verdict {
    let version = |body: Body<'db>| Version { function: body.function(db), unread: &[] };
    let old = version(change.before(db));
    running!(db, "prove", function = %old.function.header.name);
    let has_unread_promises = change.reads_types(db) && has_opaque_facts(old.function);
    let context = Context { has_unread_promises, ..Context::default() };
    refines(old, version(change.after(db)), &context, limits(db, Settings::get(db)))
}
