//! Short inputs that ask for a great deal. Each is built with little memory and a bound on
//! processor time, and is either compiled or refused by the name of a limit.

#![cfg(target_os = "linux")]

use std::fmt::Write;

use expect_test::{Expect, expect};

use crate::{Folder, kernels};

const HUGE: &str = "[4000000000 x i64]";
const DEEP: usize = 100_000;

fn outcome(folder: &Folder) -> String {
    let line = "ulimit -v 1000000; ulimit -t 120; exec warpline build in.ll --jobs 1 -o /dev/null";
    let done = folder.shell(line).output().unwrap();
    let complaint = String::from_utf8_lossy(&done.stderr);
    match done.status.code() {
        Some(0) => "built".into(),
        Some(1) => complaint.lines().next().unwrap().into(),
        _ => format!("{}: {complaint}", done.status),
    }
}

fn check(cases: &[(&str, String)], expected: Expect) {
    let folder = Folder::new();
    let mut outcomes = String::new();
    for (name, source) in cases {
        folder.write("in.ll", source);
        writeln!(outcomes, "{name}: {}", outcome(&folder)).unwrap();
    }
    expected.assert_eq(&outcomes);
}

fn kernel(body: &str) -> String {
    format!("define ptx_kernel void @k(ptr %p, ptr %q) {{\n{body}\nret void\n}}\n")
}

fn copy(ty: &str) -> String {
    kernel(&format!("%a = load {ty}, ptr %p\nstore {ty} %a, ptr %q"))
}

fn nest(depth: usize, before: &str, inside: &str, after: &str) -> String {
    [&before.repeat(depth), inside, &after.repeat(depth)].concat()
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

#[test]
fn a_file_is_measured_before_it_is_read() {
    let folder = Folder::new();
    std::fs::File::create(folder.path("in.ll")).unwrap().set_len(3 << 30).unwrap();
    expect!["error: cannot read in.ll: this file is larger than the limit of 2 GiB"]
        .assert_eq(&outcome(&folder));
}

#[test]
fn a_lack_of_memory_is_an_error() {
    let folder = Folder::new();
    std::fs::File::create(folder.path("in.ll")).unwrap().set_len((2 << 30) - 1).unwrap();
    expect!["error: out of memory"].assert_eq(&outcome(&folder));
}

#[test]
fn nesting() {
    let indices = ", i64 1".repeat(190) + ")";
    let address = nest(190, "getelementptr (%t, ptr ", "null", &indices);
    let deep_type = format!("%t = type {}\n", nest(190, "[1 x ", "i8", "]"));
    let splats = nest(9, "bitcast (<64 x i1> splat (i1 trunc (i64 ", "1", " to i1)) to i64)");
    check(
        &[
            ("arrays", format!("%t = type {}", nest(DEEP, "[1 x ", "i8", "]"))),
            ("function types", format!("%t = type {}", nest(DEEP, "i8 (", "", ")*"))),
            ("named types", lines(1000, |i, next| format!("%t{i} = type {{ %t{next} }}"))),
            ("constants", format!("@g = global i8 {}", nest(DEEP, "add (i8 1, i8 ", "1", ")"))),
            ("metadata", format!("!0 = {}", nest(DEEP, "!{", "", "}"))),
            ("aliases", lines(200, |i, next| format!("@a{i} = alias i8, ptr @a{next}"))),
            ("addresses", deep_type + &kernel(&format!("store i8 0, ptr {address}"))),
            ("splats", kernel(&format!("store i64 {splats}, ptr %p"))),
            ("comments", kernel(&"/* ".repeat(10 * DEEP))),
        ],
        expect![[r#"
            arrays: error: this nests deeper than the limit of 200
            function types: error: this nests deeper than the limit of 200
            named types: error: this nests deeper than the limit of 200
            constants: error: this nests deeper than the limit of 200
            metadata: error: this nests deeper than the limit of 200
            aliases: error: the alias `@a0` leads only to other aliases, within the limit of 100 steps
            addresses: built
            splats: built
            comments: error: the file ends inside `@k`
        "#]],
    );
}

#[test]
fn a_chain_of_aliases_is_as_long_in_either_order() {
    let chain = |length: usize, is_reversed: bool| {
        let links = (0..length).map(|i| format!("@a{i} = alias i8, ptr @a{}\n", i + 1));
        let links: String = if is_reversed { links.rev().collect() } else { links.collect() };
        format!("@a{length} = global i8 0\n{links}")
    };
    check(
        &[
            ("100", chain(100, false)),
            ("100 reversed", chain(100, true)),
            ("101", chain(101, false)),
            ("101 reversed", chain(101, true)),
        ],
        expect![[r#"
            100: built
            100 reversed: built
            101: error: the alias `@a0` leads only to other aliases, within the limit of 100 steps
            101 reversed: error: the alias `@a0` leads only to other aliases, within the limit of 100 steps
        "#]],
    );
}

#[test]
fn parameters() {
    let taking = |convention: &str, bytes: u64| {
        format!("define {convention} void @f(ptr byval([{bytes} x i8]) %p) {{ ret void }}")
    };
    check(
        &[
            ("1 MiB", taking("ptx_kernel", 1 << 20)),
            ("a byte more", taking("ptx_kernel", (1 << 20) + 1)),
            ("of a function", taking("", 1 << 31)),
        ],
        expect![[r#"
            1 MiB: built
            a byte more: error: a parameter may have at most 1048576 bytes
            of a function: error: a parameter may have at most 1048576 bytes
        "#]],
    );
}

/// At this rate, the 2^26 elements that a launch file may have fit in 4 GB.
#[test]
fn a_buffer_takes_little_more_room_than_its_result() {
    let folder = Folder::new();
    folder.write("k.ll", kernels(&[("k", 7)]));
    let buffer = format!(r#"{{"buffer": "i8", "count": {}}}"#, 1 << 23);
    folder.write("k.json", format!(r#"{{"launches": [{{"kernel": "k", "args": [{buffer}]}}]}}"#));
    let printed = folder.succeed("ulimit -v 480000; warpline run k.ll k.json --show 2 -o k.json");
    assert!(printed.ends_with("arg0: i8[8388608] = 7 0 ...\n"), "{printed}");
}

#[test]
fn types() {
    let doubling = lines(100, |i, next| format!("%t{next} = type {{ %t{i}, %t{i} }}"));
    check(
        &[
            ("integer", copy("i8388607")),
            ("vector", copy("<100000000 x i8>")),
            ("bytes", format!("%t = type [4000000000 x {HUGE}]")),
            ("parts", format!("%t0 = type {{}}\n{doubling}")),
            ("count", lines(70_000, |i, _| format!("%t{i} = type [{i} x i8]"))),
        ],
        expect![[r#"
            integer: error: an integer has from 1 bit up to the limit of 8192
            vector: error: a vector has from 1 lane up to the limit of 8192
            bytes: error: this type is larger than the limit of 2^48 bytes
            parts: error: this type has more parts than the limit of 1048576
            count: error: there are more struct and array types than the limit of 65536
        "#]],
    );
}

#[test]
fn variables() {
    let after = |name, ty, last_type, last| {
        format!(
            "@g{name} = global {{{ty}, {last_type}}} {{{ty} zeroinitializer, {last_type} {last}}}"
        )
    };
    check(
        &[
            ("zeros", format!("@g = global {HUGE} zeroinitializer")),
            ("a byte first", format!("@g = global {{i8, {HUGE}}} {{i8 1, {HUGE} undef}}")),
            ("a byte last", after(0, HUGE, "i8", "1")),
            ("a pointer last", after(0, HUGE, "ptr", "@k") + "\n" + &kernel("")),
            ("many", lines(1000, |i, _| after(i, "[10000000 x i8]", "i8", "1"))),
        ],
        expect![[r#"
            zeros: built
            a byte first: built
            a byte last: error: the module's initialisers and declarations come to more than the limit of 64 MiB plus 256 times the size of their source
            a pointer last: error: the module's initialisers and declarations come to more than the limit of 64 MiB plus 256 times the size of their source
            many: error: the module's initialisers and declarations come to more than the limit of 64 MiB plus 256 times the size of their source
        "#]],
    );
}

#[test]
fn values() {
    let fill = "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 40000000000, i1 false)";
    let products = lines(2000, |i, next| format!("%a{next} = mul i8192 %a{i}, %a{i}"));
    let call = format!("call void %q(ptr byval({HUGE}) %p)");
    let products = format!("%a0 = load i8192, ptr %p\n{products}store i8192 %a2000, ptr %q");
    check(
        &[
            ("members", copy(HUGE)),
            ("bytes", copy("<8192 x i8192>")),
            ("stack", kernel(&format!("%a = alloca {HUGE}"))),
            ("argument", kernel(&call)),
            ("memset", kernel(fill)),
            ("lanes", kernel(&lines(5000, |_, _| "load volatile <8192 x i64>, ptr %p".into()))),
            ("instructions", kernel(&products)),
        ],
        expect![[r#"
            members: error: this value has more members than the limit of 65536
            bytes: error: a value of type `<8192 x i8192>` is too large for registers: the limits are 65536 bytes, and 8192 bits for an integer
            stack: error: this stack slot is larger than the limit of 4 GiB
            argument: error: an argument may have at most 1048576 bytes
            memset: built
            lanes: error: this function needs more members and lanes than the limit of 33554432 plus 64 for each of its own instructions
            instructions: error: this function needs more PTX instructions than the limit of 1048576 plus 64 for each of its own instructions
        "#]],
    );
}

#[test]
fn inlining() {
    let function = |name: usize, body: &str| {
        format!("define internal void @f{name}(ptr %p) alwaysinline {{\n{body}ret void\n}}\n")
    };
    let calls = |name: usize, count| format!("call void @f{name}(ptr %p)\n").repeat(count);
    let stores = |count| "store volatile i8 0, ptr %p\n".repeat(count);
    let doubling = lines(60, |i, next| function(i, &calls(next, 2))) + &function(60, &stores(1));
    check(
        &[
            ("doubling", doubling + &kernel(&calls(0, 1))),
            ("many copies", function(0, &stores(10_000)) + &kernel(&calls(0, 10_000))),
        ],
        expect![[r#"
            doubling: built
            many copies: built
        "#]],
    );
}

#[test]
fn repetition() {
    let group = format!("attributes #0 = {{ {} }}\n", "convergent ".repeat(100_000));
    let declarations = lines(100_000, |i, _| format!("declare void @f{i}() #0"));
    let [faults, crowded] = [30_000, 1500]
        .map(|count| lines(count, |i, _| format!("define i32 @f{i}() {{ ret i32 %x }}")));
    check(
        &[
            ("attributes", group + &declarations),
            ("errors on one line", crowded.replace('\n', &" ".repeat(1000))),
            ("errors", faults),
        ],
        expect![[r#"
            attributes: error: this group has more attributes than the limit of 256
            errors on one line: error: `%x` is not defined
            errors: error: `%x` is not defined
        "#]],
    );
}
