//! Assembles PTX with the user's ptxas.

mod named_files;

use std::cmp::Reverse;
use std::fs;
use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use clap::Args;
use serde::{Deserialize, Serialize};
use warpline::{Arch, Monitor, Options};
use warpline_cache::{Cache, Key};
use warpline_cuda::tool::{self, Scratch};

pub(crate) use self::named_files::NamedFiles;
use crate::interrupt;
use crate::report::Reporter;

#[derive(Args, Clone)]
pub(crate) struct PtxasFlags {
    /// The ptxas to run [default: the one on PATH, or else in CUDA_HOME or CUDA_PATH]
    #[arg(long, value_name = "PATH", env = "WARPLINE_PTXAS")]
    ptxas: Option<Utf8PathBuf>,

    /// Pass an argument on to ptxas, as in --ptxas-arg=-v
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    ptxas_arg: Vec<String>,
}

/// A ptxas that has been found, set up for one target.
pub(crate) struct Ptxas {
    program: Utf8PathBuf,
    version: String,
    arguments: Vec<String>,
    files: NamedFiles,
    cache: Option<Cache>,
    jobs: Option<NonZeroUsize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Assembled {
    pub(crate) cubin: Vec<u8>,
    pub(crate) messages: String,
}

impl PtxasFlags {
    pub(crate) fn names_a_program(&self) -> bool {
        self.ptxas.is_some()
    }

    pub(crate) fn named_files(&self) -> NamedFiles {
        NamedFiles::read(&self.ptxas_arg)
    }

    pub(crate) fn verbose(mut self) -> PtxasFlags {
        self.ptxas_arg.push("-v".into());
        self
    }
}

impl Ptxas {
    pub(crate) fn find(flags: &PtxasFlags, arch: Arch, options: &Options) -> anyhow::Result<Ptxas> {
        let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().flat_map(std::env::var);
        let in_toolkits = toolkits.map(|toolkit| Utf8Path::new(&toolkit).join("bin/ptxas"));
        let candidates: Vec<_> = match &flags.ptxas {
            Some(given) => vec![given.clone()],
            None => ["ptxas".into()].into_iter().chain(in_toolkits).collect(),
        };
        let answer = |program: Utf8PathBuf| {
            let answer = Command::new(&program).arg("--version").output().ok()?;
            answer
                .status
                .success()
                .then(|| (program, String::from_utf8_lossy(&answer.stdout).into()))
        };
        let (program, version) =
            candidates.into_iter().find_map(answer).with_context(|| match &flags.ptxas {
                Some(given) => format!("cannot run `{given} --version`"),
                None => "cannot find ptxas: install the CUDA toolkit, or give --ptxas".into(),
            })?;
        let arguments = [&[format!("-arch={arch}")], &flags.ptxas_arg[..]].concat();
        Ok(Ptxas {
            program,
            version,
            files: NamedFiles::read(&arguments),
            arguments,
            cache: options.cache_dir.as_ref().map(|folder| Cache::new(folder, options.cache_size)),
            jobs: options.jobs,
        })
    }

    /// Equal keys mean equal cubins.
    pub(crate) fn key(&self, ptx: &str) -> Key {
        let setup = (&self.version, &self.arguments, &self.files);
        Key::of(&("cubin", env!("CARGO_PKG_VERSION"), setup, ptx))
    }

    /// Assembles modules in parallel. Each comes with the name under which to report it.
    pub(crate) fn assemble(
        &self,
        modules: &[(&str, &str)],
        monitor: &Monitor,
        reporter: &Reporter,
    ) -> anyhow::Result<Vec<Assembled>> {
        let results: Vec<_> = modules.iter().map(|_| OnceLock::new()).collect();
        let mut order: Vec<_> = modules.iter().zip(&results).collect();
        order.sort_by_key(|((_, ptx), _)| Reverse(ptx.len()));
        let next = AtomicUsize::new(0);
        let done = AtomicUsize::new(0);
        let work = || {
            while let Some(((name, ptx), result)) = order.get(next.fetch_add(1, Relaxed)) {
                if result.get_or_init(|| self.assemble_one(name, ptx, monitor)).is_err() {
                    next.store(order.len(), Relaxed);
                }
                done.fetch_add(1, Relaxed);
            }
        };
        let jobs =
            self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let on_all_threads = || {
            thread::scope(|scope| (0..jobs.min(order.len())).for_each(|_| _ = scope.spawn(work)))
        };
        let progress = || (done.load(Relaxed), order.len());
        interrupt::deferred(|| reporter.with_progress("ptxas", progress, on_all_threads));
        if let Some(cache) = &self.cache {
            cache.trim();
        }
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn assemble_one(&self, name: &str, ptx: &str, monitor: &Monitor) -> anyhow::Result<Assembled> {
        let cached = self.cache.as_ref().map(|cache| (cache, self.key(ptx)));
        if let Some(assembled) = cached.and_then(|(cache, key)| cache.get(key)) {
            return Ok(assembled);
        }
        let scratch = Scratch::new()?;
        let [input, output] = ["module.ptx", "module.cubin"].map(|file| scratch.path.join(file));
        fs::write(&input, ptx).with_context(|| format!("cannot write {input}"))?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(&input).arg("-o").arg(&output);
        let finished = tool::run(&mut command, &interrupt::or_cancelled(monitor))?;
        let messages = finished.messages.replace(input.as_str(), "<PTX>");
        ensure!(
            finished.status.success(),
            "ptxas failed on {name} ({})\n{}",
            finished.status,
            messages.trim_end()
        );
        ensure!(
            NamedFiles::read(&self.arguments) == self.files,
            "a file that ptxas's arguments name changed while it assembled {name}"
        );
        let cubin =
            fs::read(&output).with_context(|| format!("ptxas wrote no cubin for {name}"))?;
        let assembled = Assembled { cubin, messages };
        cached.inspect(|(cache, key)| cache.put(*key, &assembled));
        Ok(assembled)
    }
}
