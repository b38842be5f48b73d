//! What the commands say of CUDA source, they say of the user's lines and names.

use expect_test::{Expect, expect};

use crate::Folder;

/// Paths outside the folder depend on the machine, and so do the lines of the headers there.
fn check(folder: &Folder, command: &str, expected: Expect) {
    let (status, printed) =
        folder.run(&format!("warpline {command} --arch sm_90 --cache-dir cache"));
    let shortened = |line: &str| line.split_once(" at /").map_or(line, |it| it.0).to_owned() + "\n";
    let printed: String = printed.lines().map(shortened).collect();
    expected.assert_eq(&format!("{printed}status {status}\n"));
}

#[test]
#[ignore = "needs clang"]
fn a_fault_in_a_header_is_at_the_call() {
    let folder = Folder::new();
    folder.write("near.h", "__device__ float next(const float *p) { return __ldg(p + 1); }\n");
    folder.write(
        "k.cu",
        "#include <near.h>
namespace ops {
template <int N> __global__ void roots(float *x) {
  x[0] = sqrtf(next(x + N));
}
template __global__ void roots<0>(float *);
template __global__ void roots<FAR>(float *);
}",
    );
    let launch = |name| {
        format!(r#"{{"kernel": "{name}", "args": [{{"buffer": "f32", "values": [0, 9]}}]}}"#)
    };
    folder.write(
        "k.json",
        format!(r#"{{"launches": [{}, {}]}}"#, launch("roots<0>"), launch("ops::roots<1>")),
    );
    check(
        &folder,
        "run k.cu k.json -I . -D FAR=1",
        expect![[r#"
        roots<0>: 37 instructions
          arg0: f32[2] = 3.0 9.0
        error: out of bounds: 4 bytes at offset 8 of `arg0`, which has 8, in thread [0, 0, 0] of block [0, 0, 0]
         --> near.h:1:48
          |
        1 | __device__ float next(const float *p) { return __ldg(p + 1); }
          |                                                ^^^^^
          |
          = note: it happens in `__ldg`
          = note: called from `roots<1>` at k.cu:4
        status 1
    "#]],
    );
    folder.write("k.json", format!(r#"{{"launches": [{}]}}"#, launch("roots")));
    check(
        &folder,
        "run k.cu k.json -I . -D FAR=1",
        expect![[r#"
        error: `roots` may be any of these kernels:
               void ops::roots<0>(float*)
               void ops::roots<1>(float*)
        status 1
    "#]],
    );
}

#[test]
#[ignore = "needs clang and z3"]
fn a_counterexample_is_at_the_store_and_in_floats() {
    let folder = Folder::new();
    let source = |body: &str| {
        format!(
            "__device__ float twice(float x) {{ return x + x; }}
__global__ void scale(float *out, const float *in, int n) {{
  int i = threadIdx.x;
  if (i < n) {body};
}}"
        )
    };
    folder.write("old.cu", source("out[i] = twice(in[i]) + 1"));
    folder.write("same.cu", source("{ float x = in[threadIdx.x]; out[i] = x + x + 1; }"));
    folder.write("wrong.cu", source("out[i] = twice(in[i] + 1)"));
    check(
        &folder,
        "verify old.cu same.cu",
        expect![[r#"
            @_Z5scalePfPKfi (scale(float*, float const*, int)): proved
            status 0
        "#]],
    );
    check(
        &folder,
        "verify old.cu wrong.cu",
        expect![[r#"
            @_Z5scalePfPKfi (scale(float*, float const*, int)): refuted
            error: the new `scale(float*, float const*, int)` does not refine the old: when it returns, the `float` at 0x100000000004 is 2.0 in place of 1.0
                   with %out = 0x100000000000, %in = 0x200000000000, %n = 32768, the `float` at 0x200000000004 = 9.440979e-38, %tid.x = 1
             --> wrong.cu:4:21
              |
            4 |   if (i < n) out[i] = twice(in[i] + 1);
              |                     ^
            status 1
        "#]],
    );
}

#[test]
#[ignore = "needs clang and z3"]
fn source_may_start_to_branch_on_what_it_loads() {
    let folder = Folder::new();
    let source = |body: &str| format!("__global__ void sign(int *out, int *in) {{ {body} }}");
    folder.write("old.cu", source("*out = *in > 0;"));
    folder.write("same.cu", source("if (*in > 0) *out = 1; else *out = 0;"));
    folder.write("wrong.cu", source("if (*in > 1) *out = 1; else *out = 0;"));
    folder.succeed("warpline verify old.cu same.cu");
    let (status, printed) = folder.run("warpline verify old.cu wrong.cu");
    assert!(status == 1 && printed.contains("is 0 in place of 1"), "{printed}");
}

#[test]
#[ignore = "needs clang and z3"]
fn source_may_drop_an_assumed_alignment_but_not_add_one() {
    let folder = Folder::new();
    let source = |pointer: &str| {
        format!(
            "__device__ int first(int *p) {{ return *(int *){pointer}; }}
             __global__ void copy(int *out, int *in) {{ *out = first(in); }}"
        )
    };
    folder.write("plain.cu", source("p"));
    folder.write("assuming.cu", source("__builtin_assume_aligned(p, 256)"));
    folder.succeed("warpline verify assuming.cu plain.cu");
    let (status, printed) = folder.run("warpline verify plain.cu assuming.cu");
    assert!(status == 3 && printed.contains("is not checked"), "{printed}");
}

#[test]
#[ignore = "needs clang"]
fn a_cast_that_overflows_is_clamped_in_the_source_as_in_its_ptx() {
    let folder = Folder::new();
    let source = |first: &str| {
        format!(
            "__global__ void casts(int *out, float *in) {{
               out[0] = {first};
               out[1] = (unsigned)in[1];
               out[2] = (unsigned char)in[2];
               out[3] = (int)in[3];
               out[4] = (int)(double)in[3];
             }}"
        )
    };
    folder.write("old.cu", source("(int)in[0]"));
    folder.write(
        "k.json",
        r#"{"launches": [{"kernel": "casts", "args": [
            {"buffer": "i32", "count": 5, "expect": [2147483647, 0, 44, 0, -2147483648]},
            {"buffer": "f32", "values": [3e10, -1.5, 300, "NaN"]}]}]}"#,
    );
    folder.succeed("warpline run old.cu k.json");
    folder.succeed("warpline build --line-info old.cu -o k.ptx && warpline run k.ptx k.json");

    folder.write("new.cu", source("(int)in[0] * (in[0] < 3e9f)"));
    let (status, printed) = folder.run("warpline verify old.cu new.cu");
    assert!(status == 1 && printed.contains("is 0 in place of 2147483647"), "{printed}");
}

const TABLES: &str = "__device__ int elsewhere(int *);
__device__ int pick(const int *from, int which) {
  int table[16];
  for (int i = 0; i < 16; ++i) table[i] = from[i] * 3;
  return table[which];
}
__global__ void tables(int *p, int n) {
  int sum = pick(p, n);
  for (int i = 0; i < n; ++i) sum += p[i];
#pragma unroll 1
  for (int i = 0; i < 4; ++i) sum ^= p[sum];
#pragma unroll
  while (p[sum]) ++sum;
  *p = CALL;
}";

#[test]
#[ignore = "needs clang"]
fn explain_opens_with_the_stack_and_the_loops() {
    let folder = Folder::new();
    folder.write("k.cu", TABLES);
    let command = "warpline explain k.cu '-DCALL=elsewhere(&sum)' --no-ptxas --cache-dir cache";
    let overview = folder.succeed(&format!("{command} 2>warnings | sed '/^$/,$d'"));
    expect![[r#"
        kernel tables(int*, int) at k.cu:7
          registers: about 9, by estimate
          on the stack: `sum`, 4 bytes: at k.cu:14, its address is passed to a function that is not inlined
          on the stack: `table`, 64 bytes: at k.cu:5, an index into it is not a constant
          unrolled in part: the loop at k.cu:9: its trip count is not a constant
          not unrolled: the loop at k.cu:11: it asks not to be
          not unrolled: the loop at k.cu:13: its trip count is not a constant
    "#]].assert_eq(&overview);
    expect![[r#"
        warning: `elsewhere(int*)` is used but defined nowhere; the PTX will load only if it is linked with a definition
          --> k.cu:14:8
           |
        14 |   *p = CALL;
           |        ^^^^
        warning: the loop is not unrolled: its trip count is no known constant
          --> k.cu:13:3
           |
        13 |   while (p[sum]) ++sum;
           |   ^^^^^
    "#]].assert_eq(&folder.read("warnings"));
    assert!(
        folder.succeed(&format!("{command} --html -")).contains("`table`, 64 bytes: at k.cu:5")
    );
}

#[test]
#[ignore = "needs clang and ptxas"]
fn the_chain_of_inlined_calls_reaches_the_cubin() {
    let folder = Folder::new();
    folder.write("k.cu", format!("{TABLES}\n__global__ void other(int *p) {{ *p = pick(p, 1); }}"));
    folder
        .succeed("warpline build k.cu -DCALL=sum --line-info --cache-dir cache --per-kernel parts");
    for (kernel, call) in [("_Z6tablesPii", "line 8"), ("_Z5otherPi", "line 16")] {
        let listing = folder.succeed(&format!(
            "ptxas -lineinfo -arch sm_75 parts/{kernel}.ptx -o k.cubin && nvdisasm -gi k.cubin"
        ));
        let is_chain = |line: &str| line.contains("line 4 inlined at") && line.ends_with(call);
        assert!(listing.lines().any(is_chain), "{listing}");
    }
}
