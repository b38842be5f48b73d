//! Runs one build: asks the database for each function, on all threads, and puts the answers
//! together. It is no query itself, and it alone turns positions into lines and columns.

mod backtrace;
pub(crate) mod history;
mod places;
mod products;
#[cfg(feature = "exec")]
pub(crate) mod run;
mod threads;
mod undefined;
#[cfg(feature = "exec")]
pub(crate) mod verify;

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use warpline_ir::link::Linked;
use warpline_ir::{Function, Global, LocalNames, Name, print, text};
use warpline_ptx::AssembleError;

use crate::db::open::{self, Item};
use crate::db::program::{self, Program, Reached};
use crate::db::{Database, Db, Settings, bottom_up, code, sealed};
use crate::options::Step;
use crate::{Build, Diagnostic, Emit, Level};

type Errors = Vec<Diagnostic>;

/// The result of `build`, or `None` if it is cancelled. A panic becomes an error.
pub(crate) fn contained(db: &Database, build: impl FnOnce() -> Build) -> Option<Build> {
    match threads::with_stack(|| threads::contain(build)) {
        Ok(build) => Some(build),
        Err(_) if db.monitor.is_cancelled() => None,
        Err(threads::Panic(cause)) => {
            let error = Diagnostic::error(format!("internal error: {cause}"), None);
            Some(Build { diagnostics: vec![error], ..Build::default() })
        }
    }
}

/// Whether the program calls a function of libdevice, and lacks it. Errors are left to the build.
pub(crate) fn calls_libdevice(db: &Database) -> bool {
    let calls = || {
        undefined::lacks_libdevice(db)
            && Module::read(db).is_ok_and(|it| it.libdevice_call().is_some())
    };
    threads::with_stack(|| threads::contain(calls)).unwrap_or(false)
}

/// Reads, verifies and links, and compiles nothing.
pub(crate) fn check(db: &Database) -> Build {
    Build { diagnostics: Module::read(db).err().unwrap_or_default(), ..Build::default() }
}

pub(crate) fn nvvm_ir_version(db: &Database) -> Option<[u32; 2]> {
    let outlines = || Program::get(db).sources(db).flat_map(|source| open::outline(db, source));
    let newest = || outlines().filter_map(|it| it.module().nvvm_ir_version).max();
    threads::with_stack(|| threads::contain(newest)).ok()?
}

pub(crate) fn has_only_unrelated_libraries(db: &Database) -> bool {
    let program = Program::get(db);
    let module = |&source| open::outline(db, source).as_ref().ok().map(|it| it.module());
    let is_unrelated = |library: &warpline_ir::Module| {
        let mut names =
            program.inputs(db).iter().filter_map(module).flat_map(|it| it.globals.keys());
        let defines = |name| library.globals.get(name).is_some_and(Global::is_defined);
        library.assembly.is_empty() && !names.any(defines)
    };
    let all = || program.libraries(db).iter().all(|it| module(it).is_some_and(is_unrelated));
    threads::with_stack(|| threads::contain(all)).unwrap_or(false)
}

pub(crate) fn build(db: &Database) -> Build {
    let mut build = Build::default();
    let emits_ptx = Settings::get(db).options(db).emit != Emit::Llvm;
    let module = Module::read(db).and_then(|module| module.simplify(emits_ptx));
    let output = module.as_ref().map_err(Clone::clone).and_then(|module| {
        module.check_undefined(&mut build)?;
        #[cfg(feature = "exec")]
        if let Some(prover) = &Settings::get(db).options(db).verify {
            module.check_passes(prover, &mut build)?;
        }
        match Settings::get(db).options(db).emit {
            Emit::Ptx => module.ptx(&mut build, false),
            Emit::PtxPerKernel => module.ptx(&mut build, true),
            Emit::Llvm => module.llvm(&mut build),
        }
    });
    if let Err(diagnostics) = output {
        build = Build {
            diagnostics,
            needs_libdevice: build.needs_libdevice,
            #[cfg(feature = "exec")]
            proofs: build.proofs,
            ..Build::default()
        };
    }
    let recompiled = db.activity().take_recompiled();
    let names: Vec<_> = module.iter().flat_map(Module::function_names).collect();
    Build {
        functions: names.len(),
        recompiled: names
            .into_iter()
            .filter(|name| recompiled.contains(*name))
            .map(ToString::to_string)
            .collect(),
        queries: db.activity().take_queries(db),
        ..build
    }
}

/// A program whose inputs are sound, and link.
struct Module<'db> {
    db: &'db Database,
    linked: &'db Linked,
    reached: &'db Reached,
    /// By their index: the globals that the roots reach, or that they still need once simplified.
    needed: &'db [usize],
    /// Those of them that are function definitions.
    functions: Vec<usize>,
}

impl<'db> Module<'db> {
    fn read(db: &'db Database) -> Result<Module<'db>, Errors> {
        let program = Program::get(db);
        let errors: Errors =
            program.sources(db).filter_map(|it| check_outline(db, it).err()).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let linked = program::link(db, program).as_ref().map_err(|conflict| {
            let source = program.source(db, conflict.part);
            let place = match &conflict.global {
                Some(name) => places::of_global(db, source, name),
                None => places::in_outline(db, source, |outline| {
                    text::find_target(outline, "datalayout")
                }),
            };
            vec![Diagnostic::error(&conflict.message, place)]
        })?;
        // Even a function that is not needed must be valid.
        for &source in program.inputs(db) {
            each_item(
                db,
                &sizes(db, items_of(db, source).iter().copied()),
                |db, index| items_of(db, source)[index],
                |db, _, item| check_function(db, item),
            )?;
        }
        let reached = program::call_graph(db, program);
        let module = Module { db, linked, reached, needed: &[], functions: Vec::new() };
        let module = module.needing(&reached.globals);
        if !program.libraries(db).is_empty() {
            module.each_function(check_function)?;
        }
        Ok(module)
    }

    /// Simplifies all functions, callees first, and leaves out those that are then not needed.
    ///
    /// A root is sure to be needed. If `emits_ptx`, it is compiled at once, while it is in the
    /// processor's cache and other threads have work.
    fn simplify(self, emits_ptx: bool) -> Result<Module<'db>, Errors> {
        let Reached { graph, roots, .. } = self.reached;
        let functions = &graph.functions;
        let has_target = program::target(self.db, Program::get(self.db)).is_ok();
        // The largest kernel and its callees start first, for one thread has to see it through.
        let sizes = &mut vec![0; self.linked.module.globals.len()];
        for &(index, _) in functions {
            sizes[index] = item_at(self.db, index).text(self.db).len();
        }
        graph.spread_sizes(sizes);
        let priorities = functions.iter().map(|&(index, level)| (sizes[index], Reverse(level)));
        each_item(
            self.db,
            &priorities.collect::<Vec<_>>(),
            |db, position| item_at(db, functions[position].0),
            |db, position, item| {
                let lacks_math = bottom_up::summary(db, item).unmet_math.is_some();
                let is_root = roots.binary_search(&functions[position].0).is_ok();
                if emits_ptx && has_target && is_root && !lacks_math {
                    code::located(db, item);
                }
                Ok(())
            },
        )?;
        let needed = bottom_up::needed(self.db, Program::get(self.db));
        Ok(self.needing(needed))
    }

    fn needing(self, needed: &'db [usize]) -> Module<'db> {
        let items = program::definitions(self.db, Program::get(self.db));
        let functions = needed.iter().copied().filter(|&index| items[index].is_some()).collect();
        Module { needed, functions, ..self }
    }

    fn name(&self, index: usize) -> &'db Name {
        self.linked.module.globals.get_index(index).expect("the index is a global's").0
    }

    fn function_names(&self) -> impl Iterator<Item = &'db Name> {
        self.functions.iter().map(|&index| self.name(index))
    }

    fn ptx(&self, build: &mut Build, is_per_kernel: bool) -> Result<(), Errors> {
        let target = program::target(self.db, Program::get(self.db)).clone();
        let target = target.map_err(|message| vec![Diagnostic::error(message, None)])?;
        build.input_arch = program::own_arch(self.db, Program::get(self.db)).map(crate::Arch);
        let codes = self.each_function(|db, item| {
            let compiled = code::located(db, item).as_ref();
            let compiled = compiled.map_err(|it| places::report_emission(db, item, it.clone()))?;
            let warnings = compiled.warnings.iter();
            let warnings = warnings.map(|(origin, text)| places::warn(db, item, *origin, text));
            Ok((compiled.code.clone(), warnings.collect::<Vec<_>>()))
        })?;
        // A loop warns once, however many copies of it there are.
        let mut seen = FxHashSet::default();
        let warnings = codes.iter().flat_map(|(_, warnings)| warnings);
        let is_new = |it: &&Diagnostic| {
            let place = it.location.as_ref().map(|at| (at.file.clone(), at.line, at.column));
            seen.insert((it.message.clone(), place))
        };
        build.diagnostics.extend(warnings.filter(is_new).cloned());
        let functions: Vec<_> =
            self.function_names().zip(codes.iter().map(|(code, _)| &**code)).collect();
        let roots: Vec<_> = self.reached.roots.iter().map(|&index| self.name(index)).collect();
        let report =
            |AssembleError { global, message }| Diagnostic::error(message, self.place_of(&global));
        let simplified = self.reached.graph.functions.iter().map(|&(index, _)| self.name(index));
        self.db.stores.note_success(&simplified.collect::<Vec<_>>());
        let module = &self.linked.module;
        let warnings = products::fill(build, module, &functions, &roots, target, is_per_kernel)
            .map_err(|fault| vec![report(fault)])?;
        let warning = |warning| Diagnostic { level: Level::Warning, ..report(warning) };
        build.diagnostics.extend(warnings.into_iter().map(warning));
        Ok(())
    }

    fn llvm(&self, build: &mut Build) -> Result<(), Errors> {
        let functions = self.each_function(|db, item| {
            let body = sealed::lowered(db, bottom_up::simplified(db, item));
            let names = item.local_names(db).map_err(|it| places::report(db, item, &it))?;
            Ok((listings(db, item, &names), with_source_origins(db, item, body), names))
        })?;
        let bodies = functions.iter().map(|(_, function, names)| (function, names));
        build.output = Some(print::module(&self.needed_part(), bodies));
        build.printed = functions.into_iter().map(|(listings, ..)| listings).collect();
        Ok(())
    }

    /// The module without the globals that are not needed.
    fn needed_part(&self) -> warpline_ir::Module {
        let mut module = self.linked.module.clone();
        let mut indices = 0..;
        module
            .globals
            .retain(|_, _| indices.next().is_some_and(|it| self.needed.binary_search(&it).is_ok()));
        module
    }

    fn each_function<T: Send>(
        &self,
        work: impl for<'a> Fn(&'a Database, Item<'a>) -> Result<T, Diagnostic> + Sync,
    ) -> Result<Vec<T>, Errors> {
        let functions = &self.functions;
        each_item(
            self.db,
            &sizes(self.db, functions.iter().map(|&index| item_at(self.db, index))),
            |db, index| item_at(db, functions[index]),
            |db, _, item| work(db, item),
        )
    }
}

/// The definition of the global at `index`.
fn item_at(db: &Database, index: usize) -> Item<'_> {
    program::definitions(db, Program::get(db))[index].expect("it is a function's definition")
}

/// The function with the meaning that the options give it, and no optimisation.
#[cfg(feature = "exec")]
fn as_written<'db>(db: &'db Database, item: Item<'db>) -> &'db std::sync::Arc<Function> {
    sealed::legalized(db, bottom_up::source_body(db, item)).function(db)
}

fn check_function(db: &Database, item: Item<'_>) -> Result<(), Diagnostic> {
    program::references(db, item).as_ref().map(drop).map_err(|it| places::report(db, item, it))
}

/// A simplified or lowered body, with the origins and labels that the source's names hang on.
fn with_source_origins<'db>(
    db: &'db Database,
    item: Item<'db>,
    body: sealed::Body<'db>,
) -> Function {
    bottom_up::outcome(db, item).origins.restore(body.function(db))
}

/// What the `print<...>` steps say, each of the body that reaches it.
fn listings(db: &Database, item: Item<'_>, names: &LocalNames) -> String {
    let mut body = bottom_up::simplified(db, item);
    let mut text = String::new();
    for step in Settings::get(db).options(db).listed_steps() {
        match step {
            Step::Transform(pass) => body = sealed::transform(db, body, pass),
            Step::Print(listing) => {
                text +=
                    &listing.of(&with_source_origins(db, item, body), &body.analyses(db), names);
            }
            Step::Inline => {}
        }
    }
    text
}

fn items_of(db: &Database, source: open::Source) -> &[Item<'_>] {
    open::split(db, source).as_ref().map_or(&[], |pieces| &pieces.items)
}

fn check_outline(db: &Database, source: open::Source) -> Result<(), Diagnostic> {
    let pieces = open::split(db, source).as_ref();
    pieces
        .map_err(|it| Diagnostic::error(&it.message, Some(places::in_file(db, source, it.span))))?;
    let outline = open::outline(db, source).as_ref();
    let outline = outline.map_err(|it| {
        Diagnostic::error(&it.message, places::in_outline(db, source, |_| Some(it.span)))
    })?;
    let options = Settings::get(db).options(db);
    match &outline.module().triple {
        Some(triple)
            if !triple.is_empty()
                && !triple.starts_with("nvptx")
                && options.pointers.is_none()
                && options.emit != Emit::Llvm =>
        {
            let message = format!("the module is for `{triple}`, not for `nvptx64-nvidia-cuda`");
            Err(Diagnostic::error(
                message,
                places::in_outline(db, source, |it| text::find_target(it, "triple")),
            ))
        }
        _ => Ok(()),
    }
}

/// As priorities, they leave no thread alone with a large item at the end.
fn sizes<'db>(db: &'db Database, items: impl Iterator<Item = Item<'db>>) -> Vec<usize> {
    items.map(|item| item.text(db).len()).collect()
}

/// The result of `work` for each item in order, or the errors of all that fail. Each thread fetches
/// its own handles through `item`. Items start by their priority, highest first.
fn each_item<T: Send>(
    db: &Database,
    priorities: &[impl Ord + Sync],
    item: impl for<'a> Fn(&'a Database, usize) -> Item<'a> + Sync,
    work: impl for<'a> Fn(&'a Database, usize, Item<'a>) -> Result<T, Diagnostic> + Sync,
) -> Result<Vec<T>, Errors> {
    let results = threads::run(db, priorities, |db, index| work(db, index, item(db, index)));
    let mut values = Vec::with_capacity(results.len());
    let mut errors = Errors::new();
    for (index, result) in results.into_iter().enumerate() {
        match result {
            Ok(Ok(value)) => values.push(value),
            // A fault in a callee shows in each of its copies.
            Ok(Err(error)) if errors.last() == Some(&error) => {}
            Ok(Err(error)) => errors.push(error),
            Err(threads::Panic(cause)) => {
                let item = item(db, index);
                let message =
                    format!("internal error while compiling `@{}`: {cause}", item.name(db));
                errors.push(Diagnostic::error(
                    message,
                    places::of_global(db, item.source(db), item.name(db)),
                ));
            }
        }
    }
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_reported_by_its_function_and_the_database_lives_on() {
        let db = Database::default();
        Settings::new(&db, Box::default());
        let ir = "define void @sound() { ret void }\ndefine void @cursed() { ret void }";
        Program::new(&db, vec![open::Source::new(&db, "k.ll".into(), ir.into())], Vec::new());
        let result = Module::read(&db).unwrap().each_function(|db, item| {
            assert!(!item.name(db).starts_with("cursed"), "a bug");
            Ok(())
        });
        let [error] = &result.unwrap_err()[..] else { panic!("one function fails") };
        assert_eq!(error.message, "internal error while compiling `@cursed`: a bug");
        assert_eq!(error.location.as_ref().unwrap().line, 2);
        assert!(build(&db).succeeded());
    }
}
