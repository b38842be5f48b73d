//! What an edit costs when functions are linked, inlined and given source lines.

use warpline::{Build, Compiler, Options};

const CALLERS: &str = r#"
declare i32 @inlined(i32)
declare i32 @called(i32)

define i32 @copies(i32 %x) {
  %y = call i32 @inlined(i32 %x), !dbg !2
  ret i32 %y
}

define i32 @calls(i32 %x) {
  %y = call i32 @called(i32 %x), !dbg !3
  ret i32 %y
}

!0 = !DIFile(filename: "k.cu", directory: "")
!1 = distinct !DISubprogram(file: !0)
!2 = !DILocation(line: 10, column: 1, scope: !1)
!3 = !DILocation(line: 20, column: 1, scope: !1)
"#;

const LIBRARY: &str = "
define i32 @inlined(i32 %x) {
  %y = mul i32 %x, 3
  ret i32 %y
}

define i32 @called(i32 %x) noinline {
  %y = mul i32 %x, 5
  ret i32 %y
}

define i32 @unused(i32 %x) {
  %y = mul i32 %x, 7
  ret i32 %y
}
";

fn compile(compiler: &mut Compiler, callers: &str, library: &str) -> Build {
    compiler.set_source("callers.ll", callers);
    compiler.set_library("library.ll", library);
    compiler.compile()
}

/// The build after one edit, to whichever of the two files has `from`.
fn after(from: &str, to: &str) -> Build {
    let mut compiler = Compiler::new(Options::default());
    assert_eq!(compile(&mut compiler, CALLERS, LIBRARY).recompiled, ["called", "copies", "calls"]);
    let [callers, library] = [CALLERS, LIBRARY].map(|text| text.replace(from, to));
    let build = compile(&mut compiler, &callers, &library);
    let clean = compile(&mut Compiler::new(Options::default()), &callers, &library);
    assert_eq!((&build.output, &build.diagnostics), (&clean.output, &Vec::new()));
    build
}

#[test]
fn an_inlined_callee_recompiles_those_who_inlined_it() {
    assert_eq!(after("%x, 3", "%x, 33").recompiled, ["copies"]);
}

#[test]
fn a_called_function_recompiles_only_itself() {
    assert_eq!(after("%x, 5", "%x, 55").recompiled, ["called"]);
}

#[test]
fn a_library_stays_warm_while_other_programs_come_and_go() {
    let module = |text: &str| [(String::new(), text.as_bytes().to_vec())];
    let mut compiler = Compiler::new(Options::default());
    let mut build = |input: &str, libraries: &[(String, Vec<u8>)]| {
        compiler.set_program(&module(input), libraries);
        assert_eq!(compiler.check(), []);
        compiler.compile()
    };
    build(CALLERS, &module(LIBRARY));
    for round in 0..40 {
        build(&format!("define i32 @alone() {{ ret i32 {round} }}"), &[]);
        let callers = CALLERS.replace("@copies", &format!("@copies{round}"));
        let warm = build(&callers, &module(LIBRARY));
        assert_eq!(warm.queries["parse"], 2);
        assert!(!warm.recompiled.iter().any(|name| name == "called"));
        let clean = compile(&mut Compiler::new(Options::default()), &callers, LIBRARY);
        assert_eq!(warm.output, clean.output);
    }
}

#[test]
fn what_a_library_does_not_give_is_not_even_read() {
    let build = after("%x, 7", "%x, %undefined");
    assert_eq!((build.recompiled.len(), build.queries.get("parse")), (0, None));
}

#[test]
fn moving_source_lines_recompiles_nothing() {
    let build = after("line: 20", "line: 21");
    assert_eq!(build.recompiled, [""; 0]);
    assert!(build.output.unwrap().contains(".loc 1 21 1"));
}

#[test]
fn callees_that_double_at_each_step_stay_bounded() {
    let level = |n: u32| {
        let call = format!("call void @f{}(ptr %p)", n + 1);
        format!("define internal void @f{n}(ptr %p) alwaysinline {{ {call} {call} ret void }}\n")
    };
    let module: String = (0..40).map(level).collect::<String>()
        + "define internal void @f40(ptr %p) alwaysinline { store volatile i8 0, ptr %p ret void }
           define ptx_kernel void @main(ptr %p) { call void @f0(ptr %p) ret void }";
    let ptx = warpline::compile("doubling.ll", module, &Options::default()).output.unwrap();
    assert!(ptx.lines().count() < 1_000_000);
}

/// The names of the device functions that are emitted.
fn emitted(module: &str) -> Vec<String> {
    emitted_with(module, &Options::default())
}

fn emitted_with(module: &str, options: &Options) -> Vec<String> {
    let build = warpline::compile("k.ll", module, options);
    assert_eq!(build.diagnostics, []);
    let ptx = build.output.unwrap();
    let is_emitted = |name: &&String| ptx.contains(&format!(" {name}("));
    build.recompiled.iter().filter(is_emitted).filter(|name| *name != "main").cloned().collect()
}

/// `@name` makes `stores` stores and then calls each of `callees`.
fn function(kind: &str, name: &str, stores: usize, callees: &[&str]) -> String {
    let stores = "store volatile i8 0, ptr %p\n".repeat(stores);
    let calls: String = callees.iter().map(|it| format!("call void @{it}(ptr %p)\n")).collect();
    format!("define {kind} void @{name}(ptr %p) {{\n{stores}{calls}ret void\n}}\n")
}

#[test]
fn a_back_end_inlines_large_callees_where_a_kernel_calls_them_once() {
    let mut options = Options::default();
    options.back_end_only = true;
    let helpers =
        function("internal", "outer", 200, &["inner"]) + &function("internal", "inner", 200, &[]);
    let with_calls = |calls| {
        emitted_with(&(helpers.clone() + &function("ptx_kernel", "main", 0, calls)), &options)
    };
    assert_eq!(with_calls(&["outer"]), [""; 0]);
    assert_eq!(with_calls(&["outer", "inner"]), ["inner"]);
    assert_eq!(with_calls(&["outer", "outer"]), ["outer", "inner"]);
}

#[test]
fn large_callees_are_inlined_while_the_budget_lasts() {
    let helpers =
        function("internal", "outer", 200, &["inner"]) + &function("internal", "inner", 2000, &[]);
    let with_calls = |count| {
        emitted(&(helpers.clone() + &function("ptx_kernel", "main", 0, &vec!["outer"; count])))
    };
    assert_eq!(with_calls(3), [""; 0]);
    assert_eq!(with_calls(30), ["inner"]);
}

#[test]
fn a_function_pointer_that_is_kept_in_a_slot_is_followed() {
    let module = |stores| {
        function("internal", "target", stores, &[])
            + "define internal void @apply(ptr %closure, ptr %p) {
                 %f = load ptr, ptr %closure
                 call void %f(ptr %p)
                 ret void
               }
               define ptx_kernel void @main(ptr %p) {
                 %closure = alloca ptr
                 store ptr @target, ptr %closure
                 call void @apply(ptr %closure, ptr %p)
                 ret void
               }"
    };
    let mut compiler = Compiler::new(Options::default());
    for stores in [1, 2] {
        compiler.set_source("k.ll", module(stores));
        let ptx = compiler.compile().output.unwrap();
        assert!(!ptx.contains("call") && ptx.matches("st.volatile").count() == stores, "{ptx}");
    }
}

#[test]
fn a_cycle_is_cut_at_the_same_function_wherever_it_is_entered() {
    let cycle =
        function("internal", "odd", 1, &["even"]) + &function("internal", "even", 1, &["odd"]);
    for entry in ["odd", "even"] {
        assert_eq!(
            emitted(&(cycle.clone() + &function("ptx_kernel", "main", 0, &[entry]))),
            ["even"]
        );
    }
}

#[test]
fn a_long_chain_of_wrappers_needs_little_stack() {
    let wrapper = |n: u32| function("internal", &format!("f{n}"), 0, &[&format!("f{}", n + 1)]);
    let module = (0..2000).map(wrapper).collect::<String>()
        + &function("internal", "f2000", 1, &[])
        + &function("ptx_kernel", "main", 0, &["f0"]);
    let mut compiler = Compiler::new(Options::default());
    for text in [module.clone(), String::new(), module.replace("@main", "@other")] {
        compiler.set_source("chain.ll", text);
        assert!(compiler.compile().succeeded());
    }
}

#[test]
fn a_caller_follows_what_its_callee_is_found_to_do() {
    let module = |callee: &str| {
        format!(
            "define internal void @callee(ptr %p) noinline {{ {callee} ret void }}
             define ptx_kernel void @main(ptr %p) {{ call void @callee(ptr %p) ret void }}"
        )
    };
    let mut compiler = Compiler::new(Options::default());
    for (callee, is_called) in [("", false), ("store i8 0, ptr %p", true), ("", false)] {
        compiler.set_source("k.ll", module(callee));
        assert_eq!(compiler.compile().output.unwrap().contains("call"), is_called);
    }
}

#[test]
fn a_restricted_pointer_that_is_only_read_goes_through_the_read_only_cache() {
    let is_cached = |rest: &str| {
        let module = format!(
            "define ptx_kernel void @main(ptr noalias %in, ptr %out) {{
               %x = load i32, ptr %in
               store i32 %x, ptr %out
               {rest}
               ret void
             }}"
        );
        let ptx = warpline::compile("k.ll", module, &Options::default()).output.unwrap();
        ptx.contains("ld.global.nc")
    };
    assert!(is_cached(""));
    assert!(!is_cached("store i32 0, ptr %in"));
    assert!(!is_cached("store volatile ptr %in, ptr %out"));
}
