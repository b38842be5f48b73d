//! Builds each example in `docs/examples` with its real build tool, edits it, and builds again.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, ensure};
use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};
use xshell::{Shell, cmd};

const MAKE_SETTING: &str = "NVCC=warpline nvcc";
const CMAKE_SETTING: &str = "-DCMAKE_CUDA_COMPILER_LAUNCHER=warpline";

/// Build, edit and rebuild the examples of build systems; needs clang, CUDA, make, cmake, ninja and bazel
#[derive(Args)]
pub(crate) struct Examples {
    #[arg(default_values = ["cargo", "make", "cmake", "bazel"])]
    systems: Vec<System>,

    /// The program to test [default: a release build]
    #[arg(long, env = "WARPLINE")]
    warpline: Option<Utf8PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum System {
    Cargo,
    Make,
    Cmake,
    Bazel,
}

impl Examples {
    pub(crate) fn all_with(warpline: Utf8PathBuf) -> Examples {
        Examples { systems: System::value_variants().into(), warpline: Some(warpline) }
    }

    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let warpline = crate::program::path_or_build(shell, self.warpline)?;
        let root = shell.current_dir().canonicalize()?;
        let scratch = shell.create_temp_dir()?;
        let tools = scratch.path().join("tools");
        let path = env::var_os("PATH").unwrap_or_default();
        fs::create_dir(&tools)?;
        symlink(warpline, tools.join("warpline"))?;
        let path = env::join_paths([tools.clone()].into_iter().chain(env::split_paths(&path)))?;
        let _path = shell.push_env("PATH", path);
        let manual = shell.read_file("docs/cuda.md")?;
        for setting in [MAKE_SETTING, CMAKE_SETTING] {
            ensure!(manual.replace('\'', "").contains(setting), "the manual lacks {setting}");
        }
        let _cache = shell.push_env("WARPLINE_CACHE_DIR", scratch.path().join("cache"));

        for system in self.systems {
            let name = format!("{system:?}").to_lowercase();
            // The space tests the escaping in depfiles. Bazel 4 refuses one.
            let gap = if matches!(system, System::Bazel) { "" } else { " " };
            let folder = scratch.path().join(format!("my{gap}{name}"));
            let example = root.join("docs/examples").join(&name);
            cmd!(shell, "cp -R {example} {folder}").quiet().run()?;
            let _folder = shell.push_dir(&folder);
            match system {
                System::Cargo => cargo(shell, &root),
                System::Make => make(shell),
                System::Cmake => cmake(shell),
                System::Bazel => bazel(shell, &tools),
            }
            .with_context(|| format!("the {name} example"))?;
            println!("{name}: builds, stays built, and follows an edit");
        }
        Ok(())
    }
}

fn cargo(shell: &Shell, root: &Path) -> anyhow::Result<()> {
    let manifest = shell.read_file("Cargo.toml")?;
    shell.write_file("Cargo.toml", manifest.replace("../../..", &root.to_string_lossy()))?;
    for file in ["Cargo.lock", "rust-toolchain.toml"] {
        shell.copy_file(root.join(file), file)?;
    }
    let _target = shell.push_env("CARGO_TARGET_DIR", root.join("target/examples"));
    // This is also the check of the library without its default feature.
    let _strict = shell.push_env("RUSTFLAGS", "-Dwarnings");
    let build = || {
        let ptx = cmd!(shell, "cargo run --quiet").read()?;
        Ok((ptx, stamp(root.join("target/examples/debug/kernels"))?))
    };
    check_cycle(shell, "src/kernels.ll", build)?;

    for file in ["kernels.cu", "factor.h"] {
        shell.copy_file(root.join("docs/examples/make").join(file), "src")?;
    }
    shell.write_file("build.rs", shell.read_file("build.rs")?.replace(".ll", ".cu"))?;
    check_cycle(shell, "src/factor.h", build)
}

fn make(shell: &Shell) -> anyhow::Result<()> {
    cmd!(shell, "warpline build kernels.cu --arch sm_90 -o kernels.ptx").quiet().run()?;
    cmd!(shell, "warpline run kernels.ptx kernels.json").quiet().ignore_stdout().run()?;
    check_cycle(shell, "factor.h", || {
        cmd!(shell, "make --silent --jobs {MAKE_SETTING}").quiet().run()?;
        device_code(shell, "app")
    })
}

fn cmake(shell: &Shell) -> anyhow::Result<()> {
    let configure = cmd!(shell, "cmake -G Ninja -B build {CMAKE_SETTING}");
    configure.quiet().ignore_stdout().run()?;
    check_cycle(shell, "factor.h", || {
        cmd!(shell, "ninja -C build").quiet().ignore_stdout().run()?;
        let plan = cmd!(shell, "ninja -C build -n").read()?;
        ensure!(plan.contains("no work to do"), "ninja would build again:\n{plan}");
        device_code(shell, "build/app")
    })
}

fn device_code(shell: &Shell, program: &str) -> anyhow::Result<(String, SystemTime)> {
    let ptx = cmd!(shell, "cuobjdump -ptx {program}").read()?;
    let ours = cmd!(shell, "warpline build kernels.cu --arch sm_80").read()?;
    let words =
        |text: &str| text.split_whitespace().skip_while(|&it| it != ".entry").collect::<String>();
    ensure!(words(&ptx) == words(&ours), "the PTX is not warpline's:\n{ptx}");
    Ok((ptx, stamp(shell.current_dir().join(program))?))
}

fn bazel(shell: &Shell, tools: &Path) -> anyhow::Result<()> {
    shell.create_dir("tools")?;
    symlink(tools.join("warpline"), shell.current_dir().join("tools/warpline"))?;
    let root = tools.with_file_name("bazel-root");
    let bazel = || cmd!(shell, "bazel --output_user_root {root} --max_idle_secs 60").quiet();
    // Only Bazel 4 has this flag, and needs it.
    const ALLOW_JSON: &str = "--experimental_worker_allow_json_protocol";
    let probe = bazel().args(["build", ALLOW_JSON]).ignore_stderr();
    let json = probe.run().is_ok().then_some(ALLOW_JSON);
    let mut workers = 0;
    let result = check_cycle(shell, "kernels.ll", || {
        let build =
            bazel().args(["build", "--strategy=Warpline=worker", "--worker_verbose", "kernels"]);
        let done = build.args(json).ignore_status().output()?;
        let log = String::from_utf8_lossy(&done.stderr);
        ensure!(done.status.success(), "{log}");
        workers += log.matches("Created new").count();
        output(shell, "bazel-bin/kernels.ptx")
    });
    bazel().args(["clean", "--expunge"]).ignore_stderr().run()?;
    result?;
    ensure!(workers == 1, "Bazel started {workers} workers");
    Ok(())
}

/// `build` gives the PTX, and when the build last wrote its product.
fn check_cycle(
    shell: &Shell,
    edited: &str,
    mut build: impl FnMut() -> anyhow::Result<(String, SystemTime)>,
) -> anyhow::Result<()> {
    let first = build()?;
    ensure!(
        first.0.contains(".entry scale") && first.0.contains("1001"),
        "wrong PTX:\n{}",
        first.0
    );
    ensure!(build()? == first, "a second build did the work again");
    shell.write_file(edited, shell.read_file(edited)?.replace("1001", "2003"))?;
    ensure!(
        build()?.0 == first.0.replace("1001", "2003"),
        "the edit to {edited} is not in the PTX"
    );
    Ok(())
}

fn output(shell: &Shell, path: &str) -> anyhow::Result<(String, SystemTime)> {
    Ok((shell.read_file(path)?, stamp(shell.current_dir().join(path))?))
}

fn stamp(path: PathBuf) -> anyhow::Result<SystemTime> {
    Ok(fs::metadata(path)?.modified()?)
}
