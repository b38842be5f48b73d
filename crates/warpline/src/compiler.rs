//! The long-lived compiler, which owns the database and its inputs.

use camino::Utf8PathBuf;
use salsa::Setter;

use crate::db::{Database, Settings, Source};
use crate::{Build, Options, driver};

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

/// A compiler that keeps its results, and redoes only what a change affects.
///
/// Its output is always that of a fresh compiler with the same sources and options.
pub struct Compiler {
    db: Database,
    settings: Settings,
    sources: Vec<Source>,
}

impl Compiler {
    /// A compiler with no source yet.
    pub fn new(options: Options) -> Compiler {
        let db = Database::default();
        let settings = Settings::new(&db, options);
        Compiler { db, settings, sources: Vec::new() }
    }

    /// Changes the options for the compilations to come.
    pub fn set_options(&mut self, options: Options) {
        if *self.settings.options(&self.db) != options {
            self.settings.set_options(&mut self.db).to(options);
        }
    }

    /// Adds a source, or replaces the one that has this path, and says whether that changed
    /// anything. No file is read.
    pub fn set_source(
        &mut self,
        path: impl Into<Utf8PathBuf>,
        contents: impl Into<Vec<u8>>,
    ) -> bool {
        let (path, contents) = (path.into(), contents.into());
        match self.sources.iter().find(|source| *source.path(&self.db) == path) {
            Some(source) if *source.contents(&self.db) == contents => return false,
            Some(source) => drop(source.set_contents(&mut self.db).to(contents)),
            None => self.sources.push(Source::new(&self.db, path, contents)),
        }
        true
    }

    /// Compiles the sources as they now are.
    pub fn compile(&mut self) -> Build {
        driver::build(&self.db, &self.sources)
    }
}

impl std::fmt::Debug for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}
