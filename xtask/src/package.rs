//! Installs warpline in each way that users do, and runs the README's example with it.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use xshell::{Shell, cmd};

/// Install from the checkout, from its last commit, from the packaged crates and with pip, and run the demo
#[derive(Args)]
pub(crate) struct Package {}

impl Package {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let root = shell.current_dir().canonicalize()?;
        let scratch = shell.create_temp_dir()?;
        let installed = scratch.path().join("installed");
        let _installed = shell.push_env("CARGO_INSTALL_ROOT", &installed);
        // With one folder for all, the dependencies are built once.
        let target = root.join("target/install");
        let _target = shell.push_env("CARGO_TARGET_DIR", &target);
        let run_demo = |source: &str| {
            let _outside = shell.push_dir(scratch.path());
            cmd!(shell, "{installed}/bin/warpline demo").ignore_stdout().run()?;
            cmd!(shell, "cargo uninstall --quiet warpline-cli").run()?;
            println!("installed from {source}, the demo runs");
            anyhow::Ok(())
        };

        for command in checkout_commands(&shell.read_file("README.md")?) {
            let command = command.replace("cargo install", "cargo install --debug");
            cmd!(shell, "sh -ec {command}").run()?;
        }
        run_demo("the checkout")?;

        cmd!(shell, "cargo install --debug --locked --git file://{root} warpline-cli").run()?;
        run_demo("git")?;

        let crates = unpack(shell, &target.join("package"), scratch.path())?;
        install_unpacked(shell, &crates)?;
        run_demo("the packaged crates")?;
        for (name, folder) in &crates {
            for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
                ensure!(folder.join(file).is_file(), "{name} is packaged without {file}");
            }
        }
        install_with_pip(shell, &scratch.path().join("venv"))
    }
}

fn install_with_pip(shell: &Shell, venv: &Path) -> anyhow::Result<()> {
    cmd!(shell, "python3 -m venv {venv}").run()?;
    let _quick = shell.push_env("MATURIN_PEP517_ARGS", "--profile dev");
    for command in checkout_commands(&shell.read_file("docs/jit.md")?) {
        let script = format!(". \"$0\"/bin/activate; {command}");
        cmd!(shell, "sh -ec {script} {venv}").run()?;
    }
    cmd!(shell, "{venv}/bin/warpline demo").ignore_stdout().run()?;
    println!("installed with pip, the demo runs");
    Ok(())
}

fn checkout_commands(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").filter_map(|block| block.strip_prefix("sh checkout\n"))
}

/// Packages each crate into `archives`, and unpacks it in `folder`. Gives its name and its path.
fn unpack(shell: &Shell, archives: &Path, folder: &Path) -> anyhow::Result<Vec<(String, PathBuf)>> {
    shell.remove_path(archives)?;
    cmd!(shell, "cargo package --locked --workspace --exclude xtask --no-verify").run()?;
    let mut crates = Vec::new();
    for archive in shell.read_dir(archives)? {
        let file = archive.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = file.strip_suffix(".crate") else { continue };
        let (name, _version) = stem.rsplit_once('-').context("a package has no version")?;
        cmd!(shell, "tar -xzf {archive} -C {folder}").quiet().run()?;
        crates.push((name.to_owned(), folder.join(stem)));
    }
    Ok(crates)
}

/// No registry has this version yet, so the crates are patched in for each other.
fn install_unpacked(shell: &Shell, crates: &[(String, PathBuf)]) -> anyhow::Result<()> {
    let (_, command) = crates.iter().find(|it| it.0 == "warpline-cli").context("no command")?;
    let patch =
        |(name, path): &(String, PathBuf)| format!("--config=patch.crates-io.{name}.path={path:?}");
    let patches = crates.iter().map(patch);
    Ok(cmd!(shell, "cargo install --debug --path {command} {patches...}").run()?)
}
