//! Development tasks, run as `cargo xtask`.

mod bench;
mod check;
mod conformance;
#[cfg(unix)]
mod examples;
mod fuzz;
mod gpu;
mod program;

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
    }
}
