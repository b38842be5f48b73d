//! The inputs, and the queries that lead from them to one [`Body`] for each function.
//!
//! Each step is a place where a change can stop. An edit inside a function leaves the outline and
//! all other items equal. A new comment or a renumbered `!7` has functions read again, but they
//! come out equal, so their bodies and all that is memoized on them survive.

use std::sync::Arc;

use camino::Utf8PathBuf;
use warpline_ir::text::{self, Outline, Split};
use warpline_ir::{Function, Module, Name, SourceMap, Span};
use warpline_opt::Tuning;
use warpline_ptx::{Arch, Target};

use super::sealed::{self, Body, Config, Graph};
use super::{Db, running};
use crate::options::Step;
use crate::{Options, Pass};

#[salsa::input]
pub(crate) struct Source {
    pub(crate) path: Utf8PathBuf,
    pub(crate) contents: Vec<u8>,
}

#[salsa::input(singleton)]
pub(crate) struct Settings {
    pub(crate) options: Options,
}

/// One function's definition. It keeps its identity when it is moved or edited.
#[salsa::tracked]
pub(crate) struct Item<'db> {
    #[returns(copy)]
    source: Source,
    pub(crate) name: Name,
    #[tracked]
    pub(crate) text: Box<[u8]>,
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct Pieces<'db> {
    pub(crate) split: Split,
    /// One for each of the split's definitions.
    pub(crate) items: Vec<Item<'db>>,
}

/// What is wrong with a piece of text, and where within that piece.
#[derive(Clone, PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct Fault {
    pub(crate) message: String,
    pub(crate) span: Span,
}

pub(crate) type Fallible<T> = Result<T, Fault>;

impl From<Box<text::Error>> for Fault {
    fn from(error: Box<text::Error>) -> Fault {
        Fault { message: error.message, span: error.span }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct Parsed {
    pub(crate) function: Arc<Function>,
    pub(crate) map: SourceMap,
}

#[salsa::tracked]
pub(crate) fn split<'db>(db: &'db dyn Db, source: Source) -> Fallible<Pieces<'db>> {
    running!(db, "split", file = %source.path(db));
    let contents = source.contents(db);
    let split = text::split(contents)?;
    let items = split.definitions.iter().map(|definition| {
        Item::new(db, source, definition.name.clone(), contents[definition.span.range()].into())
    });
    Ok(Pieces { items: items.collect(), split })
}

/// A query of its own, so that the outline is read again only if this changes.
#[salsa::tracked]
fn outline_text(db: &dyn Db, source: Source) -> Vec<u8> {
    split(db, source).as_ref().map(|pieces| pieces.split.outline.clone()).unwrap_or_default()
}

#[salsa::tracked]
pub(crate) fn outline(db: &dyn Db, source: Source) -> Fallible<Outline> {
    running!(db, "outline", file = %source.path(db));
    Ok(text::read_outline(outline_text(db, source))?)
}

#[salsa::tracked]
pub(crate) fn parse<'db>(db: &'db dyn Db, item: Item<'db>) -> Fallible<Parsed> {
    running!(db, "parse", function = %item.name(db));
    let outline = outline(db, item.source(db)).as_ref().map_err(Clone::clone)?;
    let (function, map) = text::read_function(item.text(db), outline)?;
    Ok(Parsed { function: Arc::new(function), map })
}

/// What the options ask for, or else the module.
#[salsa::tracked]
pub(crate) fn target(db: &dyn Db, source: Source) -> Result<Target, String> {
    let options = Settings::get(db).options(db);
    let module = outline(db, source).as_ref().ok().map(|outline| &outline.module);
    let functions = module.into_iter().flat_map(Module::functions).filter(|f| f.is_defined);
    let stated = functions.map(|header| &header.attributes);
    let cpus = stated.clone().filter_map(|attributes| attributes.target_cpu.as_deref());
    let own_arch = || cpus.filter_map(|cpu| cpu.parse().ok()).max_by_key(|arch: &Arch| arch.sm());
    let arch = options.arch.map(|arch| arch.0).or_else(own_arch).unwrap_or(Arch::DEFAULT);
    let versions = stated.filter_map(|attributes| attributes.ptx_version?.to_string().parse().ok());
    let own_version = || versions.max().filter(|&version| version >= arch.lowest_ptx());
    Target::new(arch, options.ptx_version.map(|version| version.0).or_else(own_version))
}

/// The options, in the form that the sealed queries need.
#[salsa::tracked]
pub(crate) fn config(db: &dyn Db, source: Source) -> Arc<Config> {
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
    let target = target(db, source).clone().unwrap_or(Target { arch: Arch::DEFAULT, ptx: None });
    Arc::new(Config { steps: steps.map(|pass| pass.0).collect(), tuning, target })
}

/// The verified function, with all that its compilation depends on.
#[salsa::tracked]
pub(crate) fn unit<'db>(db: &'db dyn Db, item: Item<'db>) -> Fallible<Body<'db>> {
    running!(db, "unit", function = %item.name(db));
    let Parsed { function, map } = parse(db, item).as_ref().map_err(Clone::clone)?;
    let graph = Graph::new(db, function.cfg().clone());
    warpline_ir::verify(function, sealed::dominators(db, graph))
        .map_err(|violation| text::explain(violation, item.text(db), map))?;
    Ok(Body::of(db, function.clone(), graph, config(db, item.source(db)).clone()))
}
