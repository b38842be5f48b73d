//! The queries that see all sources as one program, and lead to one [`Body`] for each function.
//!
//! None of them recurses along the call graph. [`plan`] walks it once, over summaries that most
//! edits leave equal, and a [`unit`] depends on the bodies of just the callees that it inlines.

use std::sync::Arc;

use warpline_ir::link::{Conflict, Linked, Part};
use warpline_ir::{Function, Name, Origin, Violation};
use warpline_opt::Tuning;
use warpline_opt::program::{self, Plan, Policy, Retention, Site, Summary};
use warpline_ptx::{Arch, Target};

use super::open::{self, Fallible, Item, Settings, Source};
use super::sealed::{self, Body, Config, Graph};
use super::{Db, running};
use crate::options::Step;
use crate::{OptLevel, Options, Pass};

#[salsa::input(singleton)]
pub(crate) struct Program {
    pub(crate) inputs: Vec<Source>,
    pub(crate) libraries: Vec<Source>,
}

impl Program {
    /// The parts, in the order in which the linker numbers them.
    pub(crate) fn sources(self, db: &dyn Db) -> impl Iterator<Item = Source> {
        self.inputs(db).iter().chain(self.libraries(db)).copied()
    }

    pub(crate) fn source(self, db: &dyn Db, part: usize) -> Source {
        self.sources(db).nth(part).expect("the part is one of the program's")
    }

    fn part(self, db: &dyn Db, source: Source) -> usize {
        self.sources(db).position(|other| other == source).expect("the source is in the program")
    }
}

/// The driver has reported a source without an outline before it asks for this.
#[salsa::tracked]
pub(crate) fn link(db: &dyn Db, program: Program) -> Result<Linked, Conflict> {
    running!(db, "link");
    let parts = program.sources(db).enumerate().map(|(part, source)| {
        let outline = open::outline(db, source).as_ref().ok().expect("every source has an outline");
        Part { module: outline.module(), is_library: part >= program.inputs(db).len() }
    });
    warpline_ir::link::link(&parts.collect::<Vec<_>>(), Settings::get(db).options(db).internalize)
}

/// For the queries that are asked only once the driver has seen the program link.
fn linked(db: &dyn Db) -> &Linked {
    link(db, Program::get(db)).as_ref().expect("the program links")
}

/// For each global of the linked module, the definition that counts, if it is a function.
#[salsa::tracked]
pub(crate) fn definitions<'db>(db: &'db dyn Db, program: Program) -> Vec<Option<Item<'db>>> {
    let linked = linked(db);
    let mut items = vec![None; linked.module.globals.len()];
    for (part, source) in program.sources(db).enumerate() {
        let Ok(pieces) = open::split(db, source) else { continue };
        for (definition, &item) in pieces.split.definitions.iter().zip(&pieces.items) {
            let index = linked.module.globals.get_index_of(linked.name(part, &definition.name));
            if let Some(index) = index.filter(|&index| linked.home(index).part == part) {
                items[index] = Some(item);
            }
        }
    }
    items
}

/// What the options ask for, or else the inputs.
#[salsa::tracked]
pub(crate) fn target(db: &dyn Db, program: Program) -> Result<Target, String> {
    let options = Settings::get(db).options(db);
    let outlines = program.inputs(db).iter().flat_map(|&source| open::outline(db, source));
    let functions = outlines.flat_map(|outline| outline.module().functions());
    let stated = functions.filter(|header| header.is_defined).map(|header| &header.attributes);
    let mut cpus: Vec<_> = stated.clone().filter_map(|it| it.target_cpu.as_deref()).collect();
    cpus.dedup();
    let own_arch =
        || cpus.iter().filter_map(|cpu| cpu.parse().ok()).max_by_key(|arch: &Arch| arch.sm());
    let arch = options.arch.map(|arch| arch.0).or_else(own_arch).unwrap_or(Arch::DEFAULT);
    let versions = stated.filter_map(|attributes| attributes.ptx_version?.to_string().parse().ok());
    let own_version = || versions.max().filter(|&version| version >= arch.lowest_ptx());
    Target::new(arch, options.ptx_version.map(|version| version.0).or_else(own_version))
}

/// The options, in the form that the sealed queries need.
#[salsa::tracked]
pub(crate) fn config(db: &dyn Db, program: Program) -> Arc<Config> {
    let options = Settings::get(db).options(db);
    let of_level =
        || warpline_opt::pipeline(options.opt_level as u8).map(|pass| Pass(Step::Transform(pass)));
    let passes = options.passes.clone().unwrap_or_else(|| of_level().collect());
    let steps = passes.into_iter().filter(|pass| !options.disabled_passes.contains(pass));
    let usual = Tuning::default();
    let tuning = Tuning {
        max_speculation_cost: options.max_speculation_cost.unwrap_or(usual.max_speculation_cost),
        max_not_hoisted: options.max_not_hoisted.unwrap_or(usual.max_not_hoisted),
    };
    // The driver reports a target that cannot be had before it asks for any code.
    let target = target(db, program).clone().unwrap_or(Target { arch: Arch::DEFAULT, ptx: None });
    Arc::new(Config { steps: steps.map(|pass| pass.0).collect(), tuning, target })
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
struct Prepared<'db> {
    function: Arc<Function>,
    /// Of the function as it was read.
    graph: Graph<'db>,
}

/// The verified function as a member of the program, ready to be inlined or compiled.
#[salsa::tracked]
fn prepared<'db>(db: &'db dyn Db, item: Item<'db>) -> Fallible<Prepared<'db>> {
    let mut function = open::parse(db, item).as_ref().map_err(Clone::clone)?.function.clone();
    let explain = |violation| item.explain(db, violation);
    let graph = Graph::new(db, function.cfg().clone());
    warpline_ir::verify(&function, sealed::dominators(db, graph)).map_err(explain)?;

    let (program, linked, options) = (Program::get(db), linked(db), Settings::get(db).options(db));
    let mut apply = |step: &dyn Fn(&Function) -> Result<Option<Function>, Violation>| {
        step(&function).map(|changed| changed.into_iter().for_each(|it| function = Arc::new(it)))
    };
    apply(&|function| linked.adapt(program.part(db, item.source(db)), function))
        .map_err(explain)?;
    if options.runs(Step::Reflect) {
        let answer = |name: &[u8]| {
            options.reflection(name).unwrap_or_else(|| match name {
                b"__CUDA_ARCH" => u32::from(config(db, program).target.arch.sm()) * 10,
                b"__CUDA_FTZ" => linked.module.reflect_ftz.into(),
                _ => 0,
            })
        };
        apply(&|it| program::answer_reflection(it, &linked.module, answer)).map_err(explain)?;
    }
    apply(&|function| Ok(options.floats.internal().apply(function))).map_err(explain)?;
    apply(&|function| Ok(program::expand_masked_accesses(function))).map_err(explain)?;
    apply(&|function| Ok(program::call_libdevice(function, &linked.module))).map_err(explain)?;
    Ok(Prepared { function, graph })
}

#[salsa::tracked]
pub(crate) fn summary<'db>(db: &'db dyn Db, item: Item<'db>) -> Fallible<Summary> {
    Ok(Summary::new(&prepared(db, item).as_ref().map_err(Clone::clone)?.function))
}

#[salsa::tracked]
pub(crate) fn plan(db: &dyn Db, program: Program) -> Plan {
    running!(db, "plan");
    let (linked, items) = (linked(db), definitions(db, program));
    let inputs = program.inputs(db).len();
    Plan::new(
        &linked.module,
        policy(Settings::get(db).options(db)),
        |index| linked.home(index).part < inputs,
        |index| summary(db, items[index]?).as_ref().ok(),
    )
}

fn policy(options: &Options) -> Policy {
    let retention = match options {
        Options { internalize: true, .. } => Retention::Kernels,
        Options { passes: Some(_), .. } => Retention::All,
        Options { relocatable: true, .. } => Retention::Duplicated,
        _ => Retention::Visible,
    };
    let inlines = options.runs(Step::Inline);
    let is_optimised = options.opt_level != OptLevel::O0 || options.passes.is_some();
    Policy { inlines_on_request: inlines, inlines_by_size: inlines && is_optimised, retention }
}

#[derive(PartialEq, Eq)]
struct Inlined {
    function: Arc<Function>,
    sites: Vec<Site>,
}

#[salsa::tracked]
fn inlined<'db>(db: &'db dyn Db, item: Item<'db>) -> Fallible<Option<Inlined>> {
    running!(db, "inline", function = %item.name(db));
    let caller = &prepared(db, item).as_ref().map_err(Clone::clone)?.function;
    let program = Program::get(db);
    let (globals, items, plan) =
        (&linked(db).module.globals, definitions(db, program), plan(db, program));
    let body_of = |name: &Name| {
        let index =
            globals.get_index_of(name).filter(|it| plan.inlined.binary_search(it).is_ok())?;
        Some(&*prepared(db, items[index]?).as_ref().ok()?.function)
    };
    let inlined = program::inline(caller, body_of)
        .map_err(|message| item.explain(db, Violation::Invalid { at: Origin(0), message }))?;
    Ok(inlined.map(|it| Inlined { function: Arc::new(it.function), sites: it.sites }))
}

/// The function with its callees inlined, and all that its compilation depends on.
#[salsa::tracked]
pub(crate) fn unit<'db>(db: &'db dyn Db, item: Item<'db>) -> Fallible<Body<'db>> {
    running!(db, "unit", function = %item.name(db));
    let Prepared { function, graph } = prepared(db, item).as_ref().map_err(Clone::clone)?;
    let calls = |(_, callee): (_, &warpline_ir::Callee)| {
        matches!(callee.target, warpline_ir::Target::Direct(_))
    };
    let inlined = match function.callees.iter().any(calls) {
        true => inlined(db, item).as_ref().map_err(Clone::clone)?.as_ref(),
        false => None,
    };
    let function = inlined.map_or(function, |inlined| &inlined.function);
    debug_assert_eq!(
        warpline_ir::verify(function, &warpline_ir::DomTree::new(function.cfg())),
        Ok(())
    );
    let graph = graph.or_new(db, function.cfg());
    Ok(Body::of(db, function.clone(), graph, config(db, Program::get(db)).clone()))
}

/// One name for each call that was inlined into an item's unit.
pub(crate) fn inlined_callees<'db>(
    db: &'db dyn Db,
    item: Item<'db>,
) -> impl Iterator<Item = &'db Name> {
    inlined(db, item).iter().flatten().flat_map(|it| &it.sites).map(|site| &site.callee)
}

/// Where an instruction of an item's unit was written: first in the function that holds its text,
/// then at each call that brought it further in.
pub(crate) fn trace<'db>(
    db: &'db dyn Db,
    item: Item<'db>,
    origin: Origin,
) -> impl Iterator<Item = (Item<'db>, Origin)> {
    let mut next = Some(origin);
    std::iter::from_fn(move || {
        let origin = next.take()?;
        if origin < Origin::FIRST_INLINED {
            return Some((item, origin));
        }
        let sites = &inlined(db, item).as_ref().ok()?.as_ref()?.sites;
        let site = sites[..sites.partition_point(|site| site.first <= origin)].last()?;
        let index = linked(db).module.globals.get_index_of(&site.callee)?;
        next = Some(site.call);
        Some((definitions(db, Program::get(db))[index]?, Origin(origin.0 - site.first.0)))
    })
}
