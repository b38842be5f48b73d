//! `warpline nvcc`: whole compilations, from nvcc's command line.
//!
//! A command that would mean anything else here than under nvcc is handed over to nvcc.

mod clang_flags;
mod cuda_file;
mod flags;
mod gpus;
mod host_compiler;
mod messages;
mod real;
mod session;
mod settings;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use clap::Args;
use warpline_cuda::Toolkit;

use self::real::{CannotHonour, RealNvcc};
use self::session::Session;
use self::settings::Settings;
use crate::report::{MessageFormat, Reporter};
use crate::{files, interrupt};

const HELP: &str = "\
Compile and link with the command line of NVIDIA's nvcc

Usage: warpline nvcc [FLAG]... FILE...
       warpline PATH/nvcc [FLAG]... FILE...    as a compiler launcher
       nvcc [FLAG]... FILE...                  through a link of that name

Examples:
  warpline nvcc -c -O2 -arch=sm_90 kernels.cu -o kernels.o
  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=warpline
  make NVCC='warpline nvcc'

These flags mean what they do to nvcc. With any other of its flags, nvcc does the work.
";

#[derive(Args)]
pub(crate) struct Nvcc {
    /// The nvcc that warpline was started to launch.
    #[arg(skip)]
    launched: Option<Utf8PathBuf>,

    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

impl Nvcc {
    /// `None` unless the program's whole command line is one for nvcc.
    pub(crate) fn recognise(words: &[OsString]) -> Option<Nvcc> {
        let nvcc_at = |position: usize| {
            let path = Utf8Path::new(words.get(position)?.to_str()?);
            (path.file_name() == Some("nvcc")).then_some(path)
        };
        if nvcc_at(0).is_some() {
            return Some(Nvcc { launched: None, arguments: words[1..].into() });
        }
        let launched = Some(nvcc_at(1)?.to_owned()).filter(|path| path != "nvcc");
        Some(Nvcc { launched, arguments: words[2..].into() })
    }

    pub(crate) fn run(self) -> ExitCode {
        let real = RealNvcc::new(self.launched.as_deref());
        Reporter::new(MessageFormat::Human).conclude(|reporter| {
            if real.is_expected() {
                return real.run(&self.arguments, "warpline was started in the place of nvcc");
            }
            let Err(error) = self.compile(&real) else { return Ok(ExitCode::SUCCESS) };
            let CannotHonour(reason) = error.downcast()?;
            if real.exists() {
                reporter.note(&format!("{reason}; nvcc does this command"));
            }
            real.run(&self.arguments, &reason)
        })
    }

    fn compile(&self, real: &RealNvcc) -> anyhow::Result<()> {
        let mut settings = Settings::read(self.words()?)?;
        settings.options.source.toolkit = real.toolkit();
        settings.is_launcher = self.launched.is_some();
        if settings.asks_for_help {
            return files::write("-".into(), format!("{HELP}\n{}", flags::summary()).as_bytes());
        }
        if settings.asks_for_version {
            return files::write("-".into(), version(&settings, real)?.as_bytes());
        }
        interrupt::deferred(|| Session::new(settings)?.run())
    }

    fn words(&self) -> anyhow::Result<Vec<String>> {
        let from_variable = |name: &str| {
            let words = shlex::split(&env::var(name).unwrap_or_default());
            words.with_context(|| format!("a quotation mark in {name} is not closed"))
        };
        let text = |word: &OsString| word.to_str().map(String::from);
        let given = self.arguments.iter().map(text).collect::<Option<_>>();
        let given = given.ok_or_else(|| CannotHonour("an argument is not UTF-8".into()))?;
        Ok([from_variable("NVCC_PREPEND_FLAGS")?, given, from_variable("NVCC_APPEND_FLAGS")?]
            .concat())
    }
}

/// Build systems tell the compiler's kind and release from nvcc's own words.
fn version(settings: &Settings, real: &RealNvcc) -> anyhow::Result<String> {
    let release = || {
        let release = Toolkit::find(settings.options.source.toolkit.as_deref(), None)?.release;
        let number = format!("{}.{}", release.major, release.minor);
        anyhow::Ok(format!(
            "Cuda compilation tools, release {number}, V{number}.{}\n",
            release.build
        ))
    };
    let theirs = real.version().map_or_else(release, Ok)?;
    Ok(format!("{theirs}warpline {} compiles in its place\n", env!("CARGO_PKG_VERSION")))
}
