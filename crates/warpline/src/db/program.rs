//! The queries that see all sources as one program: linking, the options, and the call graph.

use std::sync::Arc;

use warpline_ir::link::{LinkError, Linked, Part};
use warpline_ir::{Attributes, Name};
use warpline_opt::ipo::{self, CallGraph, InlinePolicy, References, Retention};
use warpline_opt::{Imports, PassOptions, Phase};
use warpline_ptx::{Arch, Target};

use super::open::{self, Item, Settings, Source, SourceResult};
use super::sealed::{Body, Config};
use super::{Db, running};
use crate::options::Step;
use crate::{OptLevel, Options};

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
pub(crate) fn link(db: &dyn Db, program: Program) -> Result<Linked, LinkError> {
    running!(db, "link");
    let parts = program.sources(db).enumerate().map(|(part, source)| {
        let outline = open::outline(db, source).as_ref().ok().expect("every source has an outline");
        Part { module: outline.module(), is_library: part >= program.inputs(db).len() }
    });
    let options = Settings::get(db).options(db);
    let hides_functions = options.internalize || options.whole_program;
    warpline_ir::link::link(&parts.collect::<Vec<_>>(), hides_functions)
}

/// For the queries that are asked only once the driver has seen the program link.
pub(super) fn linked(db: &dyn Db) -> &Linked {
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
            if let Some(index) = index.filter(|&index| linked.source_of(index).part == part) {
                items[index] = Some(item);
            }
        }
    }
    items
}

pub(crate) fn definition<'db>(db: &'db dyn Db, name: &Name) -> Option<Item<'db>> {
    definitions(db, Program::get(db))[linked(db).module.globals.get_index_of(name)?]
}

/// What the options ask for, or else the inputs.
#[salsa::tracked]
pub(crate) fn target(db: &dyn Db, program: Program) -> Result<Target, String> {
    let options = Settings::get(db).options(db);
    let arch = options.arch.map(|arch| arch.0).or(*own_arch(db, program)).unwrap_or(Arch::DEFAULT);
    let versions = stated(db, program).filter_map(|it| it.ptx_version?.to_string().parse().ok());
    let own_version = || versions.max().filter(|&version| version >= arch.lowest_ptx());
    Target::new(arch, options.ptx_version.map(|version| version.0).or_else(own_version))
}

/// The newest GPU that the inputs say they are for.
#[salsa::tracked]
pub(crate) fn own_arch(db: &dyn Db, program: Program) -> Option<Arch> {
    let mut cpus: Vec<_> = stated(db, program).filter_map(|it| it.target_cpu.as_deref()).collect();
    cpus.dedup();
    cpus.iter().filter_map(|cpu| cpu.parse().ok()).max_by_key(|arch: &Arch| arch.sm())
}

fn stated(db: &dyn Db, program: Program) -> impl Iterator<Item = &Attributes> {
    let outlines = program.inputs(db).iter().flat_map(|&source| open::outline(db, source));
    let functions = outlines.flat_map(|outline| outline.module().functions());
    functions.filter(|header| header.is_defined).map(|header| &header.attributes)
}

/// The options, in the form that the sealed queries need.
#[salsa::tracked]
pub(crate) fn config(db: &dyn Db, program: Program) -> Arc<Config> {
    let options = Settings::get(db).options(db);
    let usual = PassOptions::default();
    Arc::new(Config {
        schedules: Phase::ALL.map(|phase| options.schedule(phase)),
        options: PassOptions {
            max_speculation_cost: options
                .max_speculation_cost
                .unwrap_or(usual.max_speculation_cost),
            max_not_hoisted: options.max_not_hoisted.unwrap_or(usual.max_not_hoisted),
            float_modes: options.floats.internal(),
        },
        inlining: inline_policy(options),
        // The driver reports a target that cannot be had before it asks for any code.
        target: target(db, program).clone().unwrap_or(Target { arch: Arch::DEFAULT, ptx: None }),
    })
}

fn inline_policy(options: &Options) -> InlinePolicy {
    match options {
        _ if !options.runs(Step::Inline) => InlinePolicy::Never,
        Options { opt_level: OptLevel::O0, passes: None, .. } => InlinePolicy::OnRequest,
        Options { back_end_only: true, .. } => InlinePolicy::Sparing,
        _ => InlinePolicy::Eager,
    }
}

/// The function as a member of the program, with all that its passes need to know of the rest.
#[salsa::tracked]
pub(crate) fn resolved<'db>(db: &'db dyn Db, item: Item<'db>) -> SourceResult<Body<'db>> {
    let parsed = &open::parse(db, item).as_ref().map_err(Clone::clone)?.function;
    let program = Program::get(db);
    let linked = linked(db);
    let explain = |error| item.explain(db, error);
    let adapted = linked.adapt(program.part(db, item.source(db)), parsed).map_err(explain)?;
    let function = adapted.map_or_else(|| parsed.clone(), Arc::new);
    let mut imports = Imports::new(&function, &linked.module);
    if Settings::get(db).options(db).runs(Step::REFLECT) {
        let answer = |question: &[u8]| reflection(db, question);
        imports.add_reflection(&function, &linked.module, answer).map_err(explain)?;
    }
    Ok(Body::of(db, function, config(db, program).clone(), imports))
}

fn reflection(db: &dyn Db, question: &[u8]) -> u32 {
    Settings::get(db).options(db).reflection(question).unwrap_or_else(|| match question {
        b"__CUDA_ARCH" => u32::from(config(db, Program::get(db)).target.arch.sm()) * 10,
        b"__CUDA_FTZ" => linked(db).module.reflect_ftz.into(),
        _ => 0,
    })
}

/// What a function may use before any pass has run. Most edits leave it equal.
#[salsa::tracked]
pub(crate) fn references<'db>(db: &'db dyn Db, item: Item<'db>) -> SourceResult<References> {
    let body = resolved(db, item).as_ref().map_err(Clone::clone)?;
    let mut references = References::new(body.function(db));
    references.calls.extend(body.imports(db).routine_names().cloned());
    Ok(references)
}

/// Globals are given by their index in the module, in ascending order.
#[derive(PartialEq, Eq)]
pub(crate) struct Reached {
    /// What is kept for its own sake.
    pub(crate) roots: Vec<usize>,
    /// The roots, and all that they may use.
    pub(crate) globals: Vec<usize>,
    pub(crate) graph: CallGraph,
}

#[salsa::tracked]
pub(crate) fn call_graph(db: &dyn Db, program: Program) -> Reached {
    running!(db, "call-graph");
    let linked = linked(db);
    let items = definitions(db, program);
    let is_input = |index| linked.source_of(index).part < program.inputs(db).len();
    let roots = ipo::roots(&linked.module, retention(Settings::get(db).options(db)), is_input);
    let references = |index: usize| references(db, items[index]?).as_ref().ok();
    let globals = ipo::reachable(&linked.module, &roots, references);
    Reached { graph: CallGraph::new(&linked.module, &globals, references), roots, globals }
}

fn retention(options: &Options) -> Retention {
    match options {
        Options { internalize: true, .. } => Retention::Kernels,
        Options { passes: Some(_), .. } => Retention::All,
        Options { relocatable: true, .. } => Retention::Duplicated,
        _ => Retention::Visible,
    }
}
