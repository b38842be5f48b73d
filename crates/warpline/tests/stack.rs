//! The library needs next to nothing of its caller's stack, however long or deep the input.

use std::num::NonZeroUsize;

use warpline::{Emit, Options};

const LONG: usize = 10_000;
/// The deepest nesting that is read, less the levels that these inputs add around it.
const DEEP: usize = 198;

#[track_caller]
fn check(source: String) {
    let build = move || {
        for (emit, jobs) in [(Emit::Ptx, 1), (Emit::Llvm, 2)] {
            let mut options = Options::default();
            (options.emit, options.jobs) = (emit, NonZeroUsize::new(jobs));
            let build = warpline::compile("in.ll", source.clone(), &options);
            assert!(build.succeeded(), "{:?}", build.diagnostics);
        }
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(build).unwrap().join().unwrap();
}

fn kernel(name: &str, body: &str) -> String {
    format!("define ptx_kernel void @{name}(ptr %p, i32 %v0) {{\n{body}\nret void\n}}\n")
}

fn nest(before: &str, inside: &str, after: &str) -> String {
    [&before.repeat(DEEP), inside, &after.repeat(DEEP)].concat()
}

fn chain(link: impl Fn(usize, usize) -> String) -> String {
    (0..LONG).map(|index| link(index, index + 1) + "\n").collect()
}

#[test]
fn the_deepest_types_constants_and_metadata() {
    let types = (0..DEEP).map(|level| format!("%t{level} = type {{ %t{} }}\n", level + 1));
    let value =
        (0..DEEP).rfold("i8 1".to_owned(), |inner, level| format!("%t{level} {{ {inner} }}"));
    let sum = nest("add (i64 1, i64 ", "ptrtoint (ptr @g to i64)", ")");
    let body = format!("store {value}, ptr %p\nstore volatile i64 {sum}, ptr %p");
    check(format!(
        "{}%t{DEEP} = type i8\n@g = global {value}\n{}{}!0 = {}",
        types.collect::<String>(),
        kernel("first", &body),
        kernel("second", &body),
        nest("!{", "", "}"),
    ));
}

#[test]
fn a_long_chain_of_values() {
    let values = chain(|i, next| format!("%v{next} = {} i32 %v{i}, %v0", ["add", "mul"][i % 2]));
    check(kernel(
        "k",
        &format!("{values}%at = getelementptr i8, ptr %p, i32 %v{LONG}\nstore i8 0, ptr %at"),
    ));
}

#[test]
fn a_long_chain_of_blocks() {
    let blocks = chain(|i, next| {
        format!("b{i}:\n%c{i} = load volatile i1, ptr %p\nbr i1 %c{i}, label %b{next}, label %b{i}")
    });
    check(kernel("k", &format!("br label %b0\n{blocks}b{LONG}:")));
}

#[test]
fn long_chains_of_calls_and_variables() {
    let functions = chain(|i, next| {
        format!("define internal void @f{i}() {{\ncall void @f{next}()\nret void\n}}")
    });
    let variables = chain(|i, next| format!("@g{i} = global ptr @g{next}"));
    let ends = format!("declare void @f{LONG}()\n@g{LONG} = global i8 0\n");
    check([functions, variables, ends, kernel("k", "call void @f0()")].concat());
}
