//! The `warpline` command: flags, files and messages around the library.

mod commands;
mod files;
mod job;
mod llvm_flags;
mod report;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::commands::{build, llc, opt, watch};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compiles LLVM IR to NVIDIA PTX.
#[derive(Parser)]
#[command(name = "warpline", version)]
enum Command {
    Build(build::Build),
    Watch(watch::Watch),
    Llc(llc::Llc),
    Opt(opt::Opt),
}

fn main() -> ExitCode {
    let command = Command::parse_from(llvm_flags::normalise(std::env::args_os().collect()));
    if let Err(error) = start_logging() {
        anstream::eprintln!("error: WARPLINE_LOG: {error}");
        return ExitCode::from(2);
    }
    match command {
        Command::Build(command) => command.into_job().run_once(),
        Command::Watch(command) => command.run(),
        Command::Llc(command) => command.into_job().run_once(),
        Command::Opt(command) => command.into_job().run_once(),
    }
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
