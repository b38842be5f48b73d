//! Tests the Python package, from a wheel or without one.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use xshell::{Shell, cmd};

use crate::program;

const PACKAGE: &str = "crates/warpline-python";

/// Lint the Python package, and test a wheel of it in a new environment; downloads its tools
#[derive(Args)]
pub(crate) struct Python {
    /// The path of a Python that has numba-cuda and NVIDIA's wheels of libNVVM, NVRTC and nvJitLink
    #[arg(value_name = "PYTHON")]
    with_numba: PathBuf,
}

impl Python {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let with_numba = std::path::absolute(self.with_numba)?;
        let scratch = shell.create_temp_dir()?;
        let venv = scratch.path().join("venv");
        let bin = venv.join("bin");
        let package = shell.current_dir().join(PACKAGE);
        cmd!(shell, "{with_numba} -m venv {venv}").run()?;
        let install =
            || cmd!(shell, "{bin}/pip --disable-pip-version-check install -q --no-compile");
        install().arg("-r").arg(package.join("requirements-dev.txt")).run()?;

        lint(shell, &bin)?;
        install().arg("--no-index").arg(build_wheel(shell, &bin, scratch.path())?).run()?;

        let _outside = shell.push_dir(scratch.path());
        cmd!(shell, "{bin}/warpline --version").run()?;
        cmd!(shell, "{bin}/python -B -m unittest discover -s {package}/tests").run()?;
        let print = "import sysconfig; print(sysconfig.get_path('purelib'))";
        let installed = cmd!(shell, "{bin}/python -c {print}").read()?;
        cmd!(shell, "{with_numba} -B -m unittest discover -s {package}/tests -p with_numba.py")
            .env("PYTHONPATH", installed)
            .run()?;
        Ok(())
    }
}

/// Lays out the debug build as pip would install it, and runs the tests that need only Python.
pub(crate) fn test_without_wheel(shell: &Shell) -> anyhow::Result<()> {
    let is_recent = "import sys; sys.exit(sys.version_info < (3, 10))";
    if cmd!(shell, "python3 -c {is_recent}").quiet().run().is_err() {
        eprintln!("The Python package is not tested: it needs python3, from 3.10.");
        return Ok(());
    }
    let scratch = shell.create_temp_dir()?;
    let site = scratch.path();
    let program = program::built(shell, "debug")?;
    cmd!(shell, "cp -R {PACKAGE}/python/warpline {site}").quiet().run()?;
    let library = program.with_file_name("deps/libwarpline_nvvm.so");
    symlink(library, site.join("warpline/libwarpline_nvvm.so"))?;
    let record = site.join("warpline-0.dist-info");
    shell.write_file(record.join("METADATA"), "Name: warpline\nVersion: 0\n")?;
    shell.write_file(record.join("RECORD"), "bin/warpline,,\n")?;
    symlink(program, shell.create_dir(site.join("bin"))?.join("warpline"))?;
    cmd!(shell, "python3 -B -m unittest discover -s {PACKAGE}/tests")
        .env("PYTHONPATH", site)
        .run()?;
    Ok(())
}

fn lint(shell: &Shell, bin: &Path) -> anyhow::Result<()> {
    let _package = shell.push_dir(PACKAGE);
    cmd!(shell, "{bin}/ruff format --no-cache --check").run()?;
    cmd!(shell, "{bin}/ruff check --no-cache").run()?;
    cmd!(shell, "{bin}/mypy --cache-dir /dev/null").run()?;
    Ok(())
}

/// It reuses what Cargo has compiled, but leaves the debug program, which may be running, alone.
fn build_wheel(shell: &Shell, bin: &Path, scratch: &Path) -> anyhow::Result<PathBuf> {
    let _compiled = shell.push_env("CARGO_BUILD_BUILD_DIR", program::target_dir(shell));
    let _results = shell.push_env("CARGO_TARGET_DIR", scratch.join("target"));
    let _package = shell.push_dir(PACKAGE);
    let wheels = scratch.join("wheels");
    cmd!(shell, "{bin}/maturin build --profile dev --compression-method stored -o {wheels}")
        .run()?;
    shell.read_dir(wheels)?.pop().context("maturin has left no wheel")
}
