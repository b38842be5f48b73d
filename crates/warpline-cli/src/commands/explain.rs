use std::collections::HashSet;
use std::process::ExitCode;

use anyhow::ensure;
use camino::Utf8PathBuf;
use clap::Args;
use warpline::history::History;
use warpline::{Build, Emit, Monitor};
use warpline_cuda::tool::Stop;

use super::compilation::Compilation;
use crate::explain::{Subject, html, text, usage};
use crate::files;
use crate::job::Job;
use crate::ptxas::{self, PtxasFlags};
use crate::report::MessageFormat;

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:
  warpline explain kernels.cu --function gemm
  warpline explain kernels.ll --html report.html"
)]
pub(crate) struct Explain {
    #[command(flatten)]
    compilation: Compilation,

    /// Only this symbol, or else the functions whose readable names hold this; lists every remark
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Write a page with each pass's diff, the control flow, and the IR beside the PTX
    #[arg(long, value_name = "OUT")]
    html: Option<Utf8PathBuf>,

    /// Do not ask ptxas for registers and spills
    #[arg(long)]
    no_ptxas: bool,

    #[command(flatten)]
    ptxas: PtxasFlags,
}

impl Explain {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        self.compilation.spare_inputs(&self.html)?;
        let title = files::display_name(&self.compilation.inputs[0]).to_string();
        let mut options = self.compilation.options();
        options.emit = Emit::PtxPerKernel;
        options.source.line_info = true;
        let mut job = self.compilation.into_job(None, options, MessageFormat::Human);
        let build = job.build_quietly()?;
        if !build.succeeded() {
            return Ok(ExitCode::FAILURE);
        }
        let histories = select(&mut job, self.function.as_deref())?;
        let messages = if self.no_ptxas {
            String::new()
        } else {
            ask_ptxas(self.ptxas, &mut job, &build, &histories)?
        };
        let usages = usage::read(&messages);
        let subject =
            |history: History| Subject { usage: usages.get(&*history.symbol).copied(), history };
        let subjects: Vec<_> = histories.into_iter().map(subject).collect();
        let examples = if self.function.is_some() { usize::MAX } else { 3 };
        match &self.html {
            Some(path) => files::write(path, html::page(&title, &subjects).as_bytes())?,
            None => files::write("-".into(), text::report(&subjects, examples).as_bytes())?,
        }
        std::mem::forget(job);
        Ok(ExitCode::SUCCESS)
    }
}

fn select(job: &mut Job, wanted: Option<&str>) -> anyhow::Result<Vec<History>> {
    let mut those = |test: &(dyn Fn(&str, &str) -> bool + Sync)| {
        job.compiler.histories(test).map_err(|errors| anyhow::anyhow!("{}", errors[0].message))
    };
    let Some(wanted) = wanted else { return those(&|_, _| true) };
    let mut histories = those(&|symbol, _| symbol == wanted)?;
    if histories.is_empty() {
        histories = those(&|_, name| name.contains(wanted))?;
    }
    ensure!(
        !histories.is_empty(),
        "no function's name holds `{wanted}`; one that was inlined is part of its callers"
    );
    Ok(histories)
}

/// What `ptxas -v` says of the kernels. The report is of use without it too.
fn ask_ptxas(
    flags: PtxasFlags,
    job: &mut Job,
    build: &Build,
    histories: &[History],
) -> anyhow::Result<String> {
    let (is_named, Some(arch)) = (flags.names_a_program(), build.arch) else {
        return Ok(String::new());
    };
    let assembler = match flags.find(job.compiler.options()) {
        Err(_) if !is_named => return Ok(String::new()),
        found => flags.verbose().set_up(found?, arch, job.compiler.options()),
    };
    let symbols: HashSet<_> = histories.iter().map(|history| &history.symbol).collect();
    let parts =
        build.parts.iter().filter(|part| part.kernels.iter().any(|it| symbols.contains(it)));
    let modules: Vec<_> = parts.map(|part| (&*part.kernels[0], &*part.ptx)).collect();
    let assemble = |stop: Stop<'_>| assembler.assemble_each(&modules, stop);
    match ptxas::attend(&assembler, &Monitor::new(), &job.reporter, assemble) {
        Ok(assembled) => Ok(assembled.into_iter().map(|it| it.messages).collect()),
        Err(error) => {
            job.reporter.tool("ptxas", &format!("warning: no register counts, since {error:#}"));
            Ok(String::new())
        }
    }
}
