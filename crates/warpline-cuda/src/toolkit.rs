//! Where NVIDIA's toolkit is installed, and which release it is.

use std::env;

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_cache::Cache;

use crate::tool;

const HOW_TO_INSTALL: &str = "install it with `pip install nvidia-cuda-nvcc nvidia-cuda-cccl`, or \
    name its folder with --cuda-path or CUDA_HOME";
const MIN_MAJOR: u32 = 12;

/// A toolkit that has headers and a ptxas.
#[derive(Clone, Debug)]
pub struct Toolkit {
    pub root: Utf8PathBuf,
    /// Where `include` and the libraries are: the root, or a folder for the host's processor.
    target: Utf8PathBuf,
    pub release: Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
    pub build: u32,
}

impl Toolkit {
    pub fn find(named: Option<&Utf8Path>, cache: Option<&Cache>) -> anyhow::Result<Toolkit> {
        let with_headers = |root: Utf8PathBuf| target_in(&root).map(|target| (root, target));
        let Some((root, target)) = roots(named).find_map(with_headers) else {
            let place = named_roots(named).first().map(|root| format!(" in {root}"));
            let place = place.unwrap_or_default();
            anyhow::bail!("cannot find the CUDA toolkit's headers{place}: {HOW_TO_INSTALL}");
        };
        let version = tool::remembered_version(&program_in(&root, "ptxas"), cache);
        let release = version.as_deref().and_then(Release::parse).with_context(|| {
            format!("the CUDA toolkit in {root} has no ptxas that runs: {HOW_TO_INSTALL}")
        })?;
        ensure!(
            release.major >= MIN_MAJOR,
            "the CUDA toolkit in {root} is release {}.{}, and {MIN_MAJOR} or later is needed: {HOW_TO_INSTALL}",
            release.major,
            release.minor
        );
        Ok(Toolkit { root, target, release })
    }

    pub fn is_in(root: &Utf8Path) -> bool {
        target_in(root).is_some() && program_in(root, "ptxas").is_file()
    }

    pub fn program(&self, name: &str) -> Utf8PathBuf {
        program_in(&self.root, name)
    }

    pub fn include_dirs(&self) -> [Utf8PathBuf; 2] {
        ["include", "include/cccl"].map(|it| self.target.join(it))
    }

    pub fn library_dirs(&self) -> impl Iterator<Item = Utf8PathBuf> {
        let folders = ["lib64", "lib", "lib64/stubs", "lib/stubs"];
        folders.into_iter().map(|it| self.target.join(it)).filter(|it| it.is_dir())
    }
}

impl Release {
    /// From what a tool's `--version` prints: `... release 13.5, V13.5.79`.
    fn parse(version: &str) -> Option<Release> {
        let numbers = version.split_once(", V")?.1.split_whitespace().next()?;
        let mut numbers = numbers.split('.').map(str::parse);
        let mut next = || numbers.next()?.ok();
        Some(Release { major: next()?, minor: next()?, build: next()? })
    }

    /// The PTX version that this release's nvcc declares, as `87` for 8.7.
    pub fn ptx_version(self) -> u32 {
        match (self.major, self.minor) {
            // 12.6 brought no new version.
            (12, minor @ 6..) => 79 + minor,
            (major, minor) => (major - 4) * 10 + minor.min(9),
        }
    }
}

/// libdevice, in the first toolkit that has it.
pub fn find_libdevice(named: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
    const FOLDERS: [&str; 3] = ["nvvm/libdevice", "libdevice", "lib/nvidia-cuda-toolkit/libdevice"];
    let places = |root: Utf8PathBuf| FOLDERS.map(|it| root.join(it).join("libdevice.10.bc"));
    roots(named).flat_map(places).find(|path| path.is_file())
}

/// Each program of this name on the `PATH`, and then in the toolkits.
pub fn toolkit_programs(name: &str) -> impl Iterator<Item = Utf8PathBuf> {
    let on_path = which::which_all(name).into_iter().flatten().filter_map(|it| it.try_into().ok());
    on_path.chain(roots(None).map(|root| program_in(&root, name)).filter(|it| it.is_file()))
}

fn target_in(root: &Utf8Path) -> Option<Utf8PathBuf> {
    let for_host = root.join(format!("targets/{}-linux", nvidias_name_for_the_host()));
    [root.into(), for_host].into_iter().find(|it| it.join("include/cuda_runtime.h").is_file())
}

pub(crate) fn program_in(root: &Utf8Path, name: &str) -> Utf8PathBuf {
    root.join("bin").join(format!("{name}{}", env::consts::EXE_SUFFIX))
}

/// The folders that may hold a toolkit, best first. If the user names any, they are the only ones.
fn roots(named: Option<&Utf8Path>) -> impl Iterator<Item = Utf8PathBuf> {
    let named = named_roots(named);
    let others = named.is_empty().then(usual_roots);
    named.into_iter().chain(others.into_iter().flatten())
}

fn named_roots(named: Option<&Utf8Path>) -> Vec<Utf8PathBuf> {
    match named {
        Some(root) => vec![root.into()],
        None => ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable).collect(),
    }
}

fn usual_roots() -> impl Iterator<Item = Utf8PathBuf> {
    const SYSTEM: [&str; 5] = [
        "/usr/local/cuda",
        "/usr/local/cuda-*",
        "/opt/cuda",
        "/usr/lib/cuda",
        "/usr/lib/nvidia-cuda-toolkit",
    ];
    let prefix = |program: std::path::PathBuf| {
        Utf8PathBuf::try_from(program.parent()?.parent()?.to_owned()).ok()
    };
    let on_path = |name| which::which_all(name).into_iter().flatten();
    let of_ptxas = on_path("ptxas").filter_map(move |it| prefix(it.canonicalize().ok()?));
    // Not through links: that of a virtual environment leads out of it.
    let pythons = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let pythons = pythons.chain(on_path("python3").filter_map(prefix));
    let pythons = pythons.chain(variable("HOME").map(|home| home.join(".local")));
    let wheels = pythons.chain(["/usr/local".into()]).map(|prefix| {
        let prefix = glob::Pattern::escape(prefix.as_str());
        format!("{prefix}/lib/python3*/*-packages/nvidia/cu[0-9][0-9]")
    });
    of_ptxas.chain(SYSTEM.into_iter().map(String::from).chain(wheels).flat_map(newest_first))
}

fn newest_first(pattern: String) -> impl Iterator<Item = Utf8PathBuf> {
    let matches: Vec<_> = glob::glob(&pattern).into_iter().flatten().flatten().collect();
    matches.into_iter().rev().filter_map(|path| path.try_into().ok())
}

pub(crate) fn variable(name: &str) -> Option<Utf8PathBuf> {
    env::var(name).ok().filter(|value| !value.is_empty()).map(Into::into)
}

fn nvidias_name_for_the_host() -> &'static str {
    if cfg!(target_arch = "aarch64") { "sbsa" } else { env::consts::ARCH }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_has_its_ptx_version() {
        let version = |number: &str| {
            let text = format!("Cuda compilation tools, release x, V{number}\nBuild cuda");
            Release::parse(&text).unwrap().ptx_version()
        };
        let releases =
            ["12.0.76", "12.5.82", "12.6.20", "12.8.61", "12.9.41", "13.0.48", "13.5.79"];
        assert_eq!(releases.map(version), [80, 85, 85, 87, 88, 90, 95]);
    }
}
