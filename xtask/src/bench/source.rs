//! The wait after an edit to a CUDA file, beside nvcc's.

use std::fs;
use std::time::Duration;

use anyhow::ensure;
use camino::Utf8PathBuf;
use clap::Args;
use xshell::cmd;

use super::watch::Watch;
use super::{Comparison, Rig, time};

const TILES: &str = include_str!("tiles.cu");
const EDITS: u32 = 5;

#[derive(Args)]
pub(super) struct SourceEdit {
    /// The CUDA file to edit a copy of [default: a built-in one, with CUB]
    #[arg(long, value_name = "FILE", requires = "value")]
    source: Option<Utf8PathBuf>,

    /// An expression in one of its kernels; each edit adds another number to it
    #[arg(long, value_name = "TEXT", default_value = "1e-5f")]
    value: String,

    /// Where the file's headers are
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<String>,
}

impl SourceEdit {
    /// From a save under `watch` to the cubin.
    pub(super) fn save_to_cubin(&self, rig: &Rig) -> anyhow::Result<Comparison> {
        let includes = &self.includes();
        let cache = rig.scratch.join("watch-cache");
        let ours = ["--emit=cubin", "--cache-dir", cache.as_str()];
        let flags: Vec<_> = ours.into_iter().chain(includes.iter().map(|it| &**it)).collect();
        let mut watch = Watch::start(rig, "source.cu", &self.edited(0)?, &flags)?;
        let wait = median(|edit| Ok(watch.save(&self.edited(edit)?)?.1))?;
        watch.compare_with_clean_build()?;
        let (arch, input, cubin) = (&rig.arch, &watch.input, rig.scratch.join("nvcc.cubin"));
        let nvcc =
            || time(cmd!(rig.shell, "nvcc -cubin -arch={arch} {includes...} {input} -o {cubin}"));
        Ok(Comparison {
            task: "From a save of CUDA source to its cubin",
            peer: "nvcc -cubin",
            ours: wait,
            theirs: nvcc()?.min(nvcc()?),
        })
    }

    /// An object file, as a build system asks for one.
    pub(super) fn object(&self, rig: &Rig) -> anyhow::Result<Vec<Comparison>> {
        let [input, object, cache] =
            ["object.cu", "object.o", "object-cache"].map(|it| rig.scratch.join(it));
        // `-arch=sm_90a` would compile for `sm_90` too.
        let gencode =
            format!("-gencode=arch={},code={}", rig.arch.replace("sm", "compute"), rig.arch);
        let includes = &self.includes();
        let build = |compiler: &[&str], edit| {
            fs::write(&input, self.edited(edit)?)?;
            let (program, command) = (compiler[0], &compiler[1..]);
            let line = cmd!(
                rig.shell,
                "{program} {command...} -c -O2 {gencode} {includes...} {input} -o {object}"
            );
            time(line.env("WARPLINE_CACHE_DIR", &cache))
        };
        let warpline = [rig.warpline.as_str(), "nvcc"];
        let first = build(&warpline, 0)?;
        let again = median(|edit| build(&warpline, edit))?;
        let theirs = build(&["nvcc"], 1)?.min(build(&["nvcc"], 2)?);
        let compare = |task, ours| Comparison { task, peer: "nvcc -c", ours, theirs };
        Ok(vec![
            compare("Its object file, after an edit", again),
            compare("Its object file, with an empty cache", first),
        ])
    }

    pub(super) fn raw_ir(&self, rig: &Rig) -> anyhow::Result<Utf8PathBuf> {
        let input = rig.scratch.join("raw.cu");
        fs::write(&input, self.edited(0)?)?;
        rig.raw_ir(&input, &self.includes())
    }

    fn edited(&self, edit: u32) -> anyhow::Result<String> {
        let text = self.source.as_ref().map_or(Ok(TILES.into()), fs::read_to_string)?;
        ensure!(text.contains(&self.value), "the source does not hold `{}`", self.value);
        Ok(text.replacen(&self.value, &format!("({} + {edit})", self.value), 1))
    }

    fn includes(&self) -> Vec<String> {
        self.include_dirs.iter().map(|folder| format!("-I{folder}")).collect()
    }
}

fn median(wait: impl FnMut(u32) -> anyhow::Result<Duration>) -> anyhow::Result<Duration> {
    let mut waits = (1..=EDITS).map(wait).collect::<anyhow::Result<Vec<_>>>()?;
    waits.sort();
    Ok(waits[waits.len() / 2])
}
