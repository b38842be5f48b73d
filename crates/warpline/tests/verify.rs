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
    let [before, after] = sides(marked);
    warpline::verify(("before.ll", before), ("after.ll", after), prover)
}

fn sides(marked: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let pieces = marked.split(['«', '»']).enumerate();
        pieces
            .map(
                |(at, piece)| if at % 2 == 0 { piece } else { piece.split('|').nth(side).unwrap() },
            )
            .collect::<String>()
    })
}

/// What one of LLVM's tools writes for this input.
fn piped(tool: &str, arguments: &[&str], input: &str) -> Vec<u8> {
    let mut command = Command::new(tool);
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().stdout
}

fn bitcode(ir: &str) -> Vec<u8> {
    piped("llvm-as-22", &["--disable-verify"], ir)
}

/// The cases whose verdict is not one that `is_fine`, given the right one.
fn misjudged(
    verify: impl Fn(&str) -> Verification,
    is_fine: impl Fn(&str, &str) -> bool,
) -> Vec<String> {
    let judge = |case: &str| {
        let (title, ir) = case.split_once('\n').unwrap();
        let verification = verify(ir);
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
    let wrong = misjudged(|ir| verify(ir, &Prover::default()), |found, right| found == right);
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
#[ignore = "needs z3 and LLVM"]
fn each_rewrite_gets_its_verdict_in_bitcode() {
    let verify = |marked: &str| {
        let [before, after] = sides(marked).map(|ir| bitcode(&ir));
        warpline::verify(("before.bc", before), ("after.bc", after), &Prover::default())
    };
    let wrong = misjudged(verify, |found, right| found == right);
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
#[ignore = "needs LLVM"]
fn text_and_bitcode_make_the_same_promises() {
    let ir = r#"
declare fastcc nonnull ptr @g(ptr writeonly captures(none), i32 range(i32 -1, 5)) nofree nosync
define ptr @f(ptr dereferenceable(8) initializes((0, 4)) %p) local_unnamed_addr #0 {
  %r = tail call fastcc noalias ptr @g(ptr align 4 %p, i32 noundef 1) willreturn
  store i32 1, ptr %p, !tbaa !0
  ret ptr %r
}
attributes #0 = { mustprogress norecurse memory(read, argmem: readwrite) "novel"="yes" }
!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2}
!2 = !{!"root"}"#;
    for [before, after] in [[ir.into(), bitcode(ir)], [bitcode(ir), ir.into()]] {
        let verification = warpline::verify(("before", before), ("after", after), &prover(0));
        assert!(verification.is_proved(), "{verification:?}");
    }
}

#[test]
fn without_z3_a_verdict_is_right_or_undecided() {
    let wrong = misjudged(
        |ir| verify(ir, &prover(0)),
        |found, right| found == right || found == "undecided",
    );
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
fn a_function_that_is_too_large_is_tried_once() {
    let ir = "define void @f(ptr %p) {
entry:
  %unused = add i32 1, 2
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i1, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j1, %inner ]
  %j1 = add i32 %j, 1
  %more = icmp ult i32 %j1, 250
  br i1 %more, label %inner, label %latch
latch:
  %i1 = add i32 %i, 1
  %same = add i32 %i1, 0
  %again = icmp ult i32 %same, 250
  br i1 %again, label %outer, label %done
done:
  ret void
}";
    let mut options = Options::default();
    options.verify = Some(prover(0));
    options.passes = Some(["dce", "instcombine"].map(|name| name.parse().unwrap()).into());
    let build = warpline::compile("k.ll", ir, &options);
    let proofs: Vec<_> = build.proofs.iter().map(ToString::to_string).collect();
    let undecided = |pass| format!("@f, {pass}: undecided: it is too large");
    assert_eq!(proofs, ["dce", "instcombine"].map(undecided));
    assert_eq!(build.queries.get("prove"), Some(&1));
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
    let passes = "-passes=separate-const-offset-from-gep,slsr,gvn,instcombine";
    let optimised = piped("opt-22", &["-S", passes], ir);
    assert!(String::from_utf8_lossy(&optimised).contains("shl"));
    let verification = warpline::verify(("a.ll", ir), ("b.ll", optimised), &Prover::default());
    assert!(verification.is_proved(), "{verification:?}");
}

#[test]
fn an_assumed_alignment_in_any_source_is_no_proof() {
    let kernel = "declare void @clear(ptr)
define internal void @assume(ptr %p) { ret void }
define ptx_kernel void @k(ptr %p) {
  call void @assume(ptr %p)
  call void @clear(ptr %p)
  ret void
}";
    // The linker renames this `@assume`.
    let helpers = sides(
        "declare void @llvm.assume(i1)
define internal void @assume(ptr %p) {
  «|call void @llvm.assume(i1 true) [\"align\"(ptr %p, i64 16)]»
  ret void
}
define void @clear(ptr %p) {
  call void @assume(ptr %p)
  store i32 0, ptr %p
  ret void
}",
    );
    for add in [Compiler::set_source, Compiler::set_library] {
        let program = |helper: &String| {
            let mut compiler = Compiler::new(Options::default());
            compiler.set_source("kernel.ll", kernel);
            add(&mut compiler, "helper.ll", helper.clone());
            compiler
        };
        let proves = |[before, after]: [&String; 2]| {
            warpline::verify_inlined(program(before), program(after), &prover(0)).is_proved()
        };
        assert!(proves([&helpers[0], &helpers[0]]));
        assert!(!proves([&helpers[0], &helpers[1]]));
    }
}
