//! The long-lived compiler, which owns the database and its inputs.

use camino::Utf8PathBuf;
use salsa::Setter;

use crate::db::{Database, Program, Settings, Source};
use crate::{Build, Emit, Execution, Monitor, Options, Prover, Verification, driver};

/// Compiles one module of LLVM IR. `path` only names it in diagnostics.
pub fn compile(
    path: impl Into<Utf8PathBuf>,
    source: impl Into<Vec<u8>>,
    options: &Options,
) -> Build {
    let mut compiler = Compiler::new(options.clone());
    compiler.set_source(path, source);
    compiler.compile()
}

/// Decides whether each function of one module of LLVM IR refines its namesake in another. Each
/// module comes with a path, which only names it in diagnostics.
///
/// ```
/// let before = "define i32 @f(i32 %x) { %r = add i32 %x, 1\n ret i32 %r }";
/// let after = before.replace("add", "add nsw");
/// let mut prover = warpline::Prover::default();
/// prover.effort = 0;
/// assert!(warpline::verify(("a.ll", &*after), ("b.ll", before), &prover).is_proved());
/// assert!(!warpline::verify(("b.ll", before), ("a.ll", &*after), &prover).succeeded());
/// ```
pub fn verify(
    before: (impl Into<Utf8PathBuf>, impl Into<Vec<u8>>),
    after: (impl Into<Utf8PathBuf>, impl Into<Vec<u8>>),
    prover: &Prover,
) -> Verification {
    let [before, after] = [(before.0.into(), before.1.into()), (after.0.into(), after.1.into())]
        .map(|(path, source): (Utf8PathBuf, Vec<u8>)| {
            let options =
                Options { emit: Emit::Llvm, passes: Some(Vec::new()), ..Options::default() };
            let mut compiler = Compiler::new(options);
            compiler.set_source(path, source);
            compiler
        });
    driver::verify::compare(&before.db, &after.db, prover)
}

/// A compiler that keeps its results, and redoes only what a change affects.
///
/// Its output is always that of a fresh compiler with the same sources and options.
///
/// ```
/// let ir = "define i32 @one() { ret i32 1 }
///           define i32 @two() { ret i32 2 }";
/// let mut compiler = warpline::Compiler::new(warpline::Options::default());
/// compiler.set_source("numbers.ll", ir);
/// assert_eq!(compiler.compile().recompiled, ["one", "two"]);
///
/// compiler.set_source("numbers.ll", ir.replace("i32 2", "i32 %missing"));
/// let failed = compiler.compile();
/// assert_eq!(failed.diagnostics[0].location.as_ref().unwrap().line, 2);
///
/// compiler.set_source("numbers.ll", ir.replace("i32 2", "i32 22"));
/// assert_eq!(compiler.compile().recompiled, ["two"]);
/// ```
pub struct Compiler {
    db: Database,
    settings: Settings,
    program: Program,
}

impl Compiler {
    /// A compiler with no source yet.
    pub fn new(options: Options) -> Compiler {
        let db = Database::default();
        let settings = Settings::new(&db, options);
        let program = Program::new(&db, Vec::new(), Vec::new());
        Compiler { db, settings, program }
    }

    /// The options that are in force.
    pub fn options(&self) -> &Options {
        self.settings.options(&self.db)
    }

    /// Changes the options for the compilations to come.
    pub fn set_options(&mut self, options: Options) {
        if *self.options() != options {
            self.settings.set_options(&mut self.db).to(options);
        }
    }

    /// Adds a source, or replaces the one that has this path, and says whether that changed
    /// anything. Sources are linked in the order in which they were added. No file is read.
    pub fn set_source(
        &mut self,
        path: impl Into<Utf8PathBuf>,
        contents: impl Into<Vec<u8>>,
    ) -> bool {
        let inputs = self.program.inputs(&self.db).clone();
        self.set(inputs, path.into(), contents.into(), |db, program, inputs| {
            program.set_inputs(db).to(inputs);
        })
    }

    /// As [`set_source`](Self::set_source), for a module from which only what the sources use and
    /// lack is taken.
    pub fn set_library(
        &mut self,
        path: impl Into<Utf8PathBuf>,
        contents: impl Into<Vec<u8>>,
    ) -> bool {
        let libraries = self.program.libraries(&self.db).clone();
        self.set(libraries, path.into(), contents.into(), |db, program, libraries| {
            program.set_libraries(db).to(libraries);
        })
    }

    fn set(
        &mut self,
        mut sources: Vec<Source>,
        path: Utf8PathBuf,
        contents: Vec<u8>,
        store: impl FnOnce(&mut Database, Program, Vec<Source>),
    ) -> bool {
        match sources.iter().find(|source| *source.path(&self.db) == path) {
            Some(source) if *source.contents(&self.db) == contents => return false,
            Some(source) => drop(source.set_contents(&mut self.db).to(contents)),
            None => {
                sources.push(Source::new(&self.db, path, contents));
                store(&mut self.db, self.program, sources);
            }
        }
        true
    }

    /// Compiles the sources as they now are.
    pub fn compile(&mut self) -> Build {
        self.compile_with(&Monitor::new()).expect("nobody else has this monitor")
    }

    /// As [`compile`](Self::compile), but gives `None` if `monitor` is cancelled first. The next
    /// build's [`recompiled`](Build::recompiled) then includes this one's work.
    pub fn compile_with(&mut self, monitor: &Monitor) -> Option<Build> {
        let options = self.options().clone();
        self.db.stores.configure(&options);
        self.db.monitor = monitor.clone();
        let build = driver::contained(&self.db, || driver::build(&self.db));
        self.db.is_warm |= build.as_ref().is_some_and(Build::succeeded);
        self.db.stores.disk.iter().for_each(warpline_cache::Cache::trim);
        build
    }

    /// Of the functions for whose symbol and readable name `is_wanted` holds. Not a stable API.
    #[doc(hidden)]
    pub fn histories(
        &mut self,
        is_wanted: &(dyn Fn(&str, &str) -> bool + Sync),
    ) -> Result<Vec<crate::history::History>, Vec<crate::Diagnostic>> {
        self.db.monitor = Monitor::new();
        driver::history::histories(&self.db, is_wanted)
    }

    /// Executes a launch file on the CPU. `path` only names it in diagnostics.
    ///
    /// The sources are linked and interpreted, with no pass run on them; or they are one file of PTX,
    /// whose name ends in `.ptx`. A block that takes more than `step_limit` instructions counts as
    /// an endless loop.
    pub fn run(
        &mut self,
        path: impl Into<Utf8PathBuf>,
        launches: &[u8],
        step_limit: u64,
    ) -> Execution {
        self.db.monitor = Monitor::new();
        driver::run::execute(&self.db, &path.into(), launches, step_limit)
    }
}

impl std::fmt::Debug for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}
