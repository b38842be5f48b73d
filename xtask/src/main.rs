//! Development tasks, run as `cargo xtask`.

mod bench;
mod check;
mod conformance;
#[cfg(unix)]
mod examples;
mod fuzz;
mod gpu;
mod package;
mod program;
#[cfg(target_os = "linux")]
mod python;

use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Check(check::Check),
    Bench(bench::Bench),
    #[cfg(unix)]
    Examples(examples::Examples),
    Conformance(conformance::Conformance),
    Fuzz(fuzz::Fuzz),
    Gpu(gpu::Gpu),
    Package(package::Package),
    #[cfg(target_os = "linux")]
    Python(python::Python),
}

fn main() -> anyhow::Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Check(task) => task.run(&shell),
        Task::Bench(task) => task.run(&shell),
        #[cfg(unix)]
        Task::Examples(task) => task.run(&shell),
        Task::Conformance(task) => task.run(&shell),
        Task::Fuzz(task) => task.run(&shell),
        Task::Gpu(task) => task.run(&shell),
        Task::Package(task) => task.run(&shell),
        #[cfg(target_os = "linux")]
        Task::Python(task) => task.run(&shell),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    /// The tests of the manual cannot run these: each takes minutes, and two are what runs them.
    #[test]
    fn the_manual_names_only_tasks_and_flags_that_exist() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let manual = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
        let pages = manual.filter(|path| path.is_file()).chain([root.join("README.md")]);
        let text: String = pages.map(|path| fs::read_to_string(path).unwrap()).collect();
        let pieces = text.split(['`', '\n']).map(|piece| piece.split('#').next().unwrap());
        let commands: Vec<_> = pieces.filter_map(|it| it.trim().strip_prefix("cargo ")).collect();
        assert!(commands.contains(&"xtask check"));
        for command in commands.into_iter().filter(|it| it.starts_with("xtask ")) {
            if let Err(error) = Task::try_parse_from(command.split_whitespace()) {
                panic!("cargo {command}: {error}");
            }
        }
    }
}
