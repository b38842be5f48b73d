//! Compiling from a Cargo build script.

use std::{env, fmt, fs};

use camino::{Utf8Path, Utf8PathBuf};

use crate::{Build, Compiler, Diagnostic, Emit, Monitor, Options, cuda};

const TOOLKIT_VARIABLES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];

/// Compiles CUDA source or IR to PTX in `OUT_DIR`, from a `build.rs`.
///
/// It tells Cargo which files to watch, passes warnings on, and keeps a cache in `OUT_DIR`, so
/// that only the functions that were edited are compiled again.
///
/// ```no_run
/// fn main() -> Result<(), warpline::BuildScriptError> {
///     warpline::BuildScript::new().file("src/kernels.cu").arch("sm_90").compile("kernels.ptx")?;
///     Ok(())
/// }
/// ```
///
/// The crate then has the PTX as `include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))`. For large
/// modules, have Cargo optimise warpline with `opt-level = 3` under the profile's `build-override`.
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
        let mut options = self.complete_options(out_dir)?;
        let mut build = self.build(options.clone(), warn)?;
        // Lines slow clang down, so they are asked for only once there is something to say.
        if !build.diagnostics.is_empty() && self.has_source() && !options.source.line_info {
            options.source.line_info = true;
            build.diagnostics = self.build(options, |_| {})?.diagnostics;
        }
        for diagnostic in &mut build.diagnostics {
            diagnostic.quote_source(out_dir, |path| path.is_file().then(|| fs::read(path).ok())?);
        }
        let Some(ptx) = build.output else { return Err(BuildScriptError(build.diagnostics)) };
        build.diagnostics.iter().for_each(|warning| warn(&warning.to_string()));
        let path = out_dir.join(name);
        fs::write(&path, ptx).map_err(|error| failure(format!("cannot write {path}"), error))?;
        Ok(path)
    }

    /// `warn` gets clang's warnings.
    fn build(&self, options: Options, warn: fn(&str)) -> Result<Build, BuildScriptError> {
        let mut compiler = Compiler::new(options);
        for path in &self.files {
            if cuda::is_source(path) {
                let ir = translate(&mut compiler, path, warn)?;
                compiler.set_source(cuda::ir_name(path), ir);
            } else {
                compiler.set_source(path, read(path)?);
            }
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
            watch_variables(&TOOLKIT_VARIABLES);
        }
        Ok(build)
    }

    fn has_source(&self) -> bool {
        self.files.iter().any(|path| cuda::is_source(path))
    }

    fn complete_options(&self, out_dir: &Utf8Path) -> Result<Options, BuildScriptError> {
        // Every edit adds entries, and nobody looks after this folder.
        const CACHE_SIZE: u64 = 64 << 20;
        // A preamble with CUB in it takes about as much as that.
        const CACHE_SIZE_FOR_SOURCE: u64 = 512 << 20;
        let mut options = Options { emit: Emit::Ptx, ..self.options.clone() };
        options.set_flags(&self.flags).map_err(|error| failure("cannot use the flags", error))?;
        if options.cache_dir.is_none() {
            options.cache_dir = Some(out_dir.to_owned());
            let size = if self.has_source() { CACHE_SIZE_FOR_SOURCE } else { CACHE_SIZE };
            options.cache_size.get_or_insert(size);
        }
        options.jobs = options.jobs.or_else(|| env::var("NUM_JOBS").ok()?.parse().ok());
        Ok(options)
    }
}

fn translate(
    compiler: &mut Compiler,
    path: &Utf8Path,
    warn: fn(&str),
) -> Result<Vec<u8>, BuildScriptError> {
    watch_variables(&TOOLKIT_VARIABLES);
    watch_variables(&["WARPLINE_CLANG"]);
    let cannot = |why: String| failure(format!("cannot compile {path}"), why);
    let translation = cuda::translate(compiler, path, None, &|| false);
    let translation = translation.map_err(|error| cannot(format!("{error:#}")))?;
    translation.dependencies.files().try_for_each(|path| watch(path))?;
    let ir = translation.output.ok_or_else(|| cannot(format!("\n{}", translation.messages)))?;
    warn(&translation.messages);
    Ok(ir)
}

fn read(path: &Utf8Path) -> Result<Vec<u8>, BuildScriptError> {
    watch(path)?;
    fs::read(path).map_err(|error| failure(format!("cannot read {path}"), error))
}

fn watch(path: &Utf8Path) -> Result<(), BuildScriptError> {
    if path.as_str().contains(['\n', '\r']) {
        return Err(failure(format!("cannot name {path:?} to Cargo"), "it has a line break"));
    }
    println!("cargo::rerun-if-changed={path}");
    Ok(())
}

fn watch_variables(names: &[&str]) {
    names.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
}

fn warn(text: &str) {
    text.lines().for_each(|line| println!("cargo::warning={line}"));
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
