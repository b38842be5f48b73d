//! The check of each pass against its input. It is memoized on the unit, so a function is proved
//! again only when it changes.

use warpline_exec::prove::{self, Context, Limits, Verdict, Version};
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
    let limits = limits(db, Settings::get(db));
    let mut body = unit;
    let mut verdicts = Vec::new();
    // A function that was too large is tried again once it has shrunk by a quarter.
    let mut max_size = usize::MAX;
    for &step in &unit.config(db).steps {
        let Step::Transform(pass) = step else { continue };
        let before = body.function(db);
        body = sealed::transform(db, body, pass);
        let after = body.function(db);
        if before == after {
            continue;
        }
        if before.inst_count() > max_size {
            verdicts.push((pass, Verdict::TooLarge));
            continue;
        }
        running!(db, "prove", function = %before.header.name, pass = pass.name());
        let [old, new] = [before, after].map(|function| Version { function, unread: &[] });
        let verdict = prove::refines(old, new, &Context::default(), limits);
        if verdict == Verdict::TooLarge {
            max_size = before.inst_count() * 3 / 4;
        }
        verdicts.push((pass, verdict));
    }
    verdicts
}
