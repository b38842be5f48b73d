//! What an edit costs: which functions are recompiled, and which queries run.

use expect_test::{Expect, expect};
use warpline::{Build, Compiler, Monitor, Options};

const MODULE: &str = r#"
@limit = addrspace(1) global i32 9
@.str.1 = private constant [2 x i8] c"a\00"

define ptx_kernel void @scale(ptr %out, i32 %n) #0 {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %out, i32 %i
  %value = mul i32 %i, 7
  store i32 %value, ptr %at
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define ptx_kernel void @copy(ptr %out) #0 {
  %value = load i32, ptr addrspace(1) @limit, !range !0
  store i32 %value, ptr %out
  store volatile ptr @.str.1, ptr %out
  ret void
}

attributes #0 = { nounwind }
!0 = !{i32 0, i32 100}
"#;

/// Builds `MODULE` and then each of `saves`, and checks what the last one took.
fn check(saves: &[&str], expected: Expect) {
    // A fixed list, so that the snapshots do not change with the pipeline.
    let mut options = Options::default();
    options.passes = Some(vec!["dce".parse().unwrap()]);
    let mut compiler = Compiler::new(options.clone());
    let mut build = Build::default();
    for text in [MODULE].iter().chain(saves) {
        compiler.set_source("k.ll", *text);
        build = compiler.compile();
        assert_eq!(build.output, warpline::compile("k.ll", *text, &options).output);
    }
    assert_eq!(build.diagnostics, []);
    let queries: Vec<_> =
        build.queries.iter().map(|(name, runs)| format!("{name} {runs}")).collect();
    expected.assert_eq(&format!("recompiled {:?}; ran {}", build.recompiled, queries.join(", ")));
}

fn edited(from: &str, to: &str) -> String {
    assert!(MODULE.contains(from));
    MODULE.replace(from, to)
}

#[test]
fn the_first_build_runs_everything() {
    check(
        &[],
        expect![[
            r#"recompiled ["scale", "copy"]; ran dce 2, dominators 2, emit 2, link 1, loops 2, objects 1, optimized 2, outline 1, parse 2, plan 1, split 1, unit 2, uses 2"#
        ]],
    );
}

#[test]
fn the_same_text_runs_nothing() {
    check(&[MODULE], expect!["recompiled []; ran "]);
}

#[test]
fn a_constant_recompiles_one_kernel_and_keeps_the_analyses_of_its_edges() {
    check(
        &[&edited("%i, 7", "%i, 11")],
        expect![[
            r#"recompiled ["scale"]; ran dce 1, emit 1, optimized 1, parse 1, split 1, unit 1, uses 1"#
        ]],
    );
}

#[test]
fn new_edges_are_analysed_again() {
    check(
        &[&edited("done:\n", "done:\n  br label %end\nend:\n")],
        expect![[
            r#"recompiled ["scale"]; ran dce 1, dominators 1, emit 1, loops 1, optimized 1, parse 1, split 1, unit 1, uses 1"#
        ]],
    );
}

#[test]
fn comments_and_local_names_stop_at_the_parser() {
    check(
        &[&edited("loop:", "loop: ; hot").replace("%at", "%address")],
        expect!["recompiled []; ran parse 1, split 1"],
    );
}

#[test]
fn renumbering_stops_at_the_parser() {
    check(
        &[&edited("#0", "#4").replace("!0", "!12")],
        expect!["recompiled []; ran link 1, outline 1, parse 2, split 1"],
    );
}

#[test]
fn a_renumbered_string_recompiles_nothing() {
    check(
        &[&edited(".str.1", ".str.2")],
        expect!["recompiled []; ran link 1, outline 1, parse 2, plan 1, split 1, unit 1"],
    );
}

#[test]
fn moving_a_function_recompiles_nothing() {
    let (start, end) = (MODULE.rfind("define").unwrap(), MODULE.find("attributes").unwrap());
    check(
        &[&[&MODULE[start..end], &MODULE[..start], &MODULE[end..]].concat()],
        expect!["recompiled []; ran link 1, outline 1, parse 2, plan 1, split 1"],
    );
}

#[test]
fn an_initialiser_recompiles_nothing() {
    check(
        &[&edited("global i32 9", "global i32 10")],
        expect!["recompiled []; ran link 1, outline 1, parse 2, plan 1, split 1"],
    );
}

#[test]
fn metadata_recompiles_only_its_user() {
    check(
        &[&edited("i32 100", "i32 200")],
        expect![[
            r#"recompiled ["copy"]; ran dce 1, emit 1, link 1, objects 1, optimized 1, outline 1, parse 2, split 1, unit 1, uses 1"#
        ]],
    );
}

#[test]
fn a_repair_recompiles_only_what_was_edited() {
    check(
        &[&edited("%i, 7", "%i, %nowhere"), &edited("%i, 7", "%i, 11")],
        expect![[
            r#"recompiled ["scale"]; ran dce 1, dominators 1, emit 1, loops 1, optimized 1, parse 1, plan 1, split 1, unit 1, uses 1"#
        ]],
    );
}

#[test]
fn a_half_written_or_empty_file_loses_no_code() {
    check(
        &[&MODULE[..200], "", &edited("%i, 7", "%i, 11")],
        expect![[
            r#"recompiled ["scale"]; ran dce 1, dominators 2, emit 1, link 1, loops 1, optimized 1, outline 1, parse 2, plan 1, split 1, unit 2, uses 1"#
        ]],
    );
}

#[test]
fn a_build_that_is_cancelled_anywhere_leaves_no_trace() {
    let kernel = &MODULE[MODULE.find("define").unwrap()..MODULE.rfind("define").unwrap()];
    let copies: String = (0..40).map(|n| kernel.replace("scale", &format!("k{n}"))).collect();
    let (text, mut compiler) = (copies + MODULE, Compiler::new(Options::default()));
    compiler.set_source("k.ll", &*text);
    let mut finished = None;
    // Each attempt is stopped a little later than the one before.
    for allowed in 1.. {
        let monitor = Monitor::new();
        finished = std::thread::scope(|scope| {
            let build = scope.spawn(|| compiler.compile_with(&monitor));
            while !build.is_finished() && monitor.progress().0 < allowed {
                std::thread::yield_now();
            }
            monitor.cancel();
            build.join().unwrap()
        });
        if finished.is_some() {
            break;
        }
    }
    let (finished, clean) =
        (finished.unwrap(), warpline::compile("k.ll", text, &Options::default()));
    assert_eq!((finished.output, finished.recompiled), (clean.output, clean.recompiled));
}
