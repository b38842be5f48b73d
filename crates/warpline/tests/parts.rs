//! How a module is cut into a part for each kernel, and what is said of each kernel.

use expect_test::{Expect, expect};
use warpline::{Emit, Options};

/// Lists the kernels of each part, and then the other names of `ir` that occur in it.
fn check(ir: &str, expected: Expect) {
    let mut options = Options::default();
    options.emit = Emit::PtxPerKernel;
    let build = warpline::compile("k.ll", ir, &options);
    assert!(build.succeeded(), "{:?}", build.diagnostics);
    let lines = build.parts.iter().map(|part| {
        let words = part.ptx.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_other = |word: &&str| word.starts_with("the_") && !word.contains("_param_");
        let others: std::collections::BTreeSet<_> = words.filter(is_other).collect();
        format!("{:?}: {others:?}\n", part.kernels)
    });
    expected.assert_eq(&lines.collect::<String>());
}

fn kernel(name: &str, global: &str, space: u32) -> String {
    format!(
        "define ptx_kernel void @{name}(ptr %out) {{
           %value = load volatile i64, ptr addrspace({space}) @{global}
           store i64 %value, ptr %out
           ret void
         }}\n"
    )
}

fn check_two_users(variable: &str, space: u32, expected: Expect) {
    let kernels = ["a", "b"].map(|name| kernel(name, "the_variable", space)).concat();
    check(&format!("@the_variable = addrspace({space}) {variable}\n{kernels}"), expected);
}

#[test]
fn constants_and_shared_memory_are_copied() {
    check_two_users(
        "constant i64 1",
        4,
        expect![[r#"
        ["a"]: {"the_variable"}
        ["b"]: {"the_variable"}
    "#]],
    );
    check_two_users(
        "global i64 undef",
        3,
        expect![[r#"
        ["a"]: {"the_variable"}
        ["b"]: {"the_variable"}
    "#]],
    );
}

#[test]
fn what_a_kernel_or_the_host_may_write_is_not() {
    check_two_users(
        "global i64 1",
        1,
        expect![[r#"
        ["a", "b"]: {"the_variable"}
    "#]],
    );
    check_two_users(
        "externally_initialized constant i64 1",
        4,
        expect![[r#"
        ["a", "b"]: {"the_variable"}
    "#]],
    );
}

#[test]
fn sharing_is_followed_through_callees_and_initialisers() {
    let rest = "
        @the_counter = addrspace(1) global i64 0
        @the_pointer = addrspace(1) constant ptr addrspace(1) @the_counter
        @the_other = addrspace(1) global i64 0
        define void @the_callee() noinline {
          store i64 1, ptr addrspace(1) @the_counter
          ret void
        }
        define ptx_kernel void @c() {
          call void @the_callee()
          ret void
        }";
    check(
        &[&kernel("a", "the_pointer", 1), &kernel("b", "the_other", 1), rest].concat(),
        expect![[r#"
            ["a", "c"]: {"the_callee", "the_counter", "the_pointer"}
            ["b"]: {"the_other"}
        "#]],
    );
}

#[test]
fn a_part_does_not_change_when_its_strings_are_renumbered() {
    let mut options = Options::default();
    options.emit = Emit::PtxPerKernel;
    let [first, second] = [".str", ".str.12"].map(|name| {
        let string = format!("@{name} = private addrspace(1) constant i64 1\n");
        warpline::compile("k.ll", string + &kernel("a", name, 1), &options).parts.remove(0)
    });
    assert_eq!(first, second);
}

#[test]
fn parameters_are_described_as_they_are_passed() {
    let ir = "define ptx_kernel void @k(i1 %a, half %b, i128 %c, {} %nothing, <3 x float> %d,
                  ptr byval({ i8, i64 }) align 16 %e, ptr addrspace(1) %f) { ret void }";
    let build = warpline::compile("k.ll", ir, &Options::default());
    let parameters = build.kernels[0].parameters.iter();
    let lines =
        parameters.map(|p| format!("{:?}, {} bytes, aligned to {}\n", p.kind, p.size, p.align));
    expect![[r#"
        Integer, 1 bytes, aligned to 1
        Float, 2 bytes, aligned to 2
        Integer, 16 bytes, aligned to 16
        Aggregate, 16 bytes, aligned to 16
        Aggregate, 16 bytes, aligned to 16
        Pointer, 8 bytes, aligned to 8
    "#]]
    .assert_eq(&lines.collect::<String>());
}
