//! What a command line of nvcc's asks for.

use std::env;

use anyhow::{Context, bail, ensure};
use camino::Utf8PathBuf;
use warpline::{Division, Options};

use super::flags::{self, Argument};
use super::gpus;
use super::real::CannotHonour;
use crate::cache_flags::CacheFlags;

#[derive(Default)]
pub(super) struct Settings {
    pub(super) phase: Phase,
    pub(super) inputs: Vec<Input>,
    pub(super) output: Option<Utf8PathBuf>,
    pub(super) output_dir: Option<Utf8PathBuf>,
    pub(super) dependencies: DependencyFlags,
    pub(super) gpus: gpus::Request,
    /// For device code.
    pub(super) options: Options,
    pub(super) standard: Option<String>,
    /// Macros and search paths, as GCC and clang take them.
    pub(super) preprocessor: Vec<String>,
    /// For both sides of a CUDA file, and nothing else.
    pub(super) clang: Vec<String>,
    /// For all host code, and for the link.
    pub(super) host: Vec<String>,
    pub(super) host_compiler: Option<Utf8PathBuf>,
    pub(super) ptxas: Vec<String>,
    pub(super) fatbinary: Vec<String>,
    pub(super) link: LinkFlags,
    pub(super) warnings: Warnings,
    pub(super) is_dry: bool,
    pub(super) is_verbose: bool,
    pub(super) is_launcher: bool,
    pub(super) asks_for_help: bool,
    pub(super) asks_for_version: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    Dependencies,
    Preprocess,
    Ptx,
    Cubin,
    Fatbin,
    Object,
    #[default]
    Link,
}

pub(super) struct Input {
    pub(super) path: Utf8PathBuf,
    /// `None` for an object or a library.
    pub(super) language: Option<Language>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Cuda,
    Cpp,
    C,
}

#[derive(Default)]
pub(super) struct DependencyFlags {
    pub(super) are_wanted: bool,
    pub(super) omit_system_headers: bool,
    pub(super) have_empty_rules: bool,
    pub(super) file: Option<Utf8PathBuf>,
    pub(super) target: Option<Utf8PathBuf>,
}

#[derive(Default)]
pub(super) struct LinkFlags {
    pub(super) arguments: Vec<String>,
    pub(super) folders: Vec<Utf8PathBuf>,
    pub(super) libraries: Vec<String>,
    pub(super) runtime: Runtime,
    pub(super) omits_device_runtime: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Runtime {
    None,
    Shared,
    #[default]
    Static,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Warnings {
    Hidden,
    #[default]
    Shown,
    Fatal,
}

/// The flags whose meaning depends on others that may come later.
#[derive(Default)]
struct Pending {
    language: Option<Language>,
    files: Vec<Utf8PathBuf>,
    unknown: Vec<String>,
    forwards_unknown: bool,
    fast_math: bool,
    flush_to_zero: Option<bool>,
    precise_division: Option<bool>,
    precise_sqrt: Option<bool>,
}

impl Settings {
    pub(super) fn read(words: Vec<String>) -> anyhow::Result<Settings> {
        let host_compiler = env::var("NVCC_CCBIN").ok().filter(|it| !it.is_empty()).map(Into::into);
        let mut settings = Settings { host_compiler, ..Settings::default() };
        CacheFlags::from_environment()?.apply(&mut settings.options, true);
        let mut pending = Pending::default();
        for argument in flags::parse(words)? {
            match argument {
                Argument::Flag(name, value) => settings.apply(name, value, &mut pending)?,
                Argument::Unknown(word) => pending.unknown.push(word),
                Argument::File(path) => pending.files.push(path.into()),
            }
        }
        settings.set_float_modes(&pending);
        if let Some(word) = pending.unknown.first().filter(|_| !pending.forwards_unknown) {
            return Err(CannotHonour(format!("warpline does not know the flag `{word}`")).into());
        }
        settings.host.append(&mut pending.unknown);
        for path in pending.files {
            settings.inputs.push(Input::new(path, pending.language)?);
        }
        Ok(settings)
    }

    fn apply(&mut self, name: &str, value: String, pending: &mut Pending) -> anyhow::Result<()> {
        let cannot = || CannotHonour(format!("warpline cannot honour `--{name}={value}`"));
        let truth = || value.parse::<bool>().with_context(|| format!("--{name} is true or false"));
        match (name, &*value) {
            ("compile" | "device-w", _) => self.stop_after(Phase::Object)?,
            ("cubin", _) => self.stop_after(Phase::Cubin)?,
            ("fatbin", _) => self.stop_after(Phase::Fatbin)?,
            ("ptx", _) => self.stop_after(Phase::Ptx)?,
            ("preprocess", _) => self.stop_after(Phase::Preprocess)?,
            ("link", _) | ("relocatable-device-code", "false") => {}
            ("output-file", path) => self.output = Some(path.into()),
            ("output-directory", path) => self.output_dir = Some(path.into()),
            ("x", "cu") => pending.language = Some(Language::Cuda),
            ("x", "c++") => pending.language = Some(Language::Cpp),
            ("x", "c") => pending.language = Some(Language::C),
            ("dryrun", _) => self.is_dry = true,
            ("verbose", _) => self.is_verbose = true,
            ("help", _) => self.asks_for_help = true,
            ("version", _) => self.asks_for_version = true,

            ("generate-dependency-targets", _) => self.dependencies.have_empty_rules = true,
            ("dependency-output", path) => self.dependencies.file = Some(path.into()),
            ("dependency-target-name", path) => self.dependencies.target = Some(path.into()),
            _ if name.starts_with("generate-") && name.contains("dependencies") => {
                self.dependencies.are_wanted = true;
                self.dependencies.omit_system_headers = name.contains("nonsystem");
                if !name.ends_with("with-compile") {
                    self.stop_after(Phase::Dependencies)?;
                }
            }

            ("define-macro", _) => self.preprocessor.push(format!("-D{value}")),
            ("undefine-macro", _) => self.preprocessor.push(format!("-U{value}")),
            ("include-path", path) => self.preprocessor.extend(["-I".into(), unquoted(path)]),
            ("system-include", path) => {
                self.preprocessor.extend(["-isystem".into(), unquoted(path)])
            }
            ("pre-include", path) => self.preprocessor.extend(["-include".into(), unquoted(path)]),
            ("std", _) => self.standard = Some(value),
            ("stdlib" | "ftemplate-depth", _) => self.host.push(format!("-{name}={value}")),
            ("expt-relaxed-constexpr", _) => {
                self.clang.push("-D__CUDACC_RELAXED_CONSTEXPR__".into())
            }
            ("extended-lambda" | "expt-extended-lambda", _) => {
                self.clang.push("-D__CUDACC_EXTENDED_LAMBDA__".into());
            }
            ("default-stream", "legacy" | "null") => {}
            ("default-stream", "per-thread") => {
                self.preprocessor.push("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1".into());
                // The driver passes it on only for HIP.
                self.clang.extend(["-Xclang".into(), "-fgpu-default-stream=per-thread".into()]);
            }

            ("gpu-architecture", _) => self.gpus.arch = Some(value),
            ("gpu-code", _) => self.gpus.codes.push(value),
            ("generate-code", _) => self.gpus.gencodes.push(value),
            ("generate-line-info", _) => self.options.source.line_info = true,
            ("use_fast_math", _) => pending.fast_math = true,
            ("ftz", _) => pending.flush_to_zero = Some(truth()?),
            ("prec-div", _) => pending.precise_division = Some(truth()?),
            ("prec-sqrt", _) => pending.precise_sqrt = Some(truth()?),
            ("fmad", _) => {
                self.options.floats.contract = (!truth()?).then_some(false);
                self.ptxas.push(format!("--fmad={value}"));
            }
            ("maxrregcount", _) => self.ptxas.push(format!("-maxrregcount={value}")),
            ("resource-usage", _) => self.ptxas.push("-v".into()),
            ("ptxas-options", words) => self.ptxas.extend(split(words)?),
            ("fatbin-options", words) => self.fatbinary.extend(split(words)?),
            ("compress-mode", _) => self.fatbinary.push(format!("--compress-mode={value}")),
            ("no-compress", _) => self.fatbinary.push("--compress=false".into()),

            ("compiler-bindir", path) => self.host_compiler = Some(unquoted(path).into()),
            ("compiler-options", words) => self.host.extend(split(words)?),
            ("optimize", _) => self.host.push(format!("-O{value}")),
            ("debug", _) => self.host.push("-g".into()),
            _ if name.starts_with("forward-unknown") => pending.forwards_unknown = true,

            ("shared", _) => self.link.arguments.push("-shared".into()),
            ("library", _) => self.link.libraries.push(value),
            ("library-path", path) => self.link.folders.push(unquoted(path).into()),
            ("linker-options", words) => {
                let words = split(words)?.into_iter();
                self.link.arguments.extend(words.flat_map(|word| ["-Xlinker".into(), word]));
            }
            ("cudart", "none") => self.link.runtime = Runtime::None,
            ("cudart", "shared") => self.link.runtime = Runtime::Shared,
            ("cudart", "static") => self.link.runtime = Runtime::Static,
            ("cudadevrt", "none" | "static") => self.link.omits_device_runtime = value == "none",

            ("disable-warnings", _) => self.set_warnings(Warnings::Hidden, "-w", "-w"),
            ("Werror", "all-warnings") => self.set_warnings(Warnings::Fatal, "-Werror", "-Werror"),
            // clang allows no such call.
            ("Werror", "cross-execution-space-call") => {}
            ("Werror", "reorder" | "conversion" | "deprecated-declarations") => {
                self.clang.push(format!("-Werror={value}"));
            }
            ("Wreorder" | "Wconversion", _) => self.clang.push(format!("-{name}")),
            ("Wno-deprecated-declarations", _) => self.host.push(format!("-{name}")),
            ("fmax-errors", _) => self.clang.push(format!("-ferror-limit={value}")),
            ("ftemplate-backtrace-limit", _) => self.clang.push(format!("-{name}={value}")),
            ("cudafe-options", words) if words.contains("diag_suppress") => {}
            ("cudafe-options", "--display_error_number") => {}
            _ => return Err(cannot().into()),
        }
        Ok(())
    }

    fn stop_after(&mut self, phase: Phase) -> anyhow::Result<()> {
        // Makefiles add -M to the flags with which they compile.
        match (self.phase, phase) {
            (Phase::Link, _) | (Phase::Object, Phase::Dependencies) => self.phase = phase,
            (Phase::Dependencies, Phase::Object) => {}
            (earlier, _) => ensure!(earlier == phase, "more than one kind of output is asked for"),
        }
        Ok(())
    }

    fn set_warnings(&mut self, warnings: Warnings, for_host: &str, for_ptxas: &str) {
        self.warnings = warnings;
        self.host.push(for_host.into());
        self.ptxas.push(for_ptxas.into());
    }

    /// A flag of its own overrules `--use_fast_math`, wherever it stands.
    fn set_float_modes(&mut self, pending: &Pending) {
        if pending.fast_math {
            self.options.use_fast_math();
        }
        let floats = &mut self.options.floats;
        floats.flush_to_zero = pending.flush_to_zero.unwrap_or(floats.flush_to_zero);
        floats.approximate_sqrt = pending.precise_sqrt.map(|it| !it).or(floats.approximate_sqrt);
        match pending.precise_division {
            Some(true) => floats.division = None,
            Some(false) => floats.division = floats.division.or(Some(Division::FullRange)),
            None => {}
        }
    }
}

impl Input {
    fn new(path: Utf8PathBuf, language: Option<Language>) -> anyhow::Result<Input> {
        let language = match path.extension() {
            _ if language.is_some() => language,
            Some("o" | "obj" | "a" | "so") => None,
            Some("cu") => Some(Language::Cuda),
            Some("cc" | "cpp" | "cxx" | "C") => Some(Language::Cpp),
            Some("c") => Some(Language::C),
            _ => bail!(CannotHonour(format!("warpline does not know what {path} is"))),
        };
        Ok(Input { path, language })
    }
}

/// nvcc starts its tools through a shell, and builds rely on that to part words and drop quotes.
/// Nothing is expanded here, so what a shell would expand is left to nvcc.
fn split(words: &str) -> Result<Vec<String>, CannotHonour> {
    let is_plain = !words.contains(['$', '`']) || words.starts_with('\'') && words.ends_with('\'');
    let split = shlex::split(words).filter(|_| is_plain);
    split.ok_or_else(|| CannotHonour(format!("only a shell can read `{words}`")))
}

fn unquoted(path: &str) -> String {
    path.replace('"', "")
}
