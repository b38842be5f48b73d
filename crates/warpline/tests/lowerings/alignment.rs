//! An array is aligned for the widest access to it. The simulator aligns nothing better than it is
//! asked to, and faults on an access that is not aligned.

use warpline::OptLevel;

use crate::harness::{check_words, compile};

/// Each defines `%array`, which is declared with an alignment of 4.
const ARRAYS: [&str; 5] = [
    "%array = alloca [5 x i32], align 4",
    "%array = addrspacecast ptr addrspace(1) @global to ptr",
    "%array = addrspacecast ptr addrspace(3) @shared to ptr",
    "%array = load ptr, ptr addrspace(1) @pointer",
    "%array = getelementptr i8, ptr %copy, i32 0",
];

/// Each stores 10 to 13 there at once.
const FILLS: [&str; 5] = [
    "store <4 x i32> <i32 10, i32 11, i32 12, i32 13>, ptr %array, align 16",
    "call void @fill(ptr %array)",
    "call void @llvm.memcpy(ptr align 16 %array, ptr addrspace(1) align 16 @numbers, i32 16, i1 false)",
    "%is_low = icmp ult i32 %index, 4
     %either = select i1 %is_low, ptr %array, ptr %words
     store <4 x i32> <i32 10, i32 11, i32 12, i32 13>, ptr %either, align 16",
    "%holder = alloca ptr
     store volatile ptr %array, ptr %holder
     %held = load volatile ptr, ptr %holder
     store <4 x i32> <i32 10, i32 11, i32 12, i32 13>, ptr %held, align 16",
];

#[test]
fn for_an_access_that_claims_more_than_the_declaration() {
    for (array, fill) in ARRAYS.iter().flat_map(|array| FILLS.map(|fill| (array, fill))) {
        let module = format!(
            "@global = addrspace(1) global [5 x i32] zeroinitializer, align 4
             @shared = addrspace(3) global [5 x i32] undef, align 4
             @pointed = addrspace(1) global [5 x i32] zeroinitializer, align 4
             @pointer = addrspace(1) global ptr addrspacecast (ptr addrspace(1) @pointed to ptr)
             @numbers = addrspace(1) global [5 x i32] [i32 10, i32 11, i32 12, i32 13, i32 0], align 4
             define void @fill(ptr %p) noinline {{
               store <4 x i32> <i32 10, i32 11, i32 12, i32 13>, ptr %p, align 16
               ret void
             }}
             define void @pick(ptr %words, ptr byval([5 x i32]) align 4 %copy) noinline {{
               {array}
               %index = load i32, ptr %words
               {fill}
               %at = getelementptr i32, ptr %array, i32 %index
               %item = load i32, ptr %at
               store i32 %item, ptr %words
               ret void
             }}
             define ptx_kernel void @k(ptr %words, ptr %unused) {{
               call void @pick(ptr %words, ptr byval([5 x i32]) align 4 %words)
               ret void
             }}"
        );
        check_words(&module, &[2, 0, 0, 0, 0], &[12, 0, 0, 0, 0]);
    }
}

#[test]
fn only_what_is_ours_to_place_and_needs_it() {
    let module = "@dynamic = external addrspace(3) global [0 x i32], align 4
        @elsewhere = external addrspace(1) global [8 x i32], align 4
        @narrow = addrspace(3) global [8 x i32] undef, align 4
        define ptx_kernel void @k(ptr byval([4 x i32]) align 4 %given) {
          %all = load <4 x i32>, ptr %given, align 16
          store <4 x i32> %all, ptr addrspace(3) @dynamic, align 16
          store <4 x i32> %all, ptr addrspace(1) @elsewhere, align 16
          store <4 x i32> %all, ptr addrspace(3) @narrow, align 4
          ret void
        }";
    let ptx = compile(module, "sm_90", OptLevel::O3).unwrap();
    for declaration in ["16 .b8 dynamic[]", "4 .b8 elsewhere[", "4 .b8 narrow[", "4 .b8 k_param_0["]
    {
        assert!(ptx.contains(&format!(".align {declaration}")), "{ptx}");
    }
    assert!(!ptx.contains("ld.param.v"), "{ptx}");
}
