//! The long-lived compiler, which owns the database and its inputs.

use camino::{Utf8Path, Utf8PathBuf};
use salsa::Setter;

use crate::db::{Database, Program, Settings, Source, open};
use crate::history::History;
use crate::{Build, Diagnostic, Monitor, Options, driver};
#[cfg(feature = "exec")]
use crate::{Emit, Execution, Pass, Prover, Verification, driver::verify::Reading, options::Step};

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
#[cfg(feature = "exec")]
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
    driver::verify::compare(&before.db, &after.db, Reading::AsWritten, prover)
}

/// As [`verify`], for two programs that a front end has not optimised. Each kernel is compared with
/// its callees inlined, or each function if they have no kernel in common. Nothing is proved
/// of a program with operand bundles; other promises that the compiler drops are not checked.
#[cfg(feature = "exec")]
pub fn verify_inlined(mut before: Compiler, mut after: Compiler, prover: &Prover) -> Verification {
    let mut compare = |internalize| {
        for compiler in [&mut before, &mut after] {
            let passes = Some(vec![Pass(Step::REFLECT), Pass(Step::Inline)]);
            let options = compiler.options().clone();
            compiler.set_options(Options { emit: Emit::Llvm, passes, internalize, ..options });
        }
        driver::verify::compare(&before.db, &after.db, Reading::Inlined, prover)
    };
    let kernels = compare(true);
    if kernels.proofs.is_empty() { compare(false) } else { kernels }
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
    /// Sources that were removed. salsa never frees an input, so they are used again.
    spare: Vec<Source>,
    /// Modules that [`set_program`](Self::set_program) has left out, from the one used longest ago.
    idle: Vec<Source>,
}

#[derive(Clone, Copy)]
enum Role {
    Input,
    Library,
}

impl Compiler {
    /// A compiler with no source yet.
    pub fn new(options: Options) -> Compiler {
        let db = Database::default();
        let settings = Settings::new(&db, options.into());
        let program = Program::new(&db, Vec::new(), Vec::new());
        Compiler { db, settings, program, spare: Vec::new(), idle: Vec::new() }
    }

    /// The options that are in force.
    pub fn options(&self) -> &Options {
        self.settings.options(&self.db)
    }

    /// Changes the options for the compilations to come.
    pub fn set_options(&mut self, options: Options) {
        if *self.options() != options {
            self.settings.set_options(&mut self.db).to(options.into());
        }
    }

    /// Adds a source, or replaces the one that has this path, and says whether that changed
    /// anything. Sources are linked in the order in which they were added. No file is read.
    pub fn set_source(
        &mut self,
        path: impl Into<Utf8PathBuf>,
        contents: impl Into<Vec<u8>>,
    ) -> bool {
        self.set(Role::Input, path.into(), contents.into())
    }

    /// As [`set_source`](Self::set_source), for a module from which only what the sources use and
    /// lack is taken.
    pub fn set_library(
        &mut self,
        path: impl Into<Utf8PathBuf>,
        contents: impl Into<Vec<u8>>,
    ) -> bool {
        self.set(Role::Library, path.into(), contents.into())
    }

    /// Removes the source or the library that has this path, and says whether there was one.
    ///
    /// ```
    /// let mut compiler = warpline::Compiler::new(warpline::Options::default());
    /// compiler.set_source("a.ll", "define void @f() { ret void }");
    /// compiler.set_source("b.ll", "define void @f() { ret void }");
    /// assert!(!compiler.compile().succeeded());
    /// assert!(compiler.remove_source("a.ll") && !compiler.remove_source("a.ll"));
    /// assert!(compiler.compile().succeeded());
    /// ```
    pub fn remove_source(&mut self, path: impl AsRef<Utf8Path>) -> bool {
        let spare_count = self.spare.len();
        for role in [Role::Input, Role::Library] {
            let Some(source) = self.find(role, path.as_ref()) else { continue };
            self.update_sources(role, |sources| sources.retain(|&other| other != source));
            self.free(source);
        }
        self.spare.len() > spare_count
    }

    /// Replaces all inputs and libraries, each given with a name for messages. For a JIT: a module
    /// that was among the last few with the same contents is not read or simplified again.
    pub fn set_program(&mut self, inputs: &[(String, Vec<u8>)], libraries: &[(String, Vec<u8>)]) {
        const MAX_IDLE: usize = 16;
        const MAX_IDLE_BYTES: usize = 16 << 20;
        self.idle.extend(self.program.sources(&self.db));
        for (role, modules) in [(Role::Input, inputs), (Role::Library, libraries)] {
            let wanted: Vec<_> =
                modules.iter().map(|(name, it)| self.recall(name.as_ref(), it)).collect();
            if self.sources(role) != wanted {
                self.update_sources(role, |sources| *sources = wanted);
            }
        }
        let size = |it: &Compiler| {
            it.idle.iter().map(|source| source.contents(&it.db).len()).sum::<usize>()
        };
        while self.idle.len() > MAX_IDLE || size(self) > MAX_IDLE_BYTES {
            let oldest = self.idle.remove(0);
            self.free(oldest);
        }
    }

    /// Whether the libraries are readable, and define nothing that an input names. Then they matter
    /// only to a build that, without them, [needs libdevice](Build::needs_libdevice).
    #[doc(hidden)]
    pub fn has_only_unrelated_libraries(&mut self) -> bool {
        self.db.monitor = Monitor::new();
        driver::has_only_unrelated_libraries(&self.db)
    }

    /// The idle source with these contents, or else a new one.
    fn recall(&mut self, path: &Utf8Path, contents: &[u8]) -> Source {
        let db = &self.db;
        match self.idle.iter().position(|it| it.path(db) == path && it.contents(db) == contents) {
            Some(position) => self.idle.remove(position),
            None => {
                let source = self.empty_source(path.into());
                source.set_contents(&mut self.db).to(contents.into());
                source
            }
        }
    }

    fn free(&mut self, source: Source) {
        source.set_contents(&mut self.db).to(Vec::new());
        // Splitting it anew frees its functions, and all that was made of them.
        self.db.monitor = Monitor::new();
        open::split(&self.db, source);
        self.spare.push(source);
    }

    fn set(&mut self, role: Role, path: Utf8PathBuf, contents: Vec<u8>) -> bool {
        let source = self.find(role, &path);
        if source.is_some_and(|source| *source.contents(&self.db) == contents) {
            return false;
        }
        let source = source.unwrap_or_else(|| self.add(role, path));
        source.set_contents(&mut self.db).to(contents);
        true
    }

    fn add(&mut self, role: Role, path: Utf8PathBuf) -> Source {
        let source = self.empty_source(path);
        self.update_sources(role, |sources| sources.push(source));
        source
    }

    fn empty_source(&mut self, path: Utf8PathBuf) -> Source {
        let Some(spare) = self.spare.pop() else { return Source::new(&self.db, path, Vec::new()) };
        spare.set_path(&mut self.db).to(path);
        spare
    }

    fn find(&self, role: Role, path: &Utf8Path) -> Option<Source> {
        self.sources(role).iter().copied().find(|source| source.path(&self.db) == path)
    }

    fn sources(&self, role: Role) -> &[Source] {
        match role {
            Role::Input => self.program.inputs(&self.db),
            Role::Library => self.program.libraries(&self.db),
        }
    }

    fn update_sources(&mut self, role: Role, update: impl FnOnce(&mut Vec<Source>)) {
        let mut sources = self.sources(role).to_vec();
        update(&mut sources);
        match role {
            Role::Input => self.program.set_inputs(&mut self.db).to(sources),
            Role::Library => self.program.set_libraries(&mut self.db).to(sources),
        };
    }

    /// The errors in reading and linking the sources. It compiles nothing.
    pub fn check(&mut self) -> Vec<Diagnostic> {
        self.db.monitor = Monitor::new();
        let build = driver::contained(&self.db, || driver::check(&self.db));
        build.expect("nobody else has this monitor").diagnostics
    }

    /// The newest version that a source's `!nvvmir.version` names.
    #[doc(hidden)]
    pub fn nvvm_ir_version(&mut self) -> Option<[u32; 2]> {
        self.db.monitor = Monitor::new();
        driver::nvvm_ir_version(&self.db)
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
        if let Some(disk) = &self.db.stores.disk {
            disk.trim();
        }
        build
    }

    /// As [`compile_with`](Self::compile_with), but links libdevice if the program needs it and
    /// [`find_libdevice`](crate::find_libdevice) finds it. `read` gets its path and gives its contents, and it stays linked.
    pub fn compile_with_libdevice<E>(
        &mut self,
        monitor: &Monitor,
        read: impl FnOnce(&Utf8Path) -> Result<Vec<u8>, E>,
    ) -> Result<Option<Build>, E> {
        self.db.monitor = monitor.clone();
        // A call shows the need at once. An intrinsic shows it only after the passes have run.
        let mut build = None;
        if !driver::calls_libdevice(&self.db) {
            build = self.compile_with(monitor);
            if !build.as_ref().is_some_and(|build| build.needs_libdevice) {
                return Ok(build);
            }
        }
        if let Some(path) = self.unlinked_libdevice() {
            let contents = read(&path)?;
            self.set_library(path, contents);
            build = None;
        }
        Ok(build.or_else(|| self.compile_with(monitor)))
    }

    /// The path of libdevice, if the program calls one of its functions and lacks it. Nothing is
    /// compiled to find that out.
    pub fn needed_libdevice(&mut self) -> Option<Utf8PathBuf> {
        self.db.monitor = Monitor::new();
        driver::calls_libdevice(&self.db).then(|| self.unlinked_libdevice())?
    }

    fn unlinked_libdevice(&self) -> Option<Utf8PathBuf> {
        let found = warpline_cuda::find_libdevice(self.options().source.toolkit.as_deref());
        found.filter(|path| self.find(Role::Library, path).is_none())
    }

    /// What the passes did to each function that is emitted, and for whose symbol and readable name
    /// `is_wanted` holds.
    pub fn histories(
        &mut self,
        is_wanted: &(dyn Fn(&str, &str) -> bool + Sync),
    ) -> Result<Vec<History>, Vec<Diagnostic>> {
        self.db.monitor = Monitor::new();
        driver::history::histories(&self.db, is_wanted)
    }

    /// Executes a launch file on the CPU. `path` only names it in diagnostics.
    ///
    /// The sources are linked and interpreted, with no pass run on them; or they are one file of PTX,
    /// whose name ends in `.ptx`. A block that takes more than `step_limit` instructions counts as
    /// an endless loop.
    #[cfg(feature = "exec")]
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
