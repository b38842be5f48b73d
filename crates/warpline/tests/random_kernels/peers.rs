//! The same kernels against z3, ptxas and LLVM.

use std::cell::Cell;
use std::io::Write;
use std::process::{Command, Stdio};

use warpline::{Emit, OptLevel, Prover, Verdict};
use warpline_exec::Random;

use crate::{LEVELS, compile, for_each_kernel, options};

/// What the program prints, given `input`.
fn pipe(program: &str, args: &[&str], input: &str) -> Result<String, String> {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(out) } else { Err(err) }
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_takes_our_ptx() {
    let cubin = concat!(env!("CARGO_TARGET_TMPDIR"), "/random.cubin");
    for_each_kernel(0..12, |kernel| {
        LEVELS.into_iter().try_for_each(|level| {
            kernel.require("ptxas", |kernel, _| {
                let ptx = compile(kernel, &options(level, Emit::Ptx))?;
                pipe("ptxas", &["-arch=sm_80", "-O0", "-o", cubin, "-"], &ptx).map(drop)
            })
        })
    });
}

/// Here neither the PTX nor the reading of the IR is ours, so this checks the simulator, the
/// interpreter and the printer.
#[test]
#[ignore = "needs LLVM"]
fn llc_agrees_with_the_interpreter() {
    for_each_kernel(0..24, |kernel| {
        kernel.require("llc", |kernel, expected| {
            let ir = compile(kernel, &options(OptLevel::O0, Emit::Llvm))?;
            let ptx = pipe("llc-22", &["-O0", "-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_80"], &ir)?;
            expected.allow(&kernel.run("k.ptx", &ptx)?)
        })
    });
}

#[test]
#[ignore = "needs z3"]
fn no_pass_is_refuted() {
    let mut options = options(OptLevel::O3, Emit::Llvm);
    let mut prover = Prover::default();
    prover.effort = 1;
    options.verify = Some(prover);
    for_each_kernel(0..3, |kernel| {
        let refutation = compile(kernel, &options).err();
        refutation.map_or(Ok(()), |message| Err(format!("seed {}: {message}", kernel.seed)))
    });
}

/// The prover's own test: an edit that changes what the launch computes must never be proved.
#[test]
#[ignore = "needs z3"]
fn a_kernel_that_computes_otherwise_is_never_proved() {
    const EDITS: &[(&str, &str)] = &[
        ("= add i", "= add nsw i"),
        ("= add i", "= add nuw i"),
        ("= add i", "= or i"),
        ("= mul i", "= mul nsw i"),
        ("sext", "zext"),
        ("zext", "sext"),
        ("zext", "zext nneg"),
        ("trunc", "trunc nsw"),
        ("ashr", "lshr"),
        ("icmp ult", "icmp slt"),
        ("icmp sle", "icmp slt"),
        ("ptr %stack, i32", "ptr %shared, i32"),
        ("ptr %global, i32", "ptr %stack, i32"),
        ("getelementptr i32", "getelementptr inbounds i32"),
        ("udiv", "sdiv"),
        ("store i32", "; store i32"),
    ];
    let mut prover = Prover::default();
    let refuted = Cell::new(0);
    prover.effort = 1;
    for_each_kernel(0..3, |kernel| {
        let mut random = Random::new(kernel.seed);
        for &(old, new) in EDITS {
            let places: Vec<_> = kernel.ir.match_indices(old).map(|found| found.0).collect();
            let Some(at) = (!places.is_empty()).then(|| random.pick(&places)) else { continue };
            let edited = [&kernel.ir[..at], new, &kernel.ir[at + old.len()..]].concat();
            if kernel
                .run("k.ll", &edited)
                .and_then(|results| kernel.expected.allow(&results))
                .is_ok()
            {
                continue;
            }
            let verification = warpline::verify(("a.ll", &*kernel.ir), ("b.ll", &*edited), &prover);
            if verification.is_proved_up_to_bound() {
                return Err(format!("seed {}: `{new}` at byte {at} is proved", kernel.seed));
            }
            let is_refuted =
                verification.proofs.iter().any(|proof| proof.verdict == Verdict::Refuted);
            refuted.set(refuted.get() + usize::from(is_refuted));
        }
        Ok(())
    });
    assert!(refuted.get() > 0);
}
