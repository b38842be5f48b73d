//! What an edit costs: which functions are recompiled, and which queries run.

use expect_test::{Expect, expect};
use warpline::{Build, Compiler, Options};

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
    check_from(MODULE, saves, expected);
}

fn check_from(start: &str, saves: &[&str], expected: Expect) {
    let build = last_build(start, saves);
    let mut text = format!("recompiled {:?}\n", build.recompiled);
    let mut line = String::new();
    for (name, &runs) in &build.queries {
        if line.len() > 72 {
            text += &(std::mem::take(&mut line) + "\n");
        }
        line += &if runs == 1 { format!(" {name}") } else { format!(" {name}*{runs}") };
    }
    expected.assert_eq(&(text + &line + "\n"));
}

fn last_build(start: &str, saves: &[&str]) -> Build {
    let mut compiler = Compiler::new(Options::default());
    let mut build = Build::default();
    for text in [start].iter().chain(saves) {
        compiler.set_source("k.ll", *text);
        build = compiler.compile();
        assert_eq!(build.output, warpline::compile("k.ll", *text, &Options::default()).output);
    }
    assert!(build.succeeded(), "{:?}", build.diagnostics);
    build
}

fn edited(from: &str, to: &str) -> String {
    assert!(MODULE.contains(from));
    MODULE.replace(from, to)
}

#[test]
fn the_first_build_runs_everything() {
    check(
        &[],
        expect![[r#"
            recompiled ["scale", "copy"]
             aliases as-bitcode call-graph canonical*2 cleaned*2 config dce*2 definitions
             div-by-constant*2 div-rem-pairs*2 dominators*2 dse*2 early-cse*2 emit*2 fingerprint*2
             float-modes*2 gvn*2 infer-address-spaces*2 infer-alignment*2 instcombine*2
             item-source*2 legalized*2 licm link load-store-vectorizer*2 located*2 loop-reduce
             loops*2 lowered*2 nary-reassociate*2 needed optimized*2 outcome*2 outline
             outline-text own-arch parse*2 pointers ranges references*2 resolved*2 scev
             separate-const-offset-from-gep*2 simplified*2 simplifycfg*2 sink slsr*2 speculative-execution
             split strip-markers*2 summary*2 target uses*3
        "#]],
    );
}

#[test]
fn the_same_text_runs_nothing() {
    check(
        &[MODULE],
        expect![[r#"
        recompiled []

    "#]],
    );
}

#[test]
fn a_constant_recompiles_one_kernel() {
    check(
        &[&edited("%i, 7", "%i, 11")],
        expect![[r#"
            recompiled ["scale"]
             as-bitcode canonical cleaned dce definitions div-by-constant div-rem-pairs
             dse early-cse emit fingerprint float-modes gvn infer-address-spaces infer-alignment
             instcombine item-source legalized licm load-store-vectorizer located loop-reduce
             lowered nary-reassociate optimized outcome outline-text parse ranges references
             resolved scev separate-const-offset-from-gep simplified simplifycfg*2 sink
             slsr speculative-execution split strip-markers uses*2
        "#]],
    );
}

#[test]
fn dead_code_stops_before_lowering() {
    check(
        &[&edited("entry:\n", "entry:\n  %unused = mul i32 %n, 99\n")],
        expect![[r#"
            recompiled ["scale"]
             as-bitcode canonical cleaned dce definitions dse fingerprint float-modes
             instcombine item-source legalized located optimized outcome outline-text
             parse references resolved simplified simplifycfg split summary
        "#]],
    );
}

#[test]
fn an_edit_that_simplifies_away_stops_before_lowering() {
    check(
        &[&edited("done:\n", "done:\n  br label %end\nend:\n").replace(
            "%value = mul i32 %i, 7",
            "%seven = add i32 3, 4\n  %value = mul i32 %i, %seven",
        )],
        expect![[r#"
            recompiled ["scale"]
             as-bitcode canonical cleaned dce definitions dse fingerprint float-modes
             instcombine item-source legalized located optimized outcome outline-text
             parse references resolved simplified simplifycfg split summary
        "#]],
    );
}

#[test]
fn comments_and_local_names_stop_at_the_parser() {
    check(
        &[&edited("loop:", "loop: ; hot").replace("%at", "%address")],
        expect![[r#"
            recompiled []
             as-bitcode definitions item-source located outline-text parse resolved split
        "#]],
    );
}

#[test]
fn renumbering_stops_at_the_parser() {
    check(
        &[&edited("#0", "#4").replace("!0", "!12")],
        expect![[r#"
            recompiled []
             as-bitcode definitions item-source*2 link located outline outline-text own-arch
             parse*2 resolved split target
        "#]],
    );
}

#[test]
fn a_renumbered_string_recompiles_nothing() {
    check(
        &[&edited(".str.1", ".str.2")],
        expect![[r#"
            recompiled []
             as-bitcode call-graph definitions fingerprint item-source*2 link located
             needed outcome outline outline-text own-arch parse references resolved*2
             split summary target
        "#]],
    );
}

#[test]
fn moving_a_function_recompiles_nothing() {
    let (start, end) = (MODULE.rfind("define").unwrap(), MODULE.find("attributes").unwrap());
    check(
        &[&[&MODULE[start..end], &MODULE[..start], &MODULE[end..]].concat()],
        expect![[r#"
            recompiled []
             as-bitcode call-graph definitions item-source*2 link needed outline outline-text
             own-arch resolved*2 split target
        "#]],
    );
}

#[test]
fn an_initialiser_recompiles_nothing() {
    check(
        &[&edited("global i32 9", "global i32 10")],
        expect![[r#"
            recompiled []
             as-bitcode call-graph definitions item-source*2 link needed outline outline-text
             own-arch resolved*2 split target
        "#]],
    );
}

#[test]
fn metadata_recompiles_only_its_user() {
    check(
        &[&edited("i32 100", "i32 200")],
        expect![[r#"
            recompiled ["copy"]
             aliases as-bitcode canonical cleaned dce definitions div-by-constant div-rem-pairs
             dse early-cse emit fingerprint float-modes gvn infer-address-spaces infer-alignment
             instcombine item-source*2 legalized link load-store-vectorizer located lowered
             nary-reassociate optimized outcome outline outline-text own-arch parse references
             resolved separate-const-offset-from-gep simplified slsr split strip-markers
             target uses
        "#]],
    );
}

#[test]
fn a_repair_recompiles_only_what_was_edited() {
    check(
        &[&edited("%i, 7", "%i, %nowhere"), &edited("%i, 7", "%i, 11")],
        expect![[r#"
            recompiled ["scale"]
             as-bitcode call-graph canonical cleaned dce definitions div-by-constant div-rem-pairs
             dse early-cse emit fingerprint float-modes gvn infer-address-spaces infer-alignment
             instcombine item-source legalized licm load-store-vectorizer located loop-reduce
             lowered nary-reassociate optimized outcome outline-text parse ranges references
             resolved scev separate-const-offset-from-gep simplified simplifycfg*2 sink
             slsr speculative-execution split strip-markers uses*2
        "#]],
    );
}

#[test]
fn a_half_written_or_empty_file_loses_no_code() {
    check(
        &[&MODULE[..200], "", &edited("%i, 7", "%i, 11")],
        expect![[r#"
            recompiled ["scale"]
             as-bitcode call-graph canonical cleaned dce definitions div-by-constant div-rem-pairs
             dominators dse early-cse emit fingerprint*2 float-modes gvn infer-address-spaces
             infer-alignment instcombine item-source*2 legalized licm link load-store-vectorizer
             located*2 loop-reduce loops lowered nary-reassociate needed optimized outcome*2
             outline outline-text own-arch parse*2 ranges references*2 resolved*2 scev
             separate-const-offset-from-gep simplified simplifycfg*2 sink slsr speculative-execution
             split strip-markers summary*2 target uses*2
        "#]],
    );
}

/// A helper of `steps` multiplications, and two kernels that call it or not.
fn callers(steps: usize, second_calls: bool) -> String {
    let step = |n| format!("  %s{n} = lshr i32 %x{n}, 7\n  %x{} = mul i32 %s{n}, %x{n}\n", n + 1);
    let body: String = (0..steps).map(step).collect();
    let kernel = |name: &str, calls: bool| {
        let value = if calls { "call i32 @helper(i32 %x)" } else { "add i32 %x, 1" };
        format!(
            "define ptx_kernel void @{name}(ptr %p, i32 %x) {{\n  %y = {value}\n  store i32 %y, ptr %p\n  ret void\n}}\n"
        )
    };
    format!("define internal i32 @helper(i32 %x0) {{\n{body}  ret i32 %x{steps}\n}}\n")
        + &kernel("first", true)
        + &kernel("second", second_calls)
}

#[test]
fn a_second_caller_leaves_the_first_alone() {
    for steps in [3, 400] {
        let [one, two] = [false, true].map(|second_calls| callers(steps, second_calls));
        assert_eq!(last_build(&one, &[&two]).recompiled, ["second"]);
        assert_eq!(last_build(&two, &[&one]).recompiled, ["second"]);
    }
}

#[test]
fn dead_code_in_a_callee_runs_no_pass_on_its_callers() {
    let start = callers(3, true);
    let edited = start.replace("  %s0 =", "  %unused = xor i32 %x0, 5\n  %s0 =");
    check_from(
        &start,
        &[&edited],
        expect![[r#"
            recompiled []
             as-bitcode canonical cleaned dce definitions dse fingerprint*3 float-modes
             instcombine item-source legalized located*2 optimized outcome*3 outline-text
             parse references resolved simplified split summary
        "#]],
    );
}

#[test]
fn a_string_that_is_renumbered_in_an_inlined_callee_recompiles_nothing() {
    let start = r#"
@.str.1 = private constant [2 x i8] c"a\00"
@.str.2 = private constant [2 x i8] c"b\00"
define internal ptr @name() { ret ptr @.str.1 }
define ptx_kernel void @k(ptr %out) {
  %name = call ptr @name()
  store volatile ptr %name, ptr %out
  store volatile ptr @.str.2, ptr %out
  ret void
}"#;
    let renumbered = start.replace(".str.2", ".str.3").replace(".str.1", ".str.2");
    assert_eq!(last_build(start, &[&renumbered]).recompiled, [""; 0]);
    let shared = start.replace("ret ptr @.str.1", "ret ptr @.str.2");
    assert_eq!(last_build(start, &[&shared]).recompiled, ["k"]);
}

/// Each function but `@bystander` mentions one thing outside itself, some of them indirectly.
const DEPENDENTS: &str = r#"
target datalayout = "e-i64:64"
%inner = type { i8, i32 }
%outer = type { %inner, i32 }
%"odd name" = type { i16, i16 }
%copied = type { i32 }
@variable = addrspace(1) global i32 1, align 4
@target = global i32 1, align 8
@alias = alias i32, ptr @target
declare void @takes(ptr byval(%copied))
declare void @external() #1
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define ptr @nested_type(ptr %p) {
  %q = getelementptr %outer, ptr %p, i32 0, i32 1
  ret ptr %q
}
define ptr @quoted_type(ptr %p) {
  %q = getelementptr %"odd\20name", ptr %p, i32 1
  ret ptr %q
}
define i32 @global() {
  %x = load i32, ptr addrspace(1) @"variable"
  ret i32 %x
}
define ptr @through_alias() { ret ptr @alias }
define void @callee_type(ptr %p) {
  call void @takes(ptr %p)
  ret void
}
define void @callee_group() {
  call void @external()
  ret void
}
define void @call_group(ptr %f) {
  call void %f() #2
  ret void
}
define i32 @intrinsic() {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %x
}
define void @annotated() { ret void }
define void @lines() { ret void, !dbg !1 }
define void @tagged(ptr %p) {
  store i8 0, ptr %p, !tbaa !7
  ret void
}
define void @bystander() { ret void }

attributes #1 = { nounwind }
attributes #2 = { cold }
!nvvm.annotations = !{!0}
!0 = !{ptr @annotated, !"kernel", i32 1}
!1 = !DILocation(line: 3, scope: !2)
!2 = distinct !DISubprogram(name: "lines", file: !3)
!3 = !DIFile(filename: "a.cu", directory: "/src")
!5 = !{!"root"}
!6 = !{!"char", !5, i64 0}
!7 = !{!6, !6, i64 0}
"#;

#[test]
fn an_edit_outside_the_functions_rereads_those_that_it_affects() {
    let cases = [
        ("{ i8, i32 }", "{ i64, i32 }", 1),
        ("{ i16, i16 }", "{ i16, i64 }", 1),
        ("type { i32 }", "type { i64 }", 1),
        ("1, align 4", "1, align 16", 1),
        ("1, align 8", "1, align 16", 1),
        ("alias i32, ptr @target", "alias i32, ptr @bystander", 1),
        ("{ nounwind }", "{ memory(none) willreturn nounwind }", 1),
        ("{ cold }", "{ memory(none) willreturn nounwind }", 1),
        ("declare i32 @llvm", "declare range(i32 0, 32) i32 @llvm", 1),
        ("\"kernel\", i32 1", "\"kernel\", i32 0", 1),
        ("root", "another root", 1),
        ("a.cu", "b.cu", 1),
        ("e-i64:64", "e-i64:32", 12),
        ("%inner =", "%first = type { double }\n%inner =", 0),
        ("@variable =", "@new = global [3 x i8] zeroinitializer\n@variable =", 0),
        ("@variable =", "; A comment.\n@variable =", 0),
        ("declare void @takes", "declare void @new({ i1 })\ndeclare void @takes", 0),
        ("global i32 1, align 4", "global i32 2, align 4", 0),
        ("!3 = ", "!4 = !{!3}\nattributes #3 = { noinline }\n!3 = ", 0),
        ("define void @bystander", "define void @new() { ret void }\ndefine void @bystander", 1),
    ];
    for (from, to, expected) in cases {
        assert!(DEPENDENTS.contains(from), "{from}");
        let build = last_build(DEPENDENTS, &[&DEPENDENTS.replace(from, to)]);
        assert_eq!(build.queries.get("parse").copied().unwrap_or(0), expected, "{from} to {to}");
    }
}

#[test]
fn a_bare_byval_follows_the_type_that_is_pointed_to() {
    let before = "%s = type { i32 }
        define void @f(ptr %callee, %s* %p) {
          call void %callee(%s* byval %p)
          ret void
        }";
    let build = last_build(before, &[&before.replace("{ i32 }", "{ i32, i32 }")]);
    assert!(build.output.unwrap().contains(".b8 $arg0[8]"));
}

#[test]
fn removing_and_restoring_what_a_function_mentions_is_noticed() {
    for line in ["@variable =", "%\"odd name\" =", "declare void @external", "!1 =", "!3 ="] {
        let removed = DEPENDENTS.replace(line, "; ");
        let build = last_build(DEPENDENTS, &[&removed, DEPENDENTS]);
        assert_eq!(build.queries["parse"], 1, "{line}");
    }
}

#[test]
fn the_contents_of_a_constant_recompile_its_users() {
    assert_eq!(last_build(MODULE, &[&edited("c\"a", "c\"b")]).recompiled, ["copy"]);
}

#[test]
fn markers_do_not_count_against_inlining() {
    let assumptions =
        |n| format!("%c{n} = icmp ne i32 %x0, {n}\ncall void @llvm.assume(i1 %c{n})\n");
    let assumptions: String = (0..100).map(assumptions).collect();
    let text = callers(20, true).replace("  %s0 =", &(assumptions + "  %s0 ="));
    let build = last_build(&text.replace("internal ", ""), &[]);
    assert!(!build.output.unwrap().contains("call"));
}
