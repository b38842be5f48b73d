//! Bitcode as a source and as a library. `library.22.bc` is `llvm-as < library.ll` from LLVM 22.

use expect_test::expect;
use warpline::{Build, Compiler, Options};

const LIBRARY: &[u8] = include_bytes!("bitcode/library.22.bc");
const KERNEL: &str = "
declare i32 @twice(i32)

define ptx_kernel void @kernel(ptr %out, i32 %x) {
  %y = call i32 @twice(i32 %x)
  store i32 %y, ptr %out
  ret void
}
";

fn link(library: &[u8]) -> Build {
    let mut compiler = Compiler::new(Options::default());
    compiler.set_source("kernel.ll", KERNEL);
    compiler.set_library("library", library);
    compiler.compile()
}

fn complaints(source: &[u8]) -> String {
    let build = warpline::compile("library.bc", source, &Options::default());
    build.diagnostics.iter().map(ToString::to_string).collect()
}

#[test]
fn only_what_is_used_of_a_library_is_read() {
    let build = link(LIBRARY);
    assert!(build.succeeded(), "{:?}", build.diagnostics);
    assert_eq!(build.queries["parse"], 2);
    assert_eq!(build.output, link(include_bytes!("bitcode/library.ll")).output);
}

#[test]
fn an_error_names_its_function() {
    expect![[r#"
        error: in `@refused`: cannot store to constant memory, `addrspace(4)`
        --> library.bc"#]]
    .assert_eq(&complaints(LIBRARY));
}

#[test]
fn an_error_outside_all_functions_names_its_byte() {
    expect![[r#"
        error: at byte 32: the bitcode is cut short or damaged: a length reaches past its end
        --> library.bc"#]]
    .assert_eq(&complaints(&LIBRARY[..100]));
}
