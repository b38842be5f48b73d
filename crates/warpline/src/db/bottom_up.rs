//! The queries that go up the call graph: each function is simplified once, with the simplified
//! bodies of the callees that it inlines.
//!
//! They recurse, so the driver asks for each callee's [`summary`] before its callers'. It has seen
//! by then that every function of the call graph is [resolved](program::resolved).

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Function, Global, Header, Name, Origin, Origins};
use warpline_opt::ipo::{
    self, Caller, Candidate, Choice, InferredAttributes, InlinePolicy, References, Site, Summary,
};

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
    is_address_taken: bool,
}

/// The callees whose calls are inlined. Each memo is checked after every edit, so a function that
/// calls nothing gets none.
fn inlinees<'db>(db: &'db dyn Db, item: Item<'db>) -> &'db [Inlinee<'db>] {
    let references = references(db, item);
    if references.calls.is_empty() && !references.has_indirect_calls {
        return &[];
    }
    inline_choice(db, item)
}

fn references<'db>(db: &'db dyn Db, item: Item<'db>) -> &'db References {
    program::references(db, item).as_ref().ok().expect("the driver has reported its error")
}

/// A callee whose header passes `test`, and whose summary can be asked for without a cycle.
fn candidate<'db>(
    db: &'db dyn Db,
    name: &Name,
    test: impl Fn(&Header) -> bool,
) -> Option<Candidate<'db>> {
    let (index, _, Global::Function(header)) = program::linked(db).module.globals.get_full(name)?
    else {
        return None;
    };
    let graph = &program::call_graph(db, Program::get(db)).graph;
    let callee = program::definitions(db, Program::get(db))[index];
    let callee = callee.filter(|_| test(header) && !graph.is_loop_breaker(index))?;
    Some(Candidate { header, level: graph.level(index)?, summary: summary(db, callee) })
}

#[salsa::tracked]
fn inline_choice<'db>(db: &'db dyn Db, item: Item<'db>) -> Vec<Inlinee<'db>> {
    let body = source_body(db, item);
    let policy = body.config(db).inlining;
    let globals = &program::linked(db).module.globals;
    let graph = &program::call_graph(db, Program::get(db)).graph;
    let candidate = |name: &Name| candidate(db, name, |header| policy.considers(header));
    let header = &body.function(db).header;
    let is_loop_breaker =
        globals.get_index_of(&header.name).is_some_and(|index| graph.is_loop_breaker(index));
    let caller = Caller { header, references: references(db, item), is_loop_breaker };
    let inlinee = |Choice { name, is_address_taken }| {
        Some(Inlinee { name: name.clone(), item: program::definition(db, name)?, is_address_taken })
    };
    policy.choose(caller, candidate).into_iter().filter_map(inlinee).collect()
}

/// What is known of the callees that are not inlined, in order of their first calls.
fn known_callees<'db>(db: &'db dyn Db, item: Item<'db>) -> &'db [(Name, InferredAttributes)] {
    if references(db, item).calls.is_empty() { &[] } else { callee_attributes(db, item) }
}

#[salsa::tracked]
fn callee_attributes<'db>(db: &'db dyn Db, item: Item<'db>) -> Vec<(Name, InferredAttributes)> {
    if source_body(db, item).config(db).inlining != InlinePolicy::Eager {
        return Vec::new();
    }
    let mut seen: FxHashSet<_> = inlinees(db, item).iter().map(|callee| &callee.name).collect();
    let callees = references(db, item).calls.iter().filter(|name| seen.insert(name));
    let attributes = |name: &Name| {
        let callee = candidate(db, name, InferredAttributes::are_inferred_for)?;
        Some((name.clone(), callee.summary.attributes.clone()?))
    };
    callees.filter_map(attributes).collect()
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct Inlined<'db> {
    pub(crate) body: Body<'db>,
    /// Those of earlier rounds too.
    sites: Vec<Site>,
}

/// The results of the rounds of inlining that changed the function. Each is cleaned before the next.
pub(crate) fn inlining_rounds<'db>(
    db: &'db dyn Db,
    item: Item<'db>,
) -> impl Iterator<Item = &'db Inlined<'db>> {
    let may_devirtualize = inlinees(db, item).iter().any(|callee| callee.is_address_taken);
    let second = if may_devirtualize { devirtualized(db, item).as_ref() } else { None };
    let has_callees = !inlinees(db, item).is_empty() || !known_callees(db, item).is_empty();
    let first = if has_callees { inlined(db, item).as_ref() } else { None };
    first.into_iter().chain(second)
}

/// The legalized function with copies of some callees, and what is known of the others; `None` if
/// that changes nothing.
#[salsa::tracked]
fn inlined<'db>(db: &'db dyn Db, item: Item<'db>) -> Option<Inlined<'db>> {
    let known: FxHashMap<_, _> =
        known_callees(db, item).iter().map(|(name, it)| (name, it)).collect();
    running!(db, "inlined", function = %item.name(db));
    let caller = sealed::legalized(db, source_body(db, item));
    let annotated = ipo::annotate_calls(caller.function(db), |name| known.get(name).copied());
    let ipo::Inlined { function, sites } =
        inline_into(db, item, annotated.as_ref().unwrap_or(caller.function(db)), &[])
            .or_else(|| Some(ipo::Inlined { function: annotated?, sites: Vec::new() }))?;
    Some(Inlined { body: caller.detached(db, function, !sites.is_empty()), sites })
}

/// A second round, if cleaning has shown where a function pointer that was kept in memory leads.
#[salsa::tracked]
fn devirtualized<'db>(db: &'db dyn Db, item: Item<'db>) -> Option<Inlined<'db>> {
    let first = inlined(db, item).as_ref()?;
    let caller = sealed::cleaned(db, first.body);
    let function = caller.function(db);
    let targets = inlinees(db, item).iter().filter(|callee| callee.is_address_taken);
    let targets: FxHashSet<_> = targets.map(|callee| &callee.name).collect();
    let mut callees = function.insts().filter_map(|(_, it)| ipo::known_callee(function, it.op));
    callees.find(|name| targets.contains(name))?;
    running!(db, "devirtualized", function = %item.name(db));
    let ipo::Inlined { function, sites } = inline_into(db, item, function, &first.sites)?;
    Some(Inlined { body: caller.detached(db, function, !sites.is_empty()), sites })
}

fn inline_into<'db>(
    db: &'db dyn Db,
    item: Item<'db>,
    caller: &Function,
    earlier_sites: &[Site],
) -> Option<ipo::Inlined> {
    let callees = inlinees(db, item).iter();
    let callees: FxHashMap<_, _> = callees.map(|callee| (&callee.name, callee.item)).collect();
    let body_of = |name: &Name| Some(&**simplified(db, *callees.get(name)?).function(db));
    ipo::inline(caller, earlier_sites, body_of)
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
    let body = match inlining_rounds(db, item).last() {
        Some(inlined) => inlined.body,
        None => sealed::legalized(db, source_body(db, item)),
    };
    let body = sealed::optimized(db, sealed::cleaned(db, body));
    let (function, origins) = body.function(db).canonical();
    Canonical { body: body.detached(db, function, false), origins }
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
    let context =
        (body.config(db).clone(), body.imports(db).clone(), known_callees(db, item).to_vec());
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
        sites: inlining_rounds(db, item).last().map(|it| it.sites.clone()).unwrap_or_default(),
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
