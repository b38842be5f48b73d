//! The `warpline` command: flags, files and messages around the library.

mod allocator;
mod cache_flags;
mod commands;
mod explain;
mod files;
mod front_end;
mod interrupt;
mod job;
mod llvm_flags;
mod nvcc;
mod option_flags;
mod per_kernel;
mod progress;
mod ptxas;
mod report;
mod watcher;
mod worker;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::commands::{build, cache, completions, demo, llc, opt, run, verify, watch};
use crate::nvcc::Nvcc;
use crate::report::{MessageFormat, Reporter};

const EXAMPLES: &str = "Examples:
  warpline build kernels.cu --arch sm_90 -o kernels.ptx
  warpline watch kernels.cu --arch sm_90 --emit cubin -o kernels.cubin

An argument @FILE stands for the lines of that file. With --persistent_worker, warpline serves Bazel.";

/// Compiles CUDA kernels and LLVM IR to NVIDIA PTX.
#[derive(Parser)]
#[command(name = "warpline", version, defer = true, after_help = EXAMPLES)]
enum Command {
    /// Compile CUDA source or LLVM IR to PTX, or to a cubin
    Build(build::Build),
    /// Build, and build again whenever an input changes
    Watch(watch::Watch),
    /// Say what each pass did to each function, what it declined to do, and why
    Explain(commands::explain::Explain),
    /// Compile and link with the command line of NVIDIA's nvcc
    #[command(disable_help_flag = true)]
    Nvcc(Nvcc),
    /// Compile with the command line of LLVM's llc; a flag takes one dash or two
    Llc(llc::Llc),
    /// Run passes with the command line of LLVM's opt; a flag takes one dash or two
    Opt(opt::Opt),
    /// Run kernels on the CPU or a GPU, from CUDA source, IR or PTX
    Run(run::Run),
    /// Decide whether one file of IR or CUDA source refines another; needs z3
    Verify(verify::Verify),
    /// Compile a bundled kernel and run it on the CPU; needs nothing else
    Demo(demo::Demo),
    /// Show or clear the cache on disk
    Cache(cache::Cache),
    /// Print a script with which a shell completes warpline's commands and flags
    Completions(completions::Completions),
}

fn main() -> ExitCode {
    // The library turns a panic of its own into a diagnostic that names the function.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let result = std::panic::catch_unwind(run).unwrap_or_else(|_| {
        Err(anyhow::anyhow!("internal error; set RUST_BACKTRACE=1 to see where"))
    });
    result.unwrap_or_else(|error| match error.downcast::<clap::Error>() {
        Ok(usage) => usage.exit(),
        Err(error) => {
            Reporter::new(MessageFormat::Human).failure(&error);
            ExitCode::FAILURE
        }
    })
}

fn run() -> anyhow::Result<ExitCode> {
    start_logging().map_err(|error| usage_error(format!("WARPLINE_LOG: {error}")))?;
    if let Some(command) = Nvcc::recognise(&std::env::args_os().collect::<Vec<_>>()) {
        return Ok(command.run());
    }
    let args = argfile::expand_args(argfile::parse_fromfile, argfile::PREFIX)
        .map_err(|error| usage_error(format!("cannot read an @FILE argument: {error}")))?;
    if args.iter().any(|arg| arg == worker::FLAG) {
        let common = args.iter().skip(1).filter(|arg| *arg != worker::FLAG);
        return worker::serve(&common.map(|arg| arg.display().to_string()).collect::<Vec<_>>());
    }
    Ok(match Command::try_parse_from(llvm_flags::normalise(args))? {
        Command::Build(command) => command.into_job()?.run_and_exit(),
        Command::Watch(command) => {
            allocator::keep_freed_memory();
            command.run()?
        }
        Command::Explain(command) => command.run()?,
        Command::Nvcc(command) => command.run(),
        Command::Llc(command) => command.into_job().run_and_exit(),
        Command::Opt(command) => command.into_job().run_and_exit(),
        Command::Run(command) => command.run()?,
        Command::Verify(command) => command.run(),
        Command::Demo(command) => command.run()?,
        Command::Cache(command) => command.run()?,
        Command::Completions(command) => command.run()?,
    })
}

/// Ends the program with status 2, as clap's own errors do.
fn usage_error(message: impl std::fmt::Display) -> clap::Error {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n"))
}

/// `WARPLINE_LOG=warpline=debug` shows each query that runs, within those that asked for it.
fn start_logging() -> anyhow::Result<()> {
    let Ok(filter) = std::env::var("WARPLINE_LOG") else { return Ok(()) };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_span_events(FmtSpan::CLOSE)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false);
    tracing_subscriber::registry().with(lines).with(filter.parse::<Targets>()?).init();
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    /// A command's flags are built only when it is used, and a doc comment on a group of them
    /// would then replace its description.
    #[test]
    fn each_command_keeps_its_description() {
        let describe = |all: &clap::Command| -> Vec<_> {
            let commands = all.get_subcommands().filter(|it| it.get_name() != "help");
            commands.map(|it| it.get_about().map(ToString::to_string)).collect()
        };
        let mut built = Command::command();
        built.build();
        assert_eq!(describe(&built), describe(&Command::command()));
    }
}
