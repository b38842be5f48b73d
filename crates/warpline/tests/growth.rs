//! Inlining and unrolling multiply code. Their work must stay in step with the source, and past their
//! budgets the code is slower but still right.

use std::fmt::Write;

use warpline::{Build, Compiler, Level, Options};

/// Each function calls the next `fan_out` times, as layers of templates do. The kernel stores
/// `fan_out` to the power of `depth`.
fn template_tree(depth: usize, fan_out: usize) -> String {
    let mut text = String::new();
    for level in 0..depth {
        writeln!(text, "define linkonce_odr void @f{level}(ptr %counter) {{").unwrap();
        text += "  %slot = alloca ptr\n  store ptr %counter, ptr %slot\n";
        for call in 0..fan_out {
            writeln!(text, "  %p{call} = load ptr, ptr %slot").unwrap();
            writeln!(text, "  call void @f{}(ptr %p{call})", level + 1).unwrap();
        }
        text += "  ret void\n}\n";
    }
    writeln!(text, "define linkonce_odr void @f{depth}(ptr %p) {{\n{INCREMENT}  ret void\n}}")
        .unwrap();
    text + "define ptx_kernel void @k(ptr %p) {\n  call void @f0(ptr %p)\n  ret void\n}\n"
}

/// Loops that each ask to be unrolled. The kernel stores `trips` to the power of `depth`.
fn unrolled_nest(depth: usize, trips: usize) -> String {
    let mut text = String::from("define ptx_kernel void @k(ptr %p) {\nhead0:\n");
    for (outer, level) in (1..=depth).enumerate() {
        writeln!(text, "  br label %head{level}\nhead{level}:").unwrap();
        let inputs = format!("[ 0, %head{outer} ], [ %next{level}, %latch{level} ]");
        writeln!(text, "  %i{level} = phi i32 {inputs}").unwrap();
    }
    writeln!(text, "{INCREMENT}  br label %latch{depth}").unwrap();
    for level in (1..=depth).rev() {
        writeln!(text, "latch{level}:\n  %next{level} = add i32 %i{level}, 1").unwrap();
        writeln!(text, "  %again{level} = icmp ult i32 %next{level}, {trips}").unwrap();
        let targets = format!("label %head{level}, label %latch{}", level - 1);
        writeln!(text, "  br i1 %again{level}, {targets}, !llvm.loop !0").unwrap();
    }
    text + "latch0:\n  ret void\n}\n!0 = distinct !{!0, !{!\"llvm.loop.unroll.full\"}}\n"
}

const INCREMENT: &str = "  %old = load volatile i32, ptr %p
  %new = add i32 %old, 1
  store volatile i32 %new, ptr %p
";

fn build(source: &str) -> Build {
    let build = warpline::compile("k.ll", source, &Options::default());
    assert!(build.succeeded(), "{:?}", build.diagnostics);
    build
}

fn ptx_lines(build: &Build) -> usize {
    build.output.as_ref().unwrap().lines().count()
}

/// What the compiled kernel stores.
fn result(build: &Build) -> Option<u64> {
    let launch =
        r#"{"launches": [{"kernel": "k", "block": 1, "args": [{"buffer": "i32", "count": 1}]}]}"#;
    let mut compiler = Compiler::new(Options::default());
    compiler.set_source("k.ptx", build.output.as_deref().unwrap());
    compiler.run("k.json", launch.as_bytes(), 10_000_000).launches[0].buffers[0].elements[0]
}

#[test]
fn a_deep_chain_of_templates_takes_work_in_step_with_its_depth() {
    let queries = |depth| build(&template_tree(depth, 1)).queries.values().sum::<usize>();
    assert!(queries(1000) < 11 * queries(100));
}

#[test]
fn a_small_tree_of_templates_is_inlined_whole() {
    let build = build(&template_tree(6, 3));
    assert!(!build.output.as_ref().unwrap().contains("call"));
    assert_eq!(result(&build), Some(729));
}

#[test]
fn a_huge_tree_of_templates_keeps_some_calls() {
    assert!(ptx_lines(&build(&template_tree(60, 2))) < 1 << 19);
}

#[test]
fn a_small_nest_is_unrolled_whole() {
    let build = build(&unrolled_nest(4, 4));
    assert!(!build.output.as_ref().unwrap().contains("bra"));
    assert_eq!((result(&build), build.diagnostics.len()), (Some(256), 0));
}

#[test]
fn a_nest_past_the_budget_keeps_its_outer_loops_and_says_so() {
    let build = build(&unrolled_nest(3, 50));
    let [warning] = &build.diagnostics[..] else { panic!("{:?}", build.diagnostics) };
    assert_eq!(warning.level, Level::Warning);
    assert_eq!(result(&build), Some(125_000));
}

#[test]
fn a_deeper_nest_is_no_larger() {
    let lines = |depth| ptx_lines(&build(&unrolled_nest(depth, 8)));
    assert!(lines(60) < 2 * lines(6));
}
