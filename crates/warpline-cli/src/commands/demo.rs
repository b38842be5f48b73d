//! `warpline demo`: a first run that needs no file, no other program and no GPU.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Args;
use warpline::{Compiler, Options};

use super::run::MAX_STEPS;
use crate::files;
use crate::report::{MessageFormat, Reporter};

const KERNEL: &str = include_str!("demo/saxpy.ll");
const LAUNCH: &str = include_str!("demo/saxpy.json");

#[derive(Args)]
#[command(after_help = "Example:\n  warpline demo")]
pub(crate) struct Demo {}

impl Demo {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let mut reporter = Reporter::new(MessageFormat::Human);
        let build = warpline::compile("saxpy.ll", KERNEL, &Options::default());
        reporter.each(&build.diagnostics);
        let ptx = build.output.context("the bundled kernel does not compile")?;

        let mut simulator = Compiler::new(Options::default());
        simulator.set_source("saxpy.ptx", ptx.as_str());
        let execution = simulator.run("saxpy.json", LAUNCH.as_bytes(), MAX_STEPS);
        reporter.each(&execution.diagnostics);
        ensure!(execution.succeeded(), "the bundled kernel does not run as expected");

        let mut listing = format!(
            "A kernel in LLVM IR:\n\n{KERNEL}\n\
             The PTX that it compiles to:\n\n{ptx}\n\
             A launch file for it:\n\n{LAUNCH}\n\
             The buffers after that PTX has run on the CPU:\n\n"
        );
        for buffer in execution.launches.iter().flat_map(|launch| &launch.buffers) {
            writeln!(listing, "{buffer}")?;
        }
        files::write("-".into(), listing.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
