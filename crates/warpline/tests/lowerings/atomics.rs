//! Atomic accesses, on every kind of memory.

use warpline::OptLevel;

use crate::each;
use crate::harness::{check, check_words, compile};

/// Each value has neighbours within its word, which must stay as they are.
const UPDATED: &str = "%p = getelementptr T, ptr %slot, i32 1; store T %a, ptr %p
    %old = atomicrmw $ ptr %p, T %b monotonic; %r = load T, ptr %p
    store T %a, ptr %p; store T %old, ptr %slot; ret T %r";

#[test]
fn updates() {
    let operations = "xchg add sub nand max umin uinc_wrap udec_wrap usub_cond usub_sat";
    check(&["i8", "i16", "i32", "i64"], &each(operations, UPDATED));
    check(&["half", "bfloat", "float", "double"], &each("fadd fsub fmaximum", UPDATED));
}

#[test]
fn compare_and_swap() {
    check(
        &["i8", "i16", "i32", "i64"],
        &["%p = getelementptr T, ptr %slot, i32 1; store T %a, ptr %p
         %pair = cmpxchg ptr %p, T %b, T %c seq_cst monotonic
         %won = extractvalue { T, i1 } %pair, 1; %r = zext i1 %won to i8; ret i8 %r"],
    );
}

#[test]
fn no_carry_crosses_lanes() {
    let types = ["<2 x i8>", "<4 x i8>", "<2 x i16>", "<2 x i32>"];
    check(&types, &each("add sub nand xor min uinc_wrap", UPDATED));
}

#[test]
fn elementwise_accesses_need_only_their_lanes_aligned() {
    let updated = |align| {
        format!(
            "store atomic elementwise T %a, ptr %slot release, align {align}
             %old = atomicrmw elementwise $ ptr %slot, T %b monotonic, align {align}
             %r = load atomic elementwise T, ptr %slot acquire, align {align}
             store T %old, ptr %slot; ret T %r"
        )
    };
    check(&["<4 x i8>", "<16 x i8>"], &each("add xchg", &updated(1)));
    check(&["<8 x i16>", "<4 x i32>"], &each("add umax or", &updated(4)));
    check(&["<2 x i64>"], &each("sub", &updated(16)));
    check(&["<4 x half>", "<4 x float>"], &each("fadd", &updated(4)));
}

#[test]
fn addition_keeps_subnormal_numbers() {
    let module = "define ptx_kernel void @k(ptr %cell, ptr %unused) {
        %at = getelementptr float, ptr %cell, i32 1
        %x = load float, ptr %at
        %old = atomicrmw fadd ptr %cell, float %x monotonic
        store float %old, ptr %at
        ret void
    }";
    // Zero, subnormal numbers, the least normal one, both sides of 2^-102 and of 2^-101, and 1.
    let magnitudes =
        [0, 3, 0x7f_ffff, 0x80_0000, 0xc7f_ffff, 0xc80_0000, 0xcff_ffff, 0xd00_0000, 0x3f80_0000];
    let numbers = || magnitudes.into_iter().flat_map(|bits: u32| [bits, bits | 1 << 31]);
    for (old, addend) in numbers().flat_map(|old| numbers().map(move |addend| (old, addend))) {
        let sum = f32::from_bits(old) + f32::from_bits(addend);
        check_words(module, &[old, addend], &[sum.to_bits(), old]);
    }
}

#[test]
fn addition_is_one_instruction_where_flushing_cannot_matter() {
    let has_loop = |pointer: &str, addend: &str, attributes: &str, metadata: &str| {
        let module = format!(
            "define ptx_kernel void @k({pointer} %p, float %x) {attributes} {{
               atomicrmw fadd {pointer} %p, float {addend} monotonic{metadata}
               ret void
             }}"
        );
        compile(&module, "sm_90", OptLevel::O3).unwrap().contains(".cas.")
    };
    assert!(has_loop("ptr", "%x", "", ""));
    assert!(has_loop("ptr", "0.0", "", ""));
    assert!(!has_loop("ptr", "1.0", "", ""));
    assert!(!has_loop("ptr addrspace(3)", "%x", "", ""));
    assert!(!has_loop("ptr", "%x", r#""denormal-fp-math-f32"="preserve-sign""#, ""));
    assert!(!has_loop("ptr", "%x", "", ", !atomic.ignore.denormal.mode !{}"));
}

/// Each turns the 5 at `%p` into 11, and has the 5 in `%old`.
const FIVE_TO_ELEVEN: [&str; 6] = [
    "%old = atomicrmw add ptr %p, i32 6 seq_cst",
    "%byte = atomicrmw xor ptr %p, i8 14 monotonic\n %old = zext i8 %byte to i32",
    "%pair = cmpxchg ptr %p, i32 5, i32 11 acquire acquire\n %old = extractvalue { i32, i1 } %pair, 0",
    "%old = load atomic i32, ptr %p acquire, align 4\n store atomic i32 11, ptr %p release, align 4",
    "%old = call i32 @llvm.nvvm.atomic.add.gen.i.cta.i32.p0(ptr %p, i32 6)",
    "%old = call i32 @llvm.nvvm.atomic.cas.gen.i.sys.i32.p0(ptr %p, i32 5, i32 11)",
];

#[test]
fn on_the_stack_or_wherever_a_pointer_leads() {
    // The words are a choice between the stack and global memory, and the results.
    let pointers = [
        "getelementptr i32, ptr %slots, i32 %choice",
        "select i1 %is_local, ptr %slots, ptr %words",
        "call ptr @same(ptr %slots)",
    ];
    for (pointer, access) in pointers.iter().flat_map(|it| FIVE_TO_ELEVEN.map(|each| (it, each))) {
        for update in [access, "%old = call i32 @update(ptr %p)"] {
            let module = format!(
                "define ptr @same(ptr %p) noinline {{ ret ptr %p }}
                 define i32 @update(ptr %p) noinline {{ {access}\n ret i32 %old }}
                 define ptx_kernel void @k(ptr %words, ptr %unused) {{
                   %slots = alloca [2 x i32]
                   %choice = load i32, ptr %words
                   %is_local = icmp ne i32 %choice, 0
                   %p = {pointer}
                   store i32 5, ptr %p
                   {update}
                   %new = load i32, ptr %p
                   %second = getelementptr i32, ptr %words, i32 1
                   store i32 %old, ptr %words
                   store i32 %new, ptr %second
                   ret void
                 }}"
            );
            check_words(&module, &[0, 0], &[5, 11]);
            check_words(&module, &[1, 0], &[5, 11]);
        }
    }
}

#[test]
fn a_kernel_with_no_stack_does_not_ask_where_a_pointer_leads() {
    let module = "define ptx_kernel void @k(ptr %table) {
        %p = load ptr, ptr %table
        atomicrmw add ptr %p, i32 1 monotonic
        ret void
    }";
    assert!(!compile(module, "sm_90", OptLevel::O0).unwrap().contains("isspacep"));
}
