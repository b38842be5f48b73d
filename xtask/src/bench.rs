//! Measurements. Each time stands beside llc's or nvcc's from the same run, so that the ratio means
//! something on any machine.

mod chart;
mod cold;
mod edits;
mod issued;
mod source;
mod watch;

use std::fmt::{self, Write};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use clap::{Args, ValueEnum};
use xshell::{Cmd, Shell, cmd};

/// Measure times, memory and code beside LLVM and nvcc; needs Linux and clang
#[derive(Args)]
pub(crate) struct Bench {
    /// Files of IR, or folders of them, to build cold [default: that of the CUDA file, raw and optimised]
    paths: Vec<Utf8PathBuf>,

    /// Take only these measurements
    #[arg(long, value_delimiter = ',', default_value = "source,object,cold,latency,memory,issued")]
    only: Vec<Measurement>,

    /// The program to measure [default: a release build]
    #[arg(long, env = "WARPLINE")]
    warpline: Option<Utf8PathBuf>,

    #[arg(long, default_value = "llc-22")]
    llc: String,

    #[arg(long, default_value = "opt-22")]
    opt: String,

    /// The files are a front end's raw IR, so LLVM's optimiser runs before llc and is timed too
    #[arg(long, requires = "paths")]
    raw: bool,

    /// Draw the results in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<Utf8PathBuf>,

    #[arg(long, default_value = "sm_90a")]
    arch: String,

    #[command(flatten)]
    source: source::SourceEdit,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measurement {
    /// Builds from nothing
    Cold,
    /// From the save of one edit among 1,000 kernels to the new PTX
    Latency,
    /// Memory over 10,000 edits to one function
    Memory,
    /// From the save of one edit in a CUDA file to its cubin
    Source,
    /// That file's object, at first and after one edit
    Object,
    /// Machine instructions that warps issue with our code, nvcc's and LLVM's
    Issued,
}

struct Rig<'a> {
    shell: &'a Shell,
    warpline: Utf8PathBuf,
    llc: String,
    opt: String,
    arch: String,
    scratch: &'a Utf8Path,
}

/// The times of one task.
struct Comparison {
    task: &'static str,
    peer: &'static str,
    ours: Duration,
    theirs: Duration,
}

const PTX_VERSION: &str = "87";

impl Bench {
    pub(crate) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let folder = shell.create_temp_dir()?;
        let rig = Rig {
            shell,
            warpline: crate::program::path_or_build(shell, self.warpline)?,
            llc: self.llc,
            opt: self.opt,
            arch: self.arch,
            scratch: folder.path().try_into()?,
        };
        let mut comparisons = Vec::new();
        for measurement in &self.only {
            let taken = match measurement {
                Measurement::Cold if self.paths.is_empty() => {
                    cold::of_raw_ir(&rig, &self.source.raw_ir(&rig)?)?
                }
                Measurement::Cold => cold::table(&rig, &self.paths, self.raw).map(|()| vec![])?,
                Measurement::Latency => vec![edits::latency(&rig)?],
                Measurement::Memory => edits::memory(&rig).map(|()| vec![])?,
                Measurement::Source => vec![self.source.save_to_cubin(&rig)?],
                Measurement::Issued => issued::table(&rig).map(|()| vec![])?,
                Measurement::Object => self.source.object(&rig)?,
            };
            taken.iter().for_each(|comparison| println!("{comparison}"));
            comparisons.extend(taken);
        }
        if let Some(path) = self.chart {
            shell.write_file(path, chart::svg(&comparisons))?;
        }
        Ok(())
    }
}

impl Comparison {
    fn ratio(&self) -> f64 {
        self.theirs.div_duration_f64(self.ours)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Comparison { task, peer, ours, theirs } = self;
        write!(f, "{task}: {ours:.2?}, against {theirs:.2?} for {peer}: {:.1}x", self.ratio())
    }
}

impl Rig<'_> {
    fn warpline(&self, command: &str, input: &Utf8Path) -> Cmd<'_> {
        let warpline = &self.warpline;
        let arch = &self.arch;
        let output = self.output();
        cmd!(
            self.shell,
            "{warpline} {command} {input} --arch {arch} --ptx {PTX_VERSION} -o {output}"
        )
        .env_remove("WARPLINE_CACHE_DIR")
    }

    /// The device code of a CUDA file, on which no optimisation has run.
    fn raw_ir(&self, source: &Utf8Path, includes: &[String]) -> anyhow::Result<Utf8PathBuf> {
        let ir = self.scratch.join("raw.ll");
        let flags = ["-O0", "--disable-pass=inline", "--emit=llvm", "--no-cache"];
        self.warpline("build", source).args(flags).args(includes).quiet().run()?;
        std::fs::rename(self.output(), &ir)?;
        Ok(ir)
    }

    fn output(&self) -> Utf8PathBuf {
        self.scratch.join("warpline.ptx")
    }

    fn time_llc(&self, input: &Utf8Path) -> anyhow::Result<Duration> {
        time(self.llvm(&self.llc, input, &self.scratch.join("llc.ptx")))
    }

    fn llvm(&self, tool: &str, input: &Utf8Path, output: &Utf8Path) -> Cmd<'_> {
        let arch = &self.arch;
        cmd!(self.shell, "{tool} -O3 -mcpu={arch} -mattr=+ptx{PTX_VERSION} {input} -o {output}")
    }
}

fn time(command: Cmd<'_>) -> anyhow::Result<Duration> {
    let start = Instant::now();
    command.quiet().ignore_stderr().run()?;
    Ok(start.elapsed())
}

/// Kernels that each sum a window of a row in a loop. `first_seed` is a constant of the first one.
fn generated_module(kernels: usize, first_seed: usize) -> String {
    let mut text = String::from("target triple = \"nvptx64-nvidia-cuda\"\n");
    for kernel in 0..kernels {
        let seed = if kernel == 0 { first_seed } else { kernel };
        _ = write!(
            text,
            "define ptx_kernel void @k{kernel}(ptr noalias %in, ptr noalias %out, i32 %pitch, i32 %rows) {{
entry:
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %row = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum0 = phi i32 [ {seed}, %entry ], [ %sum8, %loop ]\n"
        );
        for (tap, after) in (0..8).zip(1..) {
            _ = write!(
                text,
                "  %y{tap} = add nsw i32 %row, {tap}
  %start{tap} = mul nsw i32 %y{tap}, %pitch
  %index{tap} = add nsw i32 %start{tap}, %x
  %at{tap} = getelementptr inbounds i32, ptr %in, i32 %index{tap}
  %value{tap} = load i32, ptr %at{tap}
  %sum{after} = add i32 %sum{tap}, %value{tap}\n"
            );
        }
        text += "  %next = add nsw i32 %row, 1
  %more = icmp slt i32 %next, %rows
  br i1 %more, label %loop, label %done
done:
  %to = getelementptr inbounds i32, ptr %out, i32 %x
  store i32 %sum8, ptr %to
  ret void
}\n";
    }
    text + "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
}
