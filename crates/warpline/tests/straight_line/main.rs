//! Small random functions in the shapes that `slsr`, `nary-reassociate`, `speculative-execution` and
//! `loop-reduce` are for. Each must come out no dearer than from `opt`, and refine its source.
//!
//! `WARPLINE_SEEDS=100..200` chooses the functions.

mod loops;
mod shapes;
mod source;

use std::ops::Range;
use std::process::Command;

use warpline::{Emit, Options, Prover, Verdict, Verification};

use crate::source::{Source, Width};

/// Speculation's limits on what is hoisted and on what stays. Both are often met.
const LIMITS: (u32, u32) = (5, 4);

/// How much z3 may do for one question.
const EFFORT: u32 = 1;

struct Suite {
    passes: &'static str,
    shapes: &'static [fn(&mut Source)],
    /// What `opt` runs on both results before they are priced.
    clean_up: &'static str,
    cost: fn(&str) -> usize,
    seeds: Range<u64>,
}

#[test]
#[ignore = "needs LLVM and z3"]
fn slsr_is_right_and_no_worse_than_llvms() {
    let shapes = &[shapes::sums, shapes::products, shapes::variable_deltas, shapes::addresses];
    check(&Suite {
        passes: "slsr,gvn",
        shapes,
        clean_up: "early-cse,dce",
        cost: arithmetic,
        seeds: seeds(200),
    });
}

#[test]
#[ignore = "needs LLVM and z3"]
fn reassociation_is_right_and_no_worse_than_llvms() {
    let shapes = &[shapes::groupings, shapes::split_indices];
    check(&Suite {
        passes: "nary-reassociate",
        shapes,
        clean_up: "early-cse,dce",
        cost: arithmetic,
        seeds: seeds(200),
    });
}

#[test]
#[ignore = "needs LLVM and z3"]
fn speculation_is_right_and_no_worse_than_llvms() {
    let shapes = &[shapes::guarded_arm as _];
    check(&Suite {
        passes: "speculative-execution",
        shapes,
        clean_up: "verify",
        cost: not_hoisted,
        seeds: seeds(200),
    });
}

#[test]
#[ignore = "needs LLVM and z3"]
fn loop_reduction_is_right_and_no_worse_than_llvms() {
    let shapes = &[loops::nest as _];
    check(&Suite {
        passes: "early-cse,loop-reduce",
        shapes,
        clean_up: "dce",
        cost: loops::iteration,
        seeds: seeds(50),
    });
}

/// A multiplication counts as four additions.
fn arithmetic(function: &str) -> usize {
    let opcodes = function.lines().filter_map(|line| line.split_once(" = ")?.1.split(' ').next());
    let price = |opcode| match opcode {
        "mul" => 4,
        "add" | "sub" | "shl" | "or" | "getelementptr" | "sext" | "zext" | "select" => 1,
        _ => 0,
    };
    opcodes.map(price).sum::<usize>() + function.matches("@llvm.").count()
}

fn not_hoisted(function: &str) -> usize {
    function.split_once(" br ").map_or(0, |(_, guarded)| guarded.matches(" = ").count())
}

fn check(suite: &Suite) {
    let count = suite.seeds.clone().count();
    let shape = |seed: u64| suite.shapes[seed as usize % suite.shapes.len()];
    let module = Source::module(
        suite.seeds.clone().map(|seed| Source::function(seed, shape(seed), Width::Random)),
    );
    let ours = compile(&module, suite.passes);
    let theirs = opt(&module, suite.passes);

    let priced = [&module, &ours, &theirs].map(|it| opt(it, suite.clean_up));
    let [sources, our_results, their_results] = priced.each_ref().map(|it| functions(it));
    assert_eq!(our_results.len(), count);
    let mut improved = 0;
    let mut dearer = Vec::new();
    for ((source, ours), theirs) in sources.into_iter().zip(our_results).zip(their_results) {
        improved += usize::from((suite.cost)(ours) < (suite.cost)(source));
        if (suite.cost)(ours) > (suite.cost)(theirs) && !is_refuted(source, theirs) {
            dearer.push(format!("source: {source}\nours: {ours}\nLLVM's: {theirs}\n"));
        }
    }
    assert!(dearer.is_empty(), "{} are dearer:\n{}", dearer.len(), dearer.concat());
    assert!(improved * 4 > count, "only {improved} leave the pass anything to do");

    // z3 takes too long to regroup wide products, so what algebra leaves open is proved in few bits.
    let open = undecided(&module, &ours, 0);
    if open.is_empty() {
        return;
    }
    let narrow = open.into_iter().map(|seed| Source::function(seed, shape(seed), Width::Narrow));
    let narrow = Source::module(narrow);
    let open = undecided(&narrow, &compile(&narrow, suite.passes), EFFORT);
    // A product in a 64-bit address is too much for z3 even so. Those few rest on trial inputs.
    assert!(open.len() * 20 <= count, "these seeds are not proved: {open:?}");
}

/// The seeds of the functions that are not proved. None may be refuted.
fn undecided(old: &str, new: &str, effort: u32) -> Vec<u64> {
    let verification = verify(old, new, effort);
    assert!(verification.succeeded(), "{}", verification.diagnostics[0]);
    let open = verification.proofs.iter().filter(|it| matches!(it.verdict, Verdict::Undecided(_)));
    open.map(|proof| proof.function.trim_start_matches("seed").parse().unwrap()).collect()
}

fn verify(old: &str, new: &str, effort: u32) -> Verification {
    let mut prover = Prover::default();
    prover.effort = effort;
    prover.bound = 1;
    warpline::verify(("old.ll", old), ("new.ll", new), &prover)
}

fn seeds(by_default: u64) -> Range<u64> {
    std::env::var("WARPLINE_SEEDS").map_or(0..by_default, |range| {
        let (first, end) = range.split_once("..").expect("WARPLINE_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

fn functions(module: &str) -> Vec<&str> {
    module.split("\ndefine ").skip(1).filter_map(|rest| Some(rest.split_once("\n}")?.0)).collect()
}

/// A wrong result sets no standard. LLVM 22's `slsr` steps an address whose index may wrap.
fn is_refuted(source: &str, result: &str) -> bool {
    let [old, new] =
        [source, result].map(|it| Source::module([format!("define {it}\n}}\n")].into_iter()));
    let verification = verify(&old, &new, Prover::default().effort);
    verification.proofs.iter().any(|proof| proof.verdict == Verdict::Refuted)
}

fn compile(module: &str, passes: &str) -> String {
    let mut options = Options::default();
    options.emit = Emit::Llvm;
    options.relocatable = true;
    options.passes = Some(passes.split(',').map(|name| name.parse().unwrap()).collect());
    options.max_speculation_cost = Some(LIMITS.0);
    options.max_not_hoisted = Some(LIMITS.1);
    let build = warpline::compile("old.ll", module, &options);
    build.output.unwrap_or_else(|| panic!("{}", build.diagnostics[0]))
}

fn opt(module: &str, passes: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, module).unwrap();
    let output = Command::new("opt-22")
        .arg(format!("-passes={passes}"))
        .arg(format!("-spec-exec-max-speculation-cost={}", LIMITS.0))
        .arg(format!("-spec-exec-max-not-hoisted={}", LIMITS.1))
        .args(passes.contains("loop").then_some("-mtriple=nvptx64"))
        .arg("-S")
        .arg(file.path())
        .output()
        .expect("opt-22 is on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
