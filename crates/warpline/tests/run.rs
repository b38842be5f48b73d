//! Launches on the CPU, of IR and of PTX.

use std::fmt::Write;

use expect_test::{Expect, expect};
use warpline::{Compiler, Execution, OptLevel, Options};

const EIGHT_THREADS: &str =
    r#"{"launches": [{"kernel": "k", "block": 8, "args": [{"buffer": "i32", "count": 8}]}]}"#;

fn run(path: &str, module: &str, launches: &str) -> Execution {
    let mut options = Options::default();
    options.opt_level = OptLevel::O0;
    let mut compiler = Compiler::new(options);
    compiler.set_source(path, module);
    compiler.run("k.json", launches.as_bytes(), 100_000)
}

fn describe(execution: &Execution) -> String {
    let mut text = execution.printed.clone();
    for buffer in execution.launches.iter().flat_map(|launch| &launch.buffers) {
        writeln!(text, "{buffer}").unwrap();
    }
    for diagnostic in &execution.diagnostics {
        let line = diagnostic.location.as_ref().map_or(0, |place| place.line);
        writeln!(text, "line {line}: {}", diagnostic.message).unwrap();
    }
    text
}

/// `body` starts on line 2, has `%out` and `%t`, and defines `%r`, which the thread stores.
fn kernel(body: &str) -> String {
    format!(
        "define ptx_kernel void @k(ptr %out) {{ %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
{body}
  %own = getelementptr inbounds i32, ptr %out, i32 %t
  store i32 %r, ptr %own
  ret void
}}
@tile = internal addrspace(3) global [8 x i32] undef
@format = private constant [22 x i8] c\"|%3d|%.2f|%s|%#llx%%\\0A\\00\"
@word = private constant [3 x i8] c\"ok\\00\"
declare i32 @vprintf(ptr, ptr)
define internal i32 @sum(i32 %n) {{
  %done = icmp eq i32 %n, 0
  br i1 %done, label %base, label %step
base:
  ret i32 0
step:
  %less = sub i32 %n, 1
  %rest = call i32 @sum(i32 %less)
  %all = add i32 %rest, %n
  ret i32 %all
}}"
    )
}

fn check_ir(body: &str, expected: Expect) {
    expected.assert_eq(&describe(&run("k.ll", &kernel(body), EIGHT_THREADS)));
}

/// The IR and the PTX that is made of it must both give what is expected.
fn check_both(body: &str, expected: Expect) {
    let mut options = Options::default();
    options.arch = "sm_90".parse().ok();
    let ptx = warpline::compile("k.ll", kernel(body), &options).output.unwrap();
    let [of_ir, of_ptx] = [("k.ll", &kernel(body)), ("k.ptx", &ptx)]
        .map(|(path, module)| describe(&run(path, module, EIGHT_THREADS)));
    assert_eq!(of_ir, of_ptx);
    expected.assert_eq(&of_ir);
}

/// `body` starts on line 2, has the thread's number in `%r0` and its element's address in `%d0`,
/// and leaves the result in `%r1`.
fn check_ptx(body: &str, expected: Expect) {
    let module = format!(
        ".entry k(.param .u64 out) {{ .reg .b32 %r<4>; .reg .b64 %d<2>; .reg .pred %p; \
         .shared .align 4 .b8 tile[32]; mov.u32 %r0, %tid.x; ld.param.u64 %d0, [out]; \
         mad.wide.u32 %d0, %r0, 4, %d0;
         {body}
         st.global.u32 [%d0], %r1; ret; }}"
    );
    expected.assert_eq(&describe(&run("k.ptx", &module, EIGHT_THREADS)));
}

#[test]
fn poison_is_a_value_until_it_decides_something() {
    check_ir(
        "%r = add nsw i32 %t, 2147483642",
        expect![[r#"
        arg0: i32[8] = 2147483642 2147483643 2147483644 2147483645 2147483646 2147483647 poison poison
    "#]],
    );
    check_ir(
        "%x = shl i32 1, 32\n%c = icmp eq i32 %t, 9\n%r = select i1 %c, i32 %x, i32 %t",
        expect![[r#"
            arg0: i32[8] = 0 1 2 3 4 5 6 7
        "#]],
    );
    check_ir(
        "%r = or disjoint i32 %t, 4\n%c = icmp eq i32 %r, 0\nbr i1 %c, label %a, label %b\na: br label %b\nb:",
        expect![[r#"
            line 4: undefined behaviour: the condition of a branch is poison, in thread [4, 0, 0] of block [0, 0, 0]
        "#]],
    );
    check_ir(
        "%p = getelementptr inbounds i32, ptr %out, i32 9\n%q = getelementptr i32, ptr %p, i32 -9\n%r = load i32, ptr %q",
        expect![[r#"
            line 4: undefined behaviour: the address is poison, in thread [0, 0, 0] of block [0, 0, 0]
        "#]],
    );
}

#[test]
fn undefined_behaviour_in_ir_has_a_line_and_a_thread() {
    check_ir(
        "%d = sub i32 %t, 5\n%r = sdiv i32 100, %d",
        expect![[r#"
        line 3: undefined behaviour: the divisor is zero, in thread [5, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ir(
        "%p = getelementptr i32, ptr %out, i32 8\n%r = load i32, ptr %p",
        expect![[r#"
        line 3: out of bounds: 4 bytes at offset 32 of `arg0`, which has 32, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ir(
        "%p = getelementptr i8, ptr %out, i32 %t\n%r = load i32, ptr %p",
        expect![[r#"
        line 3: misaligned: 4 bytes at 1 past a multiple of 4, in thread [1, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ir(
        "%p = addrspacecast ptr %out to ptr addrspace(3)\n%r = load i32, ptr addrspace(3) %p",
        expect![[r#"
            line 3: out of bounds: there is no shared memory at 0xffff810200000200, in thread [0, 0, 0] of block [0, 0, 0]
        "#]],
    );
    check_ir(
        "store i8 0, ptr @word\n%r = add i32 0, 0",
        expect![[r#"
        line 2: `@word` is constant, but is written, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ir(
        "br label %a\na: br i1 true, label %a, label %b\nb: %r = add i32 0, 0",
        expect![[r#"
        line 3: endless loop: the block still runs after 100000 steps, in thread [2, 0, 0] of block [0, 0, 0]
    "#]],
    );
}

#[test]
fn libnvvms_warp_operations_take_a_mode() {
    check_both(
        "%both = call {i32, i1} @llvm.nvvm.shfl.sync.i32(i32 255, i32 3, i32 %t, i32 1, i32 7)
         %r = extractvalue {i32, i1} %both, 0",
        expect![[r#"
            arg0: i32[8] = 1 0 3 2 5 4 7 6
        "#]],
    );
    check_both(
        "%odd = trunc i32 %t to i1
         %ballot = call {i32, i1} @llvm.nvvm.vote.sync(i32 255, i32 3, i1 %odd)
         %any = call {i32, i1} @llvm.nvvm.vote.sync(i32 255, i32 1, i1 %odd)
         %lanes = extractvalue {i32, i1} %ballot, 0
         %some = extractvalue {i32, i1} %any, 1
         %r = select i1 %some, i32 %lanes, i32 0",
        expect![[r#"
            arg0: i32[8] = 170 170 170 170 170 170 170 170
        "#]],
    );
}

#[test]
fn threads_exchange_values() {
    check_both(
        "%to = getelementptr i32, ptr addrspace(3) @tile, i32 %t
         store i32 %t, ptr addrspace(3) %to
         call void @llvm.nvvm.barrier0()
         %other = sub i32 7, %t
         %from = getelementptr i32, ptr addrspace(3) @tile, i32 %other
         %r = load i32, ptr addrspace(3) %from",
        expect![[r#"
            arg0: i32[8] = 7 6 5 4 3 2 1 0
        "#]],
    );
    check_both(
        "%r = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 255, i32 %t, i32 1, i32 7199)",
        expect![[r#"
            arg0: i32[8] = 1 2 3 3 5 6 7 7
        "#]],
    );
    check_both(
        "%odd = trunc i32 %t to i1\n%r = call i32 @llvm.nvvm.vote.ballot.sync(i32 255, i1 %odd)",
        expect![[r#"
            arg0: i32[8] = 170 170 170 170 170 170 170 170
        "#]],
    );
    check_both(
        "%r = call i32 @llvm.nvvm.redux.sync.add(i32 %t, i32 255)",
        expect![[r#"
        arg0: i32[8] = 28 28 28 28 28 28 28 28
    "#]],
    );
    check_both(
        "atomicrmw add ptr %out, i32 %t monotonic
         call void @llvm.nvvm.barrier0()
         %r = load i32, ptr %out
         call void @llvm.nvvm.barrier0()",
        expect![[r#"
            arg0: i32[8] = 28 28 28 28 28 28 28 28
        "#]],
    );
}

#[test]
fn calls_assembly_and_printing() {
    check_both(
        "%r = call i32 @sum(i32 %t)",
        expect![[r#"
        arg0: i32[8] = 0 1 3 6 10 15 21 28
    "#]],
    );
    check_both(
        r#"%r = call i32 asm "mad.lo.u32 $0, $0, $1, $2;", "=r,r,n,0"(i32 %t, i32 3, i32 10)"#,
        expect![[r#"
            arg0: i32[8] = 3 13 23 33 43 53 63 73
        "#]],
    );
    check_both(
        "%values = alloca {i32, double, ptr, i64}
         store {i32, double, ptr, i64} {i32 -7, double 2.5, ptr @word, i64 255}, ptr %values
         %first = icmp eq i32 %t, 0
         br i1 %first, label %print, label %end
         print: call i32 @vprintf(ptr @format, ptr %values)
         br label %end
         end: %r = add i32 %t, 0",
        expect![[r#"
            | -7|2.50|ok|0xff%
            arg0: i32[8] = 0 1 2 3 4 5 6 7
        "#]],
    );
}

#[test]
fn instructions_at_their_limits() {
    check_ptx(
        "add.u32 %r2, %r0, 28; shr.s32 %r1, -1073741824, %r2;",
        expect![[r#"
        arg0: i32[8] = -4 -2 -1 -1 -1 -1 -1 -1
    "#]],
    );
    check_ptx(
        "bfe.s32 %r1, 0xb4, %r0, 3;",
        expect![[r#"
        arg0: i32[8] = -4 2 -3 -2 3 -3 2 1
    "#]],
    );
    check_ptx(
        "add.cc.u32 %r2, %r0, -4; addc.u32 %r1, 0, 0;",
        expect![[r#"
        arg0: i32[8] = 0 0 0 0 1 1 1 1
    "#]],
    );
    check_ptx(
        "add.u32 %r2, %r0, 0x4448; prmt.b32 %r1, 0x80017f00, 0, %r2;",
        expect![[r#"
        arg0: i32[8] = 0 0 0 255 0 0 0 0
    "#]],
    );
    check_ptx(
        "cvt.rn.f32.u32 %r2, %r0; mul.f32 %r2, %r2, 0.5; cvt.rni.s32.f32 %r1, %r2;",
        expect![[r#"
            arg0: i32[8] = 0 0 1 2 2 2 3 4
        "#]],
    );
    check_ptx(
        "cvt.rn.f32.u32 %r2, %r0; div.rn.f32 %r2, 0fBF800000, %r2; cvt.rmi.s32.f32 %r1, %r2;",
        expect![[r#"
            arg0: i32[8] = -2147483648 -1 -1 -1 -1 -1 -1 -1
        "#]],
    );
    check_ptx(
        "shl.b32 %r2, %r0, 29; mul.hi.s32 %r1, %r2, 8;",
        expect![[r#"
        arg0: i32[8] = 0 1 2 3 -4 -3 -2 -1
    "#]],
    );
}

#[test]
fn faults_in_ptx_have_a_line_and_a_thread() {
    check_ptx(
        "ld.global.u32 %r1, [%d0+4];",
        expect![[r#"
        line 2: out of bounds: 4 bytes at offset 32 of `arg0`, which has 32, in thread [7, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "ld.global.v2.u32 {%r1, %r2}, [%d0];",
        expect![[r#"
        line 2: misaligned: 8 bytes at 4 past a multiple of 8, in thread [1, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "mov.u64 %d1, tile; ld.global.u32 %r1, [%d1];",
        expect![[r#"
        line 2: wrong space: a shared address is used as a global one, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "ld.shared.u32 %r1, [%d0];",
        expect![[r#"
        line 2: wrong space: a global address is used as a shared one, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "st.global.u32 [%d0], 1; ld.global.nc.u32 %r1, [%d0];",
        expect![[r#"
        line 2: `arg0` is read as constant after it was written, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "setp.eq.u32 %p, %r0, 0;\n@%p bar.sync 0;\n@!%p bar.warp.sync 255;",
        expect![[r#"
        line 3: deadlock: those it waits for never arrive, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "setp.eq.u32 %p, %r0, 0;\n@%p bar.sync 0;\n@!%p bar.sync 0;",
        expect![[r#"
        line 4: lanes of one warp wait at different barriers, in thread [1, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "again: bra again;",
        expect![[r#"
        line 2: endless loop: the block still runs after 100000 steps, in thread [2, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ptx(
        "add.u32 %r1, %r0 1;",
        expect![[r#"
        line 2: expected `,` or `;`, found `1`
    "#]],
    );
}

#[test]
fn what_is_not_supported_stops_only_a_launch_that_reaches_it() {
    check_ptx(
        "add.unheard_of.u32 %r1, %r0, 1;",
        expect![[r#"
        line 2: not supported: the instruction `add.unheard_of.u32`
    "#]],
    );
    check_ptx(
        "mov.u32 %r1, 1; setp.eq.u32 %p, %r0, 9; @%p wgmma.fence.sync.aligned;",
        expect![[r#"
            arg0: i32[8] = 1 1 1 1 1 1 1 1
        "#]],
    );
    assert!(
        run("k.ll", &kernel("%r = call i32 @llvm.nvvm.read.ptx.sreg.pm0()"), EIGHT_THREADS)
            .is_unsupported
    );
}

#[test]
fn bad_launch_files_are_refused_by_line() {
    let results = [
        r#"{"buffer": "i32"}"#,
        r#"{"buffer": "i33", "count": 8}"#,
        r#"{"buffer": "i32", "count": 8, "expect": [1]}"#,
        r#"{"buffer": "i32", "count": 8, "expct": [1]}"#,
        r#"{"i8": 256}"#,
        r#"{"i32": 1}"#,
        r#"{"buffer": "i32", "count": 8, "expect": [0, 1, 2, null, 4, 5, 0, 0]}"#,
        "",
        "{",
    ]
    .map(|argument| {
        let launches = format!(
            "{{\"launches\": [{{\"kernel\": \"k\", \"block\": 8, \"args\": [\n{argument}]}}]}}"
        );
        describe(&run("k.ll", &kernel("%r = add i32 %t, 0"), &launches))
    });
    expect![[r#"
        line 2: a buffer needs `count` or `values`
        line 2: unknown variant `i33`, expected one of `i8`, `i16`, `i32`, `i64`, `f16`, `bf16`, `f32`, `f64`
        line 2: `expect` has 1 elements, but the buffer has 8
        arg0: i32[8] = 0 1 2 3 4 5 6 7
        line 2: the key `expct` means nothing here
        line 2: 256 is not an `i8`
        line 0: argument 0 of `k` has 8 bytes, but the launch gives 4
        arg0: i32[8] = 0 1 2 3 4 5 6 7
        line 0: launch 0 (`k`): arg0[6] is 6, but 0 is expected; 2 of 8 elements differ
        line 0: `k` takes 1 arguments, but the launch gives 0
        line 2: key must be a string
    "#]].assert_eq(&results.concat());
}

/// Stored launch files depend on these very numbers.
#[test]
fn random_inputs_never_change_and_saved_results_are_expected_again() {
    let module = "define ptx_kernel void @k(ptr %a, {ptr, i32} %b, ptr %c) { ret void }";
    let launches = "\u{feff}{\"launches\": [{\"kernel\": \"k\", \"rtol\": 0, \"args\": [\r\n"
        .to_owned()
        + r#"{"buffer": "i8", "count": 4, "fill": "random"},
          {"struct": [{"buffer": "f32", "count": 3, "fill": "random", "min": 2, "max": 3}, {"i32": 1}]},
          {"buffer": "f16", "values": ["NaN", "-inf", -0.0, 0.1]}]}]}"#;
    let first = run("k.ll", module, &launches);
    expect![[r#"
        arg0: i8[4] = -89 -77 99 -88
        arg1.0: f32[3] = 2.3681896 2.9435642 2.045257
        arg2: f16[4] = NaN -inf -0.0 0.099975586
    "#]]
    .assert_eq(&describe(&first));
    let saved = first.to_launch_file().unwrap();
    assert_eq!(describe(&run("k.ll", module, &saved)), describe(&first));
    assert!(!run("k.ll", &module.replace("ret", "store i16 0, ptr %c ret"), &saved).succeeded());
}

#[test]
fn buffers_are_limited_together() {
    let buffer = r#"{"buffer": "i8", "count": 60000000}"#;
    let launches = format!(r#"{{"launches": [{{"kernel": "k", "args": [{buffer}, {buffer}]}}]}}"#);
    assert!(describe(&run("k.ll", "", &launches)).contains("elements together"));
}

#[test]
fn a_huge_variable_is_not_allocated() {
    let ir = "@big = global [2000000000 x i8] zeroinitializer
        define ptx_kernel void @k(ptr %p) { store i8 1, ptr @big\n ret void }";
    let ptx = warpline::compile("k.ll", ir, &Options::default()).output.unwrap();
    let both = [run("k.ll", ir, EIGHT_THREADS), run("k.ptx", &ptx, EIGHT_THREADS)];
    expect![[r#"
        line 0: not supported: `@big`, with which the variables pass the limit of 256 MiB
        line 7: not supported: `big`, with which the variables pass the limit of 256 MiB
    "#]]
    .assert_eq(&both.iter().map(describe).collect::<String>());
}

#[test]
fn a_broken_promise_is_a_fault() {
    let dead =
        "%slot = alloca i32\nstore i32 1, ptr %slot\ncall void @llvm.lifetime.end.p0(ptr %slot)";
    check_ir(
        &format!("{dead}\nstore i32 2, ptr %slot\n%r = add i32 0, 0"),
        expect![[r#"
        line 5: a stack slot is written after the end of its lifetime, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ir(
        &format!("{dead}\n%r = load i32, ptr %slot, !noundef !{{}}"),
        expect![[r#"
        line 5: undefined behaviour: poison is loaded as `!noundef`, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    let holds = |pointer| format!("%slot = alloca ptr\nstore ptr {pointer}, ptr %slot\n");
    let reads = |facts| format!("%p = load ptr, ptr %slot, {facts}\n%r = load i32, ptr %p");
    check_ir(
        &(holds("null") + &reads("!nonnull !{}")),
        expect![[r#"
        line 5: undefined behaviour: the address is poison, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ir(
        &(holds("%out") + &reads("!dereferenceable !{i64 33}")),
        expect![[r#"
        line 4: undefined behaviour: a pointer is not `dereferenceable(33)`, in thread [0, 0, 0] of block [0, 0, 0]
    "#]],
    );
    check_ir(
        &(holds("%out") + &reads("!dereferenceable !{i64 32}")),
        expect![[r#"
        arg0: i32[8] = 0 0 0 0 0 0 0 0
    "#]],
    );
}

#[test]
fn a_zero_initialiser_of_shared_memory_holds_in_every_block() {
    let module = "@words = internal addrspace(3) global [41 x i32] zeroinitializer
@bytes = internal addrspace(3) global [7 x i8] zeroinitializer
define internal i32 @last_byte() noinline {
  %byte = load i8, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @bytes, i32 6)
  %wide = zext i8 %byte to i32
  ret i32 %wide
}
define ptx_kernel void @k(ptr %out) {
  %byte = call i32 @last_byte()
  %last = getelementptr i32, ptr addrspace(3) @words, i32 40
  %ticket = atomicrmw add ptr addrspace(3) %last, i32 1 monotonic
  %both = add i32 %ticket, %byte
  %counts = icmp ne i32 %both, 0
  br i1 %counts, label %add, label %done
add:
  atomicrmw add ptr %out, i32 %both monotonic
  br label %done
done:
  store volatile i8 0, ptr addrspace(3) @bytes
  ret void
}";
    let launches = r#"{"launches": [{"kernel": "k", "grid": 2, "block": [3, 2, 2],
        "args": [{"buffer": "i32", "count": 1, "expect": [132]}]}]}"#;
    let build = warpline::compile("k.ll", module, &Options::default());
    assert_eq!(build.diagnostics, []);
    for (path, text) in [("k.ll", module), ("k.ptx", &build.output.unwrap())] {
        assert_eq!(run(path, text, launches).diagnostics, []);
    }
    let exported = module.replace("internal i32", "i32");
    let [warning] = &warpline::compile("k.ll", exported, &Options::default()).diagnostics[..]
    else {
        panic!("one variable is used by a visible function");
    };
    assert!(warning.message.contains("`@bytes`"));
}
