//! Each kind of lowering computes what the IR says, on the values at the edges of its types.
//!
//! The IR is interpreted and the PTX simulated, and neither shares code with the emitter. Every
//! case also passes its operands and its result through a call.

mod alignment;
mod assembly;
mod atomics;
mod harness;

use harness::{check, check_words, compile, run};
use warpline::OptLevel;

const INTEGERS: &[&str] =
    &["i1", "i8", "i13", "i16", "i32", "i40", "i64", "i128", "<4 x i8>", "<3 x i16>"];
const FLOATS: &[&str] = &["half", "bfloat", "float", "double", "<2 x half>", "<3 x bfloat>"];

/// The template with each of the names in place of `$`.
fn each(names: &str, template: &str) -> Vec<String> {
    names.split(' ').map(|name| template.replace('$', name)).collect()
}

#[test]
fn integer_arithmetic() {
    check(INTEGERS, &each("add sub mul and or xor shl lshr ashr", "%r = $ T %a, %b; ret T %r"));
}

#[test]
fn division() {
    let by_variable = "%next = add T %b, #1; %bad = icmp ult T %next, #2
        %d = select [i1] %bad, T #3, T %b; %r = $ T %a, %d; ret T %r";
    check(&INTEGERS[1..], &each("udiv urem sdiv srem", by_variable));
}

#[test]
fn division_by_constants() {
    for divisor in [7, 8, -10] {
        let template = format!("%r = $ T %a, #{divisor}; ret T %r");
        check(&["i8", "i16", "i32", "i40", "i64", "i128"], &each("udiv urem sdiv srem", &template));
    }
}

#[test]
fn division_of_vectors_by_constants() {
    for divisor in [7, -10] {
        let template = format!("%r = $ T %a, #{divisor}; ret T %r");
        check(&["<4 x i8>", "<2 x i32>", "<2 x i64>"], &each("udiv srem", &template));
    }
}

#[test]
fn wide_division_by_one_limb() {
    let template = "%low = trunc T %b to i64; %bits = trunc T %c to i6; %by = zext i6 %bits to i64
        %less = lshr i64 %low, %by; %some = call i64 @llvm.umax(i64 %less, i64 1)
        %d = zext i64 %some to T; %r = $ T %a, %d; ret T %r";
    check(&["i100", "i128"], &each("udiv urem srem", template));
}

#[test]
fn both_halves_of_a_product() {
    let template = "%x = $ T %a to [i64]; %y = $ T %b to [i64]; %p = mul [i64] %x, %y
        %h = lshr [i64] %p, #i64:32; %high = trunc [i64] %h to T; %low = mul T %b, %a
        %r = sub T %high, %low; ret T %r";
    check(&["i32", "<2 x i32>"], &each("sext zext", template));
}

#[test]
fn bytes_are_extended_where_they_must_be() {
    let template = "%x = $; %y = call T @llvm.smax(T %b, T %c); %z = lshr T %c, #1
        %w = xor T %x, %y; %v = or T %x, %z; %low = icmp slt T %w, %v; %high = icmp ugt T %x, %w
        %s = select [i1] %low, T %x, T %y; %t = select [i1] %high, T %v, T %z
        %u = call T @llvm.umin(T %s, T %t); %r = ashr T %u, #2; ret T %r";
    let sources = ["ashr T %a, #1", "lshr T %a, #1", "and T %a, #99", "and T %a, #-99"];
    check(&["i8"], &sources.map(|source| template.replace('$', source)));
}

#[test]
fn integer_comparisons() {
    let compared = "%p = icmp $ T %a, %b; %r = zext [i1] %p to [i8]; ret [i8] %r";
    check(INTEGERS, &each("eq ult sle", compared));
    check(INTEGERS, &each("scmp ucmp", "%r = call [i8] @llvm.$(T %a, T %b); ret [i8] %r"));
    check(INTEGERS, &each("smin umax", "%r = call T @llvm.$(T %a, T %b); ret T %r"));
}

#[test]
fn saturation_and_overflow() {
    let saturated = "%r = call T @llvm.$.sat(T %a, T %b); ret T %r";
    check(&INTEGERS[1..], &each("sadd uadd ssub usub sshl ushl", saturated));
    let checked = "%pair = call { T, [i1] } @llvm.$.with.overflow(T %a, T %b)
        %value = extractvalue { T, [i1] } %pair, 0; store T %value, ptr %slot, align 16
        %flag = extractvalue { T, [i1] } %pair, 1; %r = zext [i1] %flag to [i8]; ret [i8] %r";
    check(&INTEGERS[1..], &each("sadd uadd ssub usub smul umul", checked));
}

#[test]
fn bits() {
    check(INTEGERS, &each("ctpop bitreverse", "%r = call T @llvm.$(T %a); ret T %r"));
    check(INTEGERS, &each("ctlz cttz abs", "%r = call T @llvm.$(T %a, i1 false); ret T %r"));
    check(INTEGERS, &each("fshl fshr", "%r = call T @llvm.$(T %a, T %b, T %c); ret T %r"));
    let swapped = ["%r = call T @llvm.bswap(T %a); ret T %r"];
    check(&["i16", "i32", "i48", "i64", "i128", "<2 x i16>"], &swapped);
}

/// The interpreter stops at 128 bits, so these results are given.
#[test]
fn wider_integers() {
    let cases = [
        ("add i200 %a, %b", "9d3c5e7f1a2b4c6d9091edeff1f3f5f7e083b6ea1d5083b6d9"),
        ("sub i200 %b, %a", "62c3a180e5d4b3927353d9b9997959391fa0b1c2d3e4f60709"),
        ("mul i200 %a, %b", "c4137be520a65f194747f54b031d9a7ac7c7221459adcc7168"),
        ("udiv i200 %a, %b", "50af1194acf94f221a"),
        ("srem i200 %a, %b", "fffffffffffffffffef0149e919447c9ed848e4245c9da103d"),
        ("shl i200 %a, %n", "4f850d961ea72fb038c149d25ae36bf4000000000000000000"),
        ("ashr i200 %a, %n", "ffffffffffffffffff3a78bcfe345698db1d3e1436587a9cbe"),
        ("call i200 @llvm.ctlz(i200 %b, i1 false)", "47"),
        (
            "call i200 @llvm.fshl(i200 %a, i200 %b, i200 %n)",
            "4f850d961ea72fb038c149d25ae36bf4000000000000000000",
        ),
    ];
    for (operation, expected) in cases {
        let module = format!(
            "@operands = addrspace(1) global [3 x i200] [i200 u0x9d3c5e7f1a2b4c6d8e9f0a1b2c3d4e5f60718293a4b5c6d7e8,
               i200 u0x1f2e3d4c5b6a79880123456789abcdef1, i200 71]
             define ptx_kernel void @k(ptr %result, ptr %unused) {{
               %all = load volatile [3 x i200], ptr addrspace(1) @operands
               %a = extractvalue [3 x i200] %all, 0
               %b = extractvalue [3 x i200] %all, 1
               %n = extractvalue [3 x i200] %all, 2
               %r = {operation}
               store i200 %r, ptr %result, align 1
               ret void
             }}"
        );
        let ptx = warpline::compile("k.ll", module, &Default::default()).output.unwrap();
        let launches = r#"{"launches": [{"kernel": "k",
            "args": [{"buffer": "i8", "count": 25}, {"buffer": "i8", "count": 1}]}]}"#;
        let [bytes, _] = run("k.ptx", &ptx, launches).unwrap();
        assert_eq!(harness::show(&bytes), format!("0x{expected}"), "{operation}");
    }
}

#[test]
fn combinations_that_are_one_instruction() {
    let high_half = "%x = $ T %a to i128; %y = $ T %b to i128; %p = mul i128 %x, %y
        %h = lshr i128 %p, 64; %r = trunc i128 %h to T; ret T %r";
    check(&["i64"], &each("zext sext", high_half));
    let widening = "%x = $ T %a to i64; %y = $ T %b to i64; %z = $ T %c to i64
        %p = mul i64 %x, %y; %r = add i64 %p, %z; ret i64 %r";
    check(&["i16", "i32"], &each("zext sext", widening));
}

#[test]
fn widening_products_of_vectors() {
    for (narrow, lane, half) in [("<2 x i32>", "i64", 32), ("<4 x i16>", "i32", 16)] {
        let wide = format!("[{lane}]");
        for factor in each("-3 40000 3528531795", &format!("#{lane}:$"))
            .iter()
            .map(String::as_str)
            .chain(["%y"])
        {
            let whole = format!(
                "%x = $ T %a to {wide}; %y = $ T %b to {wide}; %p = mul {wide} %x, {factor}"
            );
            let high =
                format!("%h = lshr {wide} %p, #{lane}:{half}; %r = trunc {wide} %h to T; ret T %r");
            check(&[narrow], &each("zext sext", &format!("{whole}; ret {wide} %p")));
            check(&[narrow], &each("zext sext", &format!("{whole}; {high}")));
        }
    }
    check(&["i32"], &each("lshr ashr", "%s = $ T %a, 27; %r = and T %s, 31; ret T %r"));
}

#[test]
fn float_arithmetic() {
    check(FLOATS, &each("fadd fsub fmul fdiv", "%r = $ T %a, %b; ret T %r"));
    check(&FLOATS[..3], &["%r = frem T %a, %b; ret T %r"]);
    check(
        FLOATS,
        &["%r = fneg T %a; ret T %r", "%r = call T @llvm.fma(T %a, T %b, T %c); ret T %r"],
    );
    let unary = "%r = call T @llvm.$(T %a); ret T %r";
    check(FLOATS, &each("fabs sqrt floor ceil trunc rint round roundeven", unary));
    check(FLOATS, &each("minimum maximum minimumnum", "%r = call T @llvm.$(T %a, T %b); ret T %r"));
    // Either zero may be the lesser, and a NaN may have either sign.
    check(
        FLOATS,
        &[
            "%m = call T @llvm.maxnum(T %a, T %b); %r = fadd T %m, #0.0; ret T %r",
            "%r = call T @llvm.copysign(T %a, T %b); ret T %r",
        ],
    );
}

#[test]
fn a_change_of_sign_keeps_the_other_bits_of_a_nan() {
    let nans = [0xffc1_fe45, 0xfff4_ffd1];
    let cases = [
        ("half", [0x8000, 0]),
        ("bfloat", [0x8000, 0]),
        ("float", [1 << 31, 0]),
        ("double", [0, 1 << 31]),
        ("<4 x half>", [0x8000_8000; 2]),
        ("<2 x bfloat>", [0x8000_8000, 0]),
    ];
    for (ty, signs) in cases {
        let module = |change: &str| {
            format!(
                "define ptx_kernel void @k(ptr %words, ptr %unused) {{
                   %x = load {ty}, ptr %words
                   %changed = {change}
                   %same = fcmp uno {ty} %changed, %x
                   %r = select {test} %same, {ty} %changed, {ty} zeroinitializer
                   store {ty} %r, ptr %words
                   ret void
                 }}",
                test = ty.split_once(" x ").map_or("i1".into(), |(n, _)| format!("{n} x i1>")),
            )
        };
        let nans = if ty.contains("bfloat") { [0xffc1_ff85, 0] } else { nans };
        let cleared = [0, 1].map(|word| nans[word] & !signs[word]);
        check_words(&module(&format!("fneg {ty} %x")), &nans, &cleared);
        check_words(&module(&format!("fneg {ty} %x")), &cleared, &nans);
        check_words(&module(&format!("call {ty} @llvm.fabs({ty} %x)")), &nans, &cleared);
    }
}

#[test]
fn a_change_of_sign_that_feeds_arithmetic_is_left_for_ptxas_to_fold() {
    let module = "define float @f(float %x, float %y, i1 %c) {
        %size = call float @llvm.fabs(float %x)
        %minus = fneg float %size
        %either = select i1 %c, float %minus, float %y
        %r = fmul float %either, %y
        ret float %r
    }";
    let ptx = compile(module, "sm_90", OptLevel::O3).unwrap();
    assert!(ptx.contains("abs.f32") && ptx.contains("neg.f32"), "{ptx}");
}

#[test]
fn float_tests() {
    let compared = "%p = fcmp $ T %a, %b; %r = zext [i1] %p to [i8]; ret [i8] %r";
    check(FLOATS, &each("oeq one olt uge uno", compared));
    let classified =
        "%p = call [i1] @llvm.is.fpclass(T %a, i32 $); %r = zext [i1] %p to [i8]; ret [i8] %r";
    check(FLOATS, &each("3 96 144 264 519 682", classified));
}

#[test]
fn conversions() {
    for int in ["i8", "i32", "i64", "i128"] {
        let convert = format!("%r = $ T %a to {int}; ret {int} %r");
        check(&FLOATS[..4], &each("fptosi fptoui", &convert));
        let saturate = format!("%r = call {int} @llvm.$.sat(T %a); ret {int} %r");
        check(&FLOATS[..4], &each("fptosi fptoui", &saturate));
    }
    for float in &FLOATS[..4] {
        let convert = format!("%r = $ T %a to {float}; ret {float} %r");
        check(&["i1", "i8", "i32", "i40", "i64", "i128"], &each("sitofp uitofp", &convert));
    }
    let narrowed = each("half bfloat", "%r = fptrunc T %a to [$]; ret [$] %r");
    check(&["float", "double", "<2 x float>"], &narrowed);
    let widened = each("float double", "%r = fpext T %a to [$]; ret [$] %r");
    check(&["half", "bfloat", "<2 x half>"], &widened);
    check(&INTEGERS[..7], &each("zext sext", "%r = $ T %a to i100; ret i100 %r"));
}

#[test]
fn vectors() {
    let types = ["<4 x i8>", "<4 x i16>", "<4 x i32>", "<4 x i5>"];
    check(
        &types,
        &[
            "%r = shufflevector T %a, T %b, <4 x i32> <i32 7, i32 0, i32 5, i32 2>; ret T %r",
            "%n = extractelement T %b, i32 0; %i = and L %n, 3; %r = extractelement T %a, L %i; ret L %r",
            "%n = extractelement T %b, i32 0; %i = and L %n, 3
         %r = insertelement T %a, L %n, L %i; ret T %r",
            "%p = icmp slt T %a, %b; %bits = bitcast [i1] %p to i4; %r = zext i4 %bits to i8; ret i8 %r",
        ],
    );
    let reduced = "%r = call L @llvm.vector.reduce.$(T %a); ret L %r";
    check(&types, &each("add mul xor smin umax", reduced));
    let in_order = "%s = extractelement T %b, i32 0
        %r = call L @llvm.vector.reduce.$(L %s, T %a); ret L %r";
    check(&["<4 x float>", "<3 x half>"], &each("fadd fmul", in_order));
}

#[test]
fn unaligned_memory() {
    let through_memory = "%p = getelementptr i8, ptr %slot, i32 $; store T %a, ptr %p, align $
        %q = getelementptr i8, ptr %p, i32 $; %r = load T, ptr %q, align $; ret T %r";
    check(&["i16", "i24", "i64", "<3 x i16>", "<8 x i1>"], &each("1 2 4", through_memory));
}

#[test]
fn bulk_memory() {
    let moved = "%n = and T %a, 7; %skip = and T %b, 7; %to = getelementptr i8, ptr %slot, T %skip
        %from = getelementptr i8, ptr %slot, i32 4
        call void @llvm.memmove(ptr %to, ptr %from, T $, i1 false); ret T %n";
    check(&["i32"], &each("%n 9", moved));
    let filled = "%n = and T %a, 15; %byte = trunc T %b to i8
        call void @llvm.memset(ptr align 8 %slot, i8 %byte, T $, i1 false); ret T %n";
    check(&["i64"], &each("%n 15", filled));
}

#[test]
fn switches() {
    check(
        &["i8", "i13", "i32", "i128"],
        &["switch T %a, label %other [ T 0, label %low T 1, label %low T -1, label %high
           T 7, label %high T 12, label %low T 31, label %high T -128, label %low ]
         low: br label %other; high: br label %other
         other: %r = phi i8 [ 1, %0 ], [ 2, %low ], [ 3, %high ]; ret i8 %r"],
    );
}

#[test]
fn masked_accesses() {
    let masked = |access| format!("%mask = icmp slt T %a, %b; {access}; ret T %r");
    let loads = each("load expandload", "%r = call T @llvm.masked.$(ptr %slot, [i1] %mask, T %c)");
    let stores = each(
        "store compressstore",
        "call void @llvm.masked.$(T %c, ptr %slot, [i1] %mask); %r = load T, ptr %slot, align 1",
    );
    check(&["<4 x i8>", "<3 x i32>"], &loads.iter().chain(&stores).map(masked).collect::<Vec<_>>());
}
