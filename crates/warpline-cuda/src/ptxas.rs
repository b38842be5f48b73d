//! Assembles PTX with the user's ptxas, and only what it has not assembled before.

mod messages;
mod named_files;
mod split;

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fmt, fs};

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use warpline_cache::{Cache, Key};

pub use self::named_files::NamedFiles;
use crate::tool::{self, Scratch, Stop};
use crate::{cubin, toolkit};

/// A ptxas that has been found.
#[derive(Clone)]
pub struct Ptxas {
    program: Utf8PathBuf,
    version: String,
}

/// A ptxas that is set up for one target.
pub struct Assembler {
    ptxas: Ptxas,
    arguments: Vec<String>,
    files: NamedFiles,
    cache: Option<Cache>,
    jobs: usize,
    done: AtomicUsize,
    total: AtomicUsize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Assembled {
    pub cubin: Vec<u8>,
    pub messages: String,
}

/// The parts of the last module, for a process that builds again and has no cache.
#[derive(Default)]
pub struct Recent(FxHashMap<Key, Assembled>);

/// The error of a ptxas that ran, and did not like its input.
#[derive(Debug)]
pub struct Rejected {
    /// The position of the input among those that were assembled together.
    index: usize,
    heading: String,
    messages: String,
}

impl Ptxas {
    /// The `named` one, or that of the named `toolkit`, or else the first that runs.
    pub fn find(named: Option<&Utf8Path>, toolkit: Option<&Utf8Path>) -> anyhow::Result<Ptxas> {
        let ask = |program: Utf8PathBuf| Some(Ptxas { version: tool::version(&program)?, program });
        if let Some(named) = named {
            return ask(named.into()).with_context(|| format!("cannot run `{named} --version`"));
        }
        let found = match toolkit {
            Some(root) => ask(toolkit::program_in(root, "ptxas")),
            None => toolkit::toolkit_programs("ptxas").find_map(ask),
        };
        found.context("cannot find ptxas: `pip install nvidia-cuda-nvcc` has it, or give --ptxas")
    }

    pub fn for_arch(
        self,
        arch: &str,
        arguments: &[String],
        cache: Option<Cache>,
        jobs: Option<NonZeroUsize>,
    ) -> Assembler {
        let arguments = [&[format!("-arch={arch}")], arguments].concat();
        Assembler {
            ptxas: self,
            files: NamedFiles::read(&arguments),
            arguments,
            cache,
            jobs: jobs.map_or_else(tool::cores, NonZeroUsize::get),
            done: AtomicUsize::new(0),
            total: AtomicUsize::new(0),
        }
    }
}

impl Assembler {
    /// Equal keys mean equal cubins.
    pub fn key(&self, ptx: &str) -> Key {
        let setup = (&self.ptxas.version, &self.arguments, &self.files);
        Key::of(&("cubin", env!("CARGO_PKG_VERSION"), setup, ptx))
    }

    /// How many runs are done, and of how many.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    /// One cubin for a module. Where it can, this assembles the kernels apart and merges them. That
    /// depends on the module alone, so the bytes are the same whatever was assembled before.
    pub fn assemble(
        &self,
        ptx: &str,
        recent: &mut Recent,
        stop: Stop<'_>,
    ) -> anyhow::Result<Assembled> {
        let mut earlier = std::mem::take(recent);
        let mut assemble = |texts: &[&str]| {
            let result = self.assemble_reusing(texts, &earlier, stop);
            match &result {
                Ok(all) => recent.0.extend(texts.iter().map(|it| self.key(it)).zip(all.clone())),
                Err(_) => recent.0.extend(earlier.0.drain()),
            }
            result
        };
        if let Some(parts) = split::split(ptx, &self.arguments) {
            let texts: Vec<_> = parts.iter().map(|part| &*part.text).collect();
            let in_module = |index: usize, text: &str| {
                messages::renumber(text, |line| parts[index].line_in(ptx, line))
            };
            let assembled = assemble(&texts).map_err(|mut error| {
                if let Some(Rejected { index, messages, .. }) = error.downcast_mut() {
                    *messages = in_module(*index, messages);
                }
                error
            })?;
            match cubin::merge(assembled.iter().map(|it| &*it.cubin)) {
                Ok(cubin) => {
                    let each = assembled.iter().enumerate();
                    let messages = each.map(|(index, it)| in_module(index, &it.messages)).collect();
                    return Ok(Assembled { cubin, messages });
                }
                Err(reason) => tracing::debug!(%reason, "cubins not merged"),
            }
        }
        Ok(assemble(&[ptx])?.remove(0))
    }

    /// A cubin for each module. Each comes with the name under which to report it.
    pub fn assemble_each(
        &self,
        modules: &[(&str, &str)],
        stop: Stop<'_>,
    ) -> anyhow::Result<Vec<Assembled>> {
        self.in_parallel(modules, &Recent::default(), stop)
    }

    fn assemble_reusing(
        &self,
        texts: &[&str],
        recent: &Recent,
        stop: Stop<'_>,
    ) -> anyhow::Result<Vec<Assembled>> {
        let modules: Vec<_> = texts.iter().map(|&text| ("the module", text)).collect();
        self.in_parallel(&modules, recent, stop)
    }

    fn in_parallel(
        &self,
        modules: &[(&str, &str)],
        recent: &Recent,
        stop: Stop<'_>,
    ) -> anyhow::Result<Vec<Assembled>> {
        let mut order: Vec<_> = (0..modules.len()).collect();
        order.sort_by_key(|&index| Reverse(modules[index].1.len()));
        self.total.fetch_add(modules.len(), Relaxed);
        let work = |&index: &usize| {
            let result = self.reuse_or_run(index, modules[index], recent, stop);
            self.done.fetch_add(1, Relaxed);
            (index, result)
        };
        let mut results = tool::in_parallel(&order, self.jobs, work, |(_, it)| it.is_err());
        if let Some(cache) = &self.cache {
            cache.trim();
        }
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn reuse_or_run(
        &self,
        index: usize,
        (name, ptx): (&str, &str),
        recent: &Recent,
        stop: Stop<'_>,
    ) -> anyhow::Result<Assembled> {
        let key = self.key(ptx);
        let known = recent.0.get(&key).cloned().or_else(|| self.cache.as_ref()?.get(key));
        if let Some(assembled) = known {
            return Ok(assembled);
        }
        let scratch = Scratch::new()?;
        let input = scratch.write("module.ptx", ptx)?;
        let output = scratch.path.join("module.cubin");
        let mut command = Command::new(&self.ptxas.program);
        command.args(&self.arguments).arg(&input).arg("-o").arg(&output);
        let finished = tool::run(&mut command, stop)?;
        let messages = messages::locate(&finished.messages, input.as_str(), ptx);
        if !finished.status.success() {
            let heading = format!("ptxas failed on {name} ({})", finished.status);
            return Err(Rejected { index, heading, messages }.into());
        }
        ensure!(
            NamedFiles::read(&self.arguments) == self.files,
            "a file that ptxas's arguments name changed while it assembled {name}"
        );
        let cubin =
            fs::read(&output).with_context(|| format!("ptxas wrote no cubin for {name}"))?;
        let assembled = Assembled { cubin, messages };
        self.cache.as_ref().inspect(|cache| cache.put(key, &assembled));
        Ok(assembled)
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.heading, self.messages.trim_end())
    }
}

impl std::error::Error for Rejected {}
