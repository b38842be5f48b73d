//! The queries that go up the call graph: each function is simplified once, with the simplified
//! bodies of the callees that it inlines.
//!
//! They recurse, so the driver asks for each callee's [`summary`] before its callers'. It has seen
//! by then that every function of the call graph is [resolved](program::resolved).

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpline_ir::{Global, Name, Origin, Origins};
use warpline_opt::ipo::{self, Candidate, Site, Summary};

use super::fingerprint::Fingerprint;
use super::open::Item;
use super::program::{self, Program};
use super::sealed::{self, Body};
use super::store::{self, Outcome};
use super::{Db, running};

/// The function as it was read, for an item of the call graph.
pub(crate) fn source_body<'db>(db: &'db dyn Db, item: Item<'db>) -> Body<'db> {
    *program::resolved(db, item).as_ref().ok().expect("the driver has reported its error")
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
struct Inlinee<'db> {
    /// In the program, which may differ from that in its source.
    name: Name,
    item: Item<'db>,
}

/// The callees whose calls are inlined. Each memo is checked after every edit, so a function that
/// calls nothing gets none.
fn inlinees<'db>(db: &'db dyn Db, item: Item<'db>) -> &'db [Inlinee<'db>] {
    if calls(db, item).is_empty() { &[] } else { inline_choice(db, item) }
}

fn calls<'db>(db: &'db dyn Db, item: Item<'db>) -> &'db [Name] {
    program::references(db, item).as_ref().map_or(&[], |it| &it.calls)
}

#[salsa::tracked]
fn inline_choice<'db>(db: &'db dyn Db, item: Item<'db>) -> Vec<Inlinee<'db>> {
    let body = source_body(db, item);
    let policy = body.config(db).inlining;
    let globals = &program::linked(db).module.globals;
    let items = program::definitions(db, Program::get(db));
    let graph = &program::call_graph(db, Program::get(db)).graph;
    let candidate = |name: &Name| {
        let (index, _, Global::Function(header)) = globals.get_full(name)? else { return None };
        let callee =
            items[index].filter(|_| policy.considers(header) && !graph.is_loop_breaker(index))?;
        Some(Candidate { header, summary: summary(db, callee) })
    };
    let chosen = policy.choose(&body.function(db).header, calls(db, item), candidate).into_iter();
    let inlinee =
        |name: &Name| Some(Inlinee { name: name.clone(), item: program::definition(db, name)? });
    chosen.filter_map(inlinee).collect()
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct Inlined<'db> {
    pub(crate) body: Body<'db>,
    sites: Vec<Site>,
}

/// The cleaned function with copies of its callees; `None` if there are none.
#[salsa::tracked]
pub(crate) fn inlined<'db>(db: &'db dyn Db, item: Item<'db>) -> Option<Inlined<'db>> {
    let callees = inlinees(db, item).iter();
    let callees: FxHashMap<_, _> = callees.map(|callee| (&callee.name, callee.item)).collect();
    if callees.is_empty() {
        return None;
    }
    running!(db, "inlined", function = %item.name(db));
    let caller = sealed::cleaned(db, sealed::legalized(db, source_body(db, item)));
    let body_of = |name: &Name| Some(&**simplified(db, *callees.get(name)?).function(db));
    let ipo::Inlined { function, sites } = ipo::inline(caller.function(db), body_of)?;
    Some(Inlined { body: caller.detached(db, function), sites })
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
struct Canonical<'db> {
    body: Body<'db>,
    origins: Origins,
}

/// Makes the body itself, so that an equal one after an edit is the very same, with all its memos.
#[salsa::tracked]
fn canonical<'db>(db: &'db dyn Db, item: Item<'db>) -> Canonical<'db> {
    running!(db, "canonical", function = %item.name(db));
    let body = match inlined(db, item) {
        Some(inlined) => inlined.body,
        None => sealed::legalized(db, source_body(db, item)),
    };
    let body = sealed::optimized(db, sealed::cleaned(db, body));
    let (function, origins) = body.function(db).canonical();
    Canonical { body: body.detached(db, function), origins }
}

/// What callers inline, and what is lowered. An edit that leaves it equal stops here.
#[salsa::tracked(returns(copy))]
pub(crate) fn simplified<'db>(db: &'db dyn Db, item: Item<'db>) -> Body<'db> {
    canonical(db, item).body
}

/// Runs no pass, unless a callee's summary has to be computed.
#[salsa::tracked]
pub(super) fn fingerprint<'db>(db: &'db dyn Db, item: Item<'db>) -> Fingerprint {
    let body = source_body(db, item);
    let callees =
        inlinees(db, item).iter().map(|it| (fingerprint(db, it.item), summary(db, it.item)));
    let context = (body.config(db).clone(), body.imports(db).clone());
    Fingerprint::new(body.function(db).clone(), context, callees)
}

/// From a store if it can be, so that the function need not be simplified at all.
#[salsa::tracked]
pub(crate) fn outcome<'db>(db: &'db dyn Db, item: Item<'db>) -> Arc<Outcome> {
    let stores = db.stores();
    let name = &source_body(db, item).function(db).header.name;
    let fingerprint = fingerprint(db, item);
    if let Some(outcome) = stores.outcomes.recall(name, fingerprint) {
        return outcome;
    }
    let trusted = stores.disk.as_ref().filter(|_| !stores.checks_disk);
    let outcome = trusted.and_then(|disk| store::load(disk, fingerprint)).unwrap_or_else(|| {
        let outcome = Arc::new(compute_outcome(db, item));
        if let Some(disk) = &stores.disk {
            store::save(disk, fingerprint, &outcome);
        }
        outcome
    });
    stores.outcomes.remember(name, fingerprint, &outcome);
    outcome
}

fn compute_outcome<'db>(db: &'db dyn Db, item: Item<'db>) -> Outcome {
    let Canonical { body, origins } = canonical(db, item);
    let depths = inlinees(db, item).iter().map(|callee| summary(db, callee.item).depth + 1);
    Outcome {
        summary: Summary::new(body.function(db), depths.max().unwrap_or(0)),
        origins: origins.clone(),
        sites: inlined(db, item).as_ref().map(|it| it.sites.clone()).unwrap_or_default(),
    }
}

#[salsa::tracked]
pub(crate) fn summary<'db>(db: &'db dyn Db, item: Item<'db>) -> Summary {
    outcome(db, item).summary.clone()
}

/// The globals that are still needed after inlining, by their index in the module.
#[salsa::tracked]
pub(crate) fn needed(db: &dyn Db, program: Program) -> Vec<usize> {
    running!(db, "needed");
    let items = program::definitions(db, program);
    let roots = &program::call_graph(db, program).roots;
    let references = |index: usize| Some(&summary(db, items[index]?).references);
    ipo::reachable(&program::linked(db).module, roots, references)
}

/// The origin that an instruction of a simplified or lowered body had before it was made canonical.
pub(crate) fn earlier_origin<'db>(db: &'db dyn Db, item: Item<'db>, origin: Origin) -> Origin {
    outcome(db, item).origins.get(origin)
}

/// Where an instruction was written: first in the function that holds its text, then at each call
/// that brought it further in. `origin` is one from before the function was made canonical.
pub(crate) fn inlined_at<'db>(
    db: &'db dyn Db,
    item: Item<'db>,
    origin: Origin,
) -> impl Iterator<Item = (Item<'db>, Origin)> {
    let mut calls = vec![(item, origin)];
    std::iter::from_fn(move || {
        let (mut item, mut origin) = calls.pop()?;
        while origin >= Origin::FIRST_INLINED {
            let sites = &outcome(db, item).sites;
            let site = sites[..sites.partition_point(|site| site.first <= origin)].last()?;
            calls.push((item, site.call));
            item = program::definition(db, &site.callee)?;
            origin = earlier_origin(db, item, Origin(origin.0 - site.first.0));
        }
        Some((item, origin))
    })
}
