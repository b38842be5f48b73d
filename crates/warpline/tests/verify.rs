//! The prover's verdicts on rewrites, sound and unsound, and its use in a build.

use std::io::Write;
use std::process::{Command, Stdio};

use expect_test::expect;
use warpline::{Compiler, Options, Prover, Verdict, Verification};

/// A case starts with a line of its verdict and its reason for being. In the IR that follows,
/// `«old|new»` marks what the rewrite changes.
const CASES: &str = include_str!("rewrites.txt");

fn prover(effort: u32) -> Prover {
    let mut prover = Prover::default();
    prover.effort = effort;
    prover
}

fn verify(marked: &str, prover: &Prover) -> Verification {
    let [before, after] = [0, 1].map(|side| {
        let pieces = marked.split(['«', '»']).enumerate();
        pieces
            .map(
                |(at, piece)| if at % 2 == 0 { piece } else { piece.split('|').nth(side).unwrap() },
            )
            .collect::<String>()
    });
    warpline::verify(("before.ll", before), ("after.ll", after), prover)
}

/// The cases whose verdict is not one that `is_fine`, given the right one.
fn misjudged(prover: &Prover, is_fine: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let judge = |case: &str| {
        let (title, ir) = case.split_once('\n').unwrap();
        let verification = verify(ir, prover);
        let found = match verification.proofs.last().map(|proof| &proof.verdict) {
            Some(Verdict::Proved) => "proved",
            Some(Verdict::ProvedUpTo(_)) => "bounded",
            Some(Verdict::Refuted) => "refuted",
            Some(_) => "undecided",
            None => "invalid",
        };
        (!is_fine(found, title.split(':').next().unwrap()))
            .then(|| format!("{title}: {verification:?}"))
    };
    CASES.split("== ").skip(1).filter_map(judge).collect()
}

#[test]
#[ignore = "needs z3"]
fn each_rewrite_gets_its_verdict() {
    let wrong = misjudged(&Prover::default(), |found, right| found == right);
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn without_z3_a_verdict_is_right_or_undecided() {
    let wrong = misjudged(&prover(0), |found, right| found == right || found == "undecided");
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn a_counterexample_has_values_and_a_place() {
    let ir = "define i64 @widen(i32 %a) {
  %sum = add i32 %a, 1
  %narrow = sext i32 %sum to i64
  %x = sext i32 %a to i64
  %wide = add i64 %x, 1
  ret i64 «%narrow|%wide»
}";
    expect![[r#"
        error: the new `@widen` does not refine the old: it returns 2147483648 in place of -2147483648
               with %a = 2147483647
         --> after.ll:6:3
          |
        6 |   ret i64 %wide
          |   ^^^^^^^^^^^^^"#]].assert_eq(&verify(ir, &prover(0)).diagnostics[0].to_string());
}

#[test]
fn a_missing_z3_is_explained() {
    let mut prover = Prover::default();
    prover.z3 = "no-such-z3".into();
    let verification = verify("define void @f() { ret void }", &prover);
    assert!(!verification.is_proved());
    assert!(verification.diagnostics[0].message.contains("apt install z3"));
}

#[test]
fn a_build_proves_again_only_what_was_edited() {
    let function = |name: &str, step: u32| {
        format!(
            "define i32 @{name}(i32 %x) {{\n%unused = mul i32 %x, %x\n%r = add i32 %x, {step}\nret i32 %r\n}}\n"
        )
    };
    let mut options = Options::default();
    (options.verify, options.passes) = (Some(prover(0)), Some(vec!["dce".parse().unwrap()]));
    let mut compiler = Compiler::new(options);
    for (step, proved_anew) in [(1, Some(&2)), (1, None), (2, Some(&1))] {
        compiler.set_source("k.ll", function("first", 1) + &function("second", step));
        let build = compiler.compile();
        let proofs: Vec<_> = build.proofs.iter().map(ToString::to_string).collect();
        assert_eq!(proofs, ["@first, dce: proved", "@second, dce: proved"]);
        assert_eq!(build.queries.get("prove"), proved_anew);
    }
}

#[test]
#[ignore = "needs z3 and LLVM"]
fn what_opt_makes_is_proved() {
    let ir = "target triple = \"nvptx64-nvidia-cuda\"
define void @f(ptr %in, ptr %out, i32 %i, i32 %stride) {
  %row = mul nsw i32 %i, %stride
  %below = add nsw i32 %i, 1
  %next = mul nsw i32 %below, %stride
  %right = add nsw i32 %next, 1
  %p = getelementptr inbounds i32, ptr %in, i32 %row
  %q = getelementptr inbounds i32, ptr %in, i32 %right
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %sum = add i32 %a, %b
  %twice = add i32 %sum, %sum
  store i32 %twice, ptr %out
  ret void
}";
    let mut opt = Command::new("opt-22");
    opt.args(["-S", "-passes=separate-const-offset-from-gep,slsr,gvn,instcombine"]);
    let mut opt = opt.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    opt.stdin.take().unwrap().write_all(ir.as_bytes()).unwrap();
    let optimised = opt.wait_with_output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&optimised).contains("shl"));
    let verification = warpline::verify(("a.ll", ir), ("b.ll", optimised), &Prover::default());
    assert!(verification.is_proved(), "{verification:?}");
}
