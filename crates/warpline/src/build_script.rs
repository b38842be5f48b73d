//! Compiling from a Cargo build script.

use std::{env, fmt, fs};

use camino::{Utf8Path, Utf8PathBuf};

use crate::{Compiler, Diagnostic, Emit, Level, Monitor, Options};

/// Compiles files of IR to PTX in `OUT_DIR`, from a `build.rs`.
///
/// It tells Cargo which files to watch, passes warnings on, and keeps a cache in `OUT_DIR`, so
/// that only the functions that were edited are compiled again.
///
/// ```no_run
/// fn main() -> Result<(), warpline::BuildScriptError> {
///     warpline::BuildScript::new().file("src/kernels.ll").arch("sm_90").compile("kernels.ptx")?;
///     Ok(())
/// }
/// ```
///
/// The crate then has the PTX as `include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))`.
#[derive(Clone, Debug, Default)]
pub struct BuildScript {
    files: Vec<Utf8PathBuf>,
    libraries: Vec<Utf8PathBuf>,
    flags: Vec<String>,
    options: Options,
}

/// Why [`BuildScript::compile`] failed. It debug-prints as it displays, so `main` may return it.
#[derive(Clone)]
pub struct BuildScriptError(Vec<Diagnostic>);

impl BuildScript {
    /// One with no files, and the default options.
    pub fn new() -> BuildScript {
        BuildScript::default()
    }

    /// Adds an input. Several are linked into one module.
    pub fn file(&mut self, path: impl Into<Utf8PathBuf>) -> &mut BuildScript {
        self.files.push(path.into());
        self
    }

    /// Adds a library, from which only what is used is taken. libdevice is found without this.
    pub fn library(&mut self, path: impl Into<Utf8PathBuf>) -> &mut BuildScript {
        self.libraries.push(path.into());
        self
    }

    /// Names the GPU, such as `sm_90a`, in place of [`Options::arch`].
    pub fn arch(&mut self, name: &str) -> &mut BuildScript {
        self.flags(["--arch", name])
    }

    /// Adds [flags](crate::Flag) as `warpline build` takes them. They overrule the [`options`](Self::options).
    pub fn flags(&mut self, words: impl IntoIterator<Item: Into<String>>) -> &mut BuildScript {
        self.flags.extend(words.into_iter().map(Into::into));
        self
    }

    /// Sets all options but [`Options::emit`]: the result is PTX.
    pub fn options(&mut self, options: Options) -> &mut BuildScript {
        self.options = options;
        self
    }

    /// Writes the PTX to `name` in `OUT_DIR`, and returns that path.
    pub fn compile(&self, name: &str) -> Result<Utf8PathBuf, BuildScriptError> {
        let out_dir = env::var("OUT_DIR").map_err(|error| failure("cannot read OUT_DIR", error))?;
        let out_dir = Utf8Path::new(&out_dir);
        let mut compiler = Compiler::new(self.complete_options(out_dir)?);
        for path in &self.files {
            compiler.set_source(path, read(path)?);
        }
        for path in &self.libraries {
            compiler.set_library(path, read(path)?);
        }
        let mut has_libdevice = false;
        let read_libdevice = |path: &Utf8Path| {
            has_libdevice = true;
            read(path)
        };
        let build = compiler.compile_with_libdevice(&Monitor::new(), read_libdevice)?;
        let build = build.expect("nobody else has this monitor");
        if has_libdevice || build.needs_libdevice {
            println!("cargo::rerun-if-env-changed=CUDA_HOME");
            println!("cargo::rerun-if-env-changed=CUDA_PATH");
        }
        let Some(ptx) = build.output else { return Err(BuildScriptError(build.diagnostics)) };
        for warning in build.diagnostics.iter().filter(|said| said.level == Level::Warning) {
            warning.to_string().lines().for_each(|line| println!("cargo::warning={line}"));
        }
        let path = out_dir.join(name);
        fs::write(&path, ptx).map_err(|error| failure(format!("cannot write {path}"), error))?;
        Ok(path)
    }

    fn complete_options(&self, out_dir: &Utf8Path) -> Result<Options, BuildScriptError> {
        // Every edit adds entries, and nobody looks after this folder.
        const CACHE_SIZE: u64 = 64 << 20;
        let mut options = Options { emit: Emit::Ptx, ..self.options.clone() };
        options.set_flags(&self.flags).map_err(|error| failure("cannot use the flags", error))?;
        if options.cache_dir.is_none() {
            options.cache_dir = Some(out_dir.to_owned());
            options.cache_size.get_or_insert(CACHE_SIZE);
        }
        options.jobs = options.jobs.or_else(|| env::var("NUM_JOBS").ok()?.parse().ok());
        Ok(options)
    }
}

fn read(path: &Utf8Path) -> Result<Vec<u8>, BuildScriptError> {
    if path.as_str().contains(['\n', '\r']) {
        return Err(failure(format!("cannot name {path:?} to Cargo"), "it has a line break"));
    }
    println!("cargo::rerun-if-changed={path}");
    fs::read(path).map_err(|error| failure(format!("cannot read {path}"), error))
}

fn failure(what: impl fmt::Display, why: impl fmt::Display) -> BuildScriptError {
    BuildScriptError(vec![Diagnostic::error(format!("{what}: {why}"), None)])
}

impl BuildScriptError {
    /// What was wrong.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for BuildScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("warpline made no PTX")?;
        self.0.iter().try_for_each(|diagnostic| write!(f, "\n{diagnostic}"))
    }
}

impl fmt::Debug for BuildScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BuildScriptError {}
