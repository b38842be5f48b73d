//! Random kernels, full of wrap-around and of poison that is never used, must compute after every
//! pass and at every level what the interpreter says of them.
//!
//! `WARPLINE_SEEDS=100..200` chooses the kernels. The tests that are ignored need other programs,
//! and `cargo xtask conformance` runs them.

mod generate;
mod kernel;
mod peers;

use std::ops::Range;

use warpline::{Emit, OptLevel, Options, Pass};

use crate::kernel::{Kernel, Results};

const LEVELS: [OptLevel; 4] = [OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3];

#[test]
fn the_default_level_computes_what_the_ir_says() {
    check_builds(0..40, at_level(OptLevel::O3).into());
}

#[test]
fn lower_levels_compute_what_the_ir_says() {
    check_builds(0..12, [OptLevel::O0, OptLevel::O1].into_iter().flat_map(at_level).collect());
}

/// Alone, a pass meets forms that those before it would have removed.
#[test]
fn each_pass_alone_keeps_what_the_ir_says() {
    let passes = Pass::all().map(|pass| {
        let mut options = options(OptLevel::O3, Emit::Llvm);
        options.passes = Some(vec![pass]);
        (pass.name().to_owned(), options)
    });
    check_builds(0..12, passes.collect());
}

fn at_level(level: OptLevel) -> [(String, Options); 2] {
    [Emit::Ptx, Emit::Llvm].map(|emit| (format!("{level:?}"), options(level, emit)))
}

fn check_builds(seeds: Range<u64>, builds: Vec<(String, Options)>) {
    for_each_kernel(seeds, |kernel| {
        let mut seen = std::collections::HashSet::new();
        let mut distinct =
            builds.iter().filter(|(_, options)| seen.insert(compile(kernel, options)));
        distinct.try_for_each(|(name, options)| {
            kernel.require(name, |kernel, expected| {
                let path = if options.emit == Emit::Ptx { "k.ptx" } else { "k.ll" };
                expected.allow(&kernel.run(path, &compile(kernel, options)?)?)
            })
        })
    });
}

#[test]
fn a_failure_shrinks_to_what_causes_it() {
    let kernel = (0..).map(Kernel::new).find(|kernel| kernel.ir.contains(" udiv ")).unwrap();
    let smallest = kernel.shrink(|kernel, _| kernel.ir.contains(" udiv "));
    assert!(smallest.ir.contains(" udiv "));
    assert!(smallest.ir.lines().count() * 4 < kernel.ir.lines().count(), "{}", smallest.ir);
}

fn options(level: OptLevel, emit: Emit) -> Options {
    let mut options = Options::default();
    (options.opt_level, options.emit, options.arch) = (level, emit, "sm_80".parse().ok());
    options
}

fn compile(kernel: &Kernel, options: &Options) -> Result<String, String> {
    let build = warpline::compile("k.ll", &*kernel.ir, options);
    build.output.ok_or_else(|| build.diagnostics[0].to_string())
}

/// Goes on after a failure, so that a long run counts them.
fn for_each_kernel(usual: Range<u64>, check: impl Fn(&Kernel) -> Result<(), String>) {
    let seeds = std::env::var("WARPLINE_SEEDS").map_or(usual, |range| {
        let (first, end) = range.split_once("..").expect("WARPLINE_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let failures: Vec<_> =
        seeds.clone().filter_map(|seed| check(&Kernel::new(seed)).err()).collect();
    assert!(
        failures.is_empty(),
        "{} of the seeds {seeds:?} fail:\n{}",
        failures.len(),
        failures.join("\n")
    );
}

impl Kernel {
    /// If the property fails, saves the smallest kernel of which it does, and says where.
    fn require(
        &self,
        what: &str,
        property: impl Fn(&Kernel, &Results) -> Result<(), String>,
    ) -> Result<(), String> {
        if property(self, &self.expected).is_ok() {
            return Ok(());
        }
        let smallest = self.shrink(|kernel, expected| property(kernel, expected).is_err());
        let stem = format!("{}/seed-{}", env!("CARGO_TARGET_TMPDIR"), self.seed);
        std::fs::write(format!("{stem}.ll"), &smallest.ir).unwrap();
        std::fs::write(format!("{stem}.json"), &smallest.launch).unwrap();
        property(&smallest, &smallest.expected)
            .map_err(|cause| format!("{stem}.ll, {what}: {cause}"))
    }
}
