//! Operands that inline assembly both reads and writes.

use warpline::OptLevel;

use crate::harness::{check_words, compile};

const ADD: &str = r#"call i32 asm sideeffect "add.u32 $0, $0, $1;", "=r,r,0""#;

fn kernel(body: &str) -> String {
    format!(
        "define ptx_kernel void @k(ptr %words, ptr %unused) {{
         entry:
           %second = getelementptr i32, ptr %words, i32 1
           %x = load i32, ptr %words
           %y = load i32, ptr %second
           {body}
           store i32 %a, ptr %words
           store i32 %b, ptr %second
           ret void
         }}"
    )
}

#[test]
fn a_value_that_is_still_needed_is_copied_first() {
    let check = |body: &str, after| check_words(&kernel(body), &[3, 10], after);
    check(&format!("%a = {ADD}(i32 %y, i32 %x)\n %b = {ADD}(i32 1, i32 %x)"), &[13, 4]);
    check(
        r#"%a = call i32 asm "add.u32 $0, $0, 1; add.u32 $0, $0, $1;", "=r,r,0"(i32 %x, i32 %x)
           %b = call i32 asm "", "=r,0"(i32 %y)"#,
        &[7, 10],
    );
    check(
        r#"%both = call { i32, i32 } asm "add.u32 $0, $0, 1; add.u32 $1, $1, 2;", "=r,=r,0,1"(i32 %x, i32 %x)
           %a = extractvalue { i32, i32 } %both, 0
           %b = extractvalue { i32, i32 } %both, 1"#,
        &[4, 5],
    );
    // Each trip starts from `%x` again, and `%a` is the sum before the last.
    let each_trip = format!(
        "br label %loop
         loop:
           %a = phi i32 [ 0, %entry ], [ %b, %loop ]
           %step = {ADD}(i32 1, i32 %x)
           %b = {ADD}(i32 %step, i32 %a)
           %again = icmp ult i32 %b, %y
           br i1 %again, label %loop, label %done
         done:"
    );
    check(&each_trip, &[8, 12]);
}

/// `wgmma` writes its accumulators until it is waited for, so a `mov` would make ptxas wait.
#[test]
fn an_accumulator_keeps_its_register_around_a_loop() {
    let module = kernel(&format!(
        r#"br label %loop
         loop:
           %sum = phi i32 [ %x, %entry ], [ %fenced, %loop ]
           %once = {ADD}(i32 %y, i32 %sum)
           %twice = {ADD}(i32 %y, i32 %once)
           %fenced = call i32 asm sideeffect "", "=r,0"(i32 %twice)
           %again = icmp ult i32 %fenced, 50
           br i1 %again, label %loop, label %done
         done:
           %a = {ADD}(i32 %y, i32 %fenced)
           %b = add i32 %y, 1"#
    ));
    check_words(&module, &[3, 10], &[73, 11]);
    let ptx = compile(&module, "sm_90", OptLevel::O3).unwrap();
    assert!(!ptx.contains("mov."), "{ptx}");
}
