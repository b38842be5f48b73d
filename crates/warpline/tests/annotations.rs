//! A promise holds only where it was made. These kernels compute a wrong value if one is kept by an
//! instruction that has moved or serves for another, or if an `undef` gains a use.

use warpline::{Compiler, Emit, Options};

/// The numbers that `@k(out, a, b, c)` leaves in `out`.
fn run(path: &str, module: &str, [a, b, c]: [i32; 3]) -> String {
    let launch = format!(
        r#"{{"launches": [{{"kernel": "k", "args": [{{"buffer": "i32", "count": 4}},
            {{"i32": {a}}}, {{"i32": {b}}}, {{"i32": {c}}}]}}]}}"#
    );
    let mut compiler = Compiler::new(Options::default());
    compiler.set_source(path, module);
    let execution = compiler.run("k.json", launch.as_bytes(), 10_000);
    assert_eq!(execution.diagnostics, [], "{module}");
    execution.launches[0].buffers[0].to_string()
}

fn compile(ir: &str, passes: Option<&str>, emit: Emit) -> String {
    let mut options = Options::default();
    options.emit = emit;
    options.passes = passes.map(|list| list.split(',').map(|name| name.parse().unwrap()).collect());
    warpline::compile("k.ll", ir, &options).output.unwrap()
}

/// Checks the source, the IR after `passes`, and the PTX of `-O3`.
fn check(ir: &str, passes: &str, args: [i32; 3], expected: &str) {
    let optimised = compile(ir, Some(passes), Emit::Llvm);
    assert_ne!(optimised, compile(ir, Some("nvvm-reflect"), Emit::Llvm), "the passes did nothing");
    let ptx = compile(ir, None, Emit::Ptx);
    for (path, module) in [("k.ll", ir), ("k.ll", &optimised), ("k.ptx", &ptx)] {
        let result = run(path, module, args);
        assert!(result.ends_with(expected), "{result} from {module}");
    }
}

/// `callee` and `call` have the attributes. With `%base` = 3 the `or` is poison, under a guard that fails.
fn guarded_call(callee: &str, call: &str) -> String {
    format!(
        "define internal i32 @twice({callee} %x) noinline speculatable memory(none) {{
  %y = add i32 %x, %x
  ret i32 %y
}}
define ptx_kernel void @k(ptr %out, i32 %base, i32 %stride, i32 %guard) {{
entry:
  %is_even = icmp ne i32 %guard, 0
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ false, %join ]
  br i1 %is_even, label %then, label %join
then:
  %next = or disjoint i32 %base, 1
  %product = mul i32 %next, %stride
  %doubled = call {call}
  br label %join
join:
  %first = phi i32 [ %doubled, %then ], [ 9, %loop ]
  store i32 %first, ptr %out
  %further = add i32 %base, 2
  %second = mul i32 %further, %stride
  %at = getelementptr i32, ptr %out, i64 1
  store i32 %second, ptr %at
  br i1 %again, label %loop, label %done
done:
  ret void
}}"
    )
}

#[test]
fn a_call_that_leaves_its_guard_loses_noundef() {
    for call in ["i32 @twice(i32 noundef %product)", "noundef i32 @twice(i32 %product)"] {
        for passes in ["speculative-execution,slsr", "licm,slsr", "simplifycfg,slsr"] {
            check(&guarded_call("i32", call), passes, [3, 10, 0], "9 50 0 0");
        }
    }
}

#[test]
fn a_call_stays_under_its_guard_if_the_callee_says_noundef() {
    let ir = guarded_call("i32 noundef", "i32 @twice(i32 %product)");
    check(&ir, "speculative-execution,licm,simplifycfg,slsr", [3, 10, 0], "9 50 0 0");
}

#[test]
fn a_call_reads_its_byval_argument_whatever_the_callee_promises() {
    let ir = "define internal i32 @peek(ptr byval(i32) %copy) noinline willreturn memory(none) {
  %x = load i32, ptr %copy
  ret i32 %x
}
define ptx_kernel void @k(ptr %out, i32 %a, i32 %b, i32 %c) {
  %unused = add i32 %a, %a
  %again = add i32 %a, %a
  store i32 %a, ptr %out
  %before = call i32 @peek(ptr byval(i32) %out)
  store i32 %b, ptr %out
  %after = call i32 @peek(ptr byval(i32) %out)
  %difference = sub i32 %after, %before
  store i32 %difference, ptr %out
  ret void
}";
    check(ir, "early-cse", [2, 7, 0], "5 0 0 0");
}

#[test]
fn merged_induction_variables_keep_only_the_flags_of_all() {
    let increments = ["%a1 = add nsw i32 %a, 1", "%b1 = add nsw i32 %b, 1", "%c1 = add i32 %c, 1"];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let increments = order.map(|index| increments[index]).join("\n");
        let ir = format!(
            "define ptx_kernel void @k(ptr %out, i32 %start, i32 %count, i32 %unused) {{
entry:
  br label %loop
loop:
  %a = phi i32 [ %start, %entry ], [ %a1, %loop ]
  %b = phi i32 [ %start, %entry ], [ %b1, %loop ]
  %c = phi i32 [ %start, %entry ], [ %c1, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  {increments}
  %is_first = icmp eq i32 %left, %count
  %flagged = and i32 %a, %b
  %read = select i1 %is_first, i32 %flagged, i32 %c
  %sign = ashr i32 %read, 30
  %at = getelementptr i32, ptr %out, i32 %left
  store i32 %sign, ptr %at
  %fewer = add i32 %left, -1
  %more = icmp sgt i32 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}}"
        );
        check(&ir, "loop-reduce", [i32::MAX, 3, 0], "0 -2 -2 1");
    }
}

/// The body of `@f(%x, %y)`, whose parameters may be `undef`, after `passes`.
fn optimised(passes: &str, body: &str) -> String {
    let ir = format!("define i32 @f(i32 %x, i32 %y) {{\n{body}\n}}");
    compile(&ir, Some(passes), Emit::Llvm).split_once("{\n").unwrap().1.to_owned()
}

fn uses_of(name: &str, body: &str) -> usize {
    body.split([' ', ',', '\n']).filter(|word| *word == name).count()
}

#[test]
fn no_division_gives_undef_a_second_use() {
    for op in ["udiv", "urem", "sdiv", "srem"] {
        for divisor in [7, 8, 10, -3] {
            for dividend in ["undef", "%x"] {
                let source = format!("%r = {op} i32 {dividend}, {divisor}\nret i32 %r");
                let body = optimised("instcombine,div-by-constant", &source);
                assert!(!body.contains(op) && uses_of(dividend, &body) <= 1, "{body}");
            }
        }
    }
}

#[test]
fn a_remainder_and_its_quotient_see_the_same_operands() {
    let source = "%odd = or i32 %y, 1
        %q = udiv i32 %x, %odd
        %r = urem i32 %x, %odd
        %both = xor i32 %q, %r
        ret i32 %both";
    let body = optimised("div-rem-pairs", source);
    assert!(!body.contains("urem") && uses_of("%x", &body) == 1, "{body}");
    assert!(body.contains("freeze i32 %x") && body.contains("freeze i32 %y"), "{body}");
    assert!(optimised("div-rem-pairs", &source.replace("%x", "undef")).contains("urem"));
}

#[test]
fn a_basis_and_its_bump_see_the_same_stride() {
    let source = "%first = mul i32 %x, %y
        %next = add i32 %x, 1
        %second = mul i32 %next, %y
        %both = xor i32 %first, %second
        ret i32 %both";
    let body = optimised("slsr", source);
    assert!(uses_of("mul", &body) == 1 && uses_of("%y", &body) == 1, "{body}");
    assert_eq!(uses_of("mul", &optimised("slsr", &source.replace("%y", "undef"))), 2);
}
