//! The check of each pass against its input. It is memoized on the unit, so a function is proved
//! again only when it changes.

use warpline_exec::prove::{self, Context, Limits, Verdict};
use warpline_opt::Pass;

use super::sealed::{self, Body};
use super::{Db, Settings, running};
use crate::options::Step;

/// A query of its own, so that a change of other options leaves the proofs standing.
#[salsa::tracked]
fn limits(db: &dyn Db, settings: Settings) -> Limits {
    settings.options(db).verify.clone().unwrap_or_default().limits()
}

/// A verdict for each pass that changes the function, in order.
#[salsa::tracked]
pub(crate) fn proofs<'db>(db: &'db dyn Db, unit: Body<'db>) -> Vec<(Pass, Verdict)> {
    let (limits, mut body, mut verdicts) = (limits(db, Settings::get(db)), unit, Vec::new());
    for &step in &unit.config(db).steps {
        let Step::Transform(pass) = step else { continue };
        let before = body.function(db);
        body = sealed::transform(db, body, pass);
        if before != body.function(db) {
            running!(db, "prove", function = %before.header.name, pass = pass.name());
            verdicts.push((
                pass,
                prove::refines(before, body.function(db), &Context::default(), limits),
            ));
        }
    }
    verdicts
}
