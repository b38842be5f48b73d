//! A line that repeats an earlier one is read from that one's pattern, and must give what the
//! grammar gives. A line that ends in a space is always left to the grammar.

use expect_test::{Expect, expect};
use warpline_ir::text;

const PRELUDE: &str = "%pair = type { i32, i32 }
%wide = type { i64, i64 }
@table = global [4 x i32] zeroinitializer
declare i32 @two(i32, i32)
!0 = !{i32 0, i32 8}
!1 = !{i32 0, i32 9}
define void @f(ptr %p, ptr %q, i32 %a, i32 %b, i64 %n, i1 %c) {
";

/// The functions that were read, or else the error with its line and the text that it marks.
fn read(body: &str, line_end: &str) -> Result<Vec<warpline_ir::Function>, String> {
    let padding = "-".repeat(4000);
    let source = format!("{PRELUDE}{body}\nret void\n;{padding}\n}}\n").replace('\n', line_end);
    match text::read_module(source.as_bytes()) {
        Ok(module) => Ok(module.functions.into_iter().map(|(function, _)| function).collect()),
        Err(error) => {
            let line = source[..error.span.start as usize].matches('\n').count();
            let line = 1 + line - PRELUDE.lines().count();
            Err(format!("line {line}, `{}`: {}", &source[error.span.range()], error.message))
        }
    }
}

#[track_caller]
fn read_every_way(body: &str) -> Result<(), String> {
    let spelt_out = read(body, " \n");
    assert_eq!(read(body, "\n"), spelt_out);
    assert_eq!(read(body, "\r\n"), spelt_out);
    spelt_out.map(drop)
}

#[track_caller]
fn check(body: &str) {
    assert_eq!(read_every_way(body), Ok(()));
}

#[track_caller]
fn check_error(body: &str, expected: Expect) {
    expected.assert_eq(&read_every_way(body).unwrap_err());
}

#[test]
fn operands_keep_their_places() {
    check(
        "%same = sub i32 %a, %a
        %x = sub i32 %a, %b
        %y = sub i32 %b, %x
        %z = sub i32 %y, %y
        %\"quoted name\" = sub i32 %z, %same
        %u = call i32 @two(i32 %\"quoted name\", i32 %a)
        %v = call i32 @two(i32 %a, i32 %u)
        call i32 @two(i32 %v, i32 %u)
        call i32 @two(i32 %u, i32 %v)
        store i32 %1, ptr %p
        store i32 %2, ptr %q",
    );
}

#[test]
fn the_name_of_a_type_and_the_text_of_a_string_are_no_operands() {
    check(
        "%w = getelementptr %pair, ptr %p, i64 %n, i32 1
        %x = getelementptr %wide, ptr %w, i64 %n, i32 1
        %y = getelementptr %wide, ptr %x, i64 %n, i32 1
        %r = call i32 asm \"mov.u32 $0, %a;\", \"=r,r\"(i32 %a)
        %s = call i32 asm \"mov.u32 $0, %b;\", \"=r,r\"(i32 %r)
        %t = call i32 asm \"mov.u32 $0, %b;\", \"=r,r\"(i32 %s)",
    );
}

#[test]
fn attachments_and_constant_expressions_are_repeated() {
    check(
        "%w = load i32, ptr %p, !range !0
        %x = load i32, ptr %q, !range !0
        %y = load i32, ptr %q, !range !1
        %i = add i64 %n, ptrtoint (ptr @table to i64)
        %j = add i64 %i, ptrtoint (ptr @table to i64)
        store i32 %x, ptr getelementptr (i32, ptr @table, i64 1)
        store i32 %y, ptr getelementptr (i32, ptr @table, i64 1)",
    );
}

#[test]
fn an_instruction_may_go_on_in_the_next_line() {
    check(
        "%x = load i32, ptr %p
        %y = load i32, ptr %q
            , align 1
        %s = add i32 %x,
            %y
        %t = add i32 %s,
            %a
        %u = call i32 @two(i32 %s, i32 %t)
        %v = call i32 @two(i32 %t, i32 %u)
            convergent",
    );
}

#[test]
fn phis_and_branches_may_name_what_comes_later() {
    check(
        "br i1 %c, label %left, label %right
        left:
        br i1 %c, label %join, label %right
        right:
        br i1 %c, label %join, label %join
        join:
        %x = phi i32 [ %a, %left ], [ %b, %right ], [ %b, %right ], [ %next, %join ]
        %y = phi i32 [ %x, %join ], [ %a, %left ], [ %b, %right ], [ %b, %right ]
        %next = add i32 %x, %y
        br i1 %c, label %join, label %again
        again:
        %i = phi i32 [ %a, %join ], [ %j, %again ]
        %j = phi i32 [ %i, %again ], [ %b, %join ]
        br i1 %c, label %end, label %again
        end:",
    );
}

#[test]
fn a_fault_in_a_repeated_line_is_found_at_its_place() {
    let first = "%x = add i32 %a, %b\n";
    check_error(
        &format!("{first}%y = add i32 %x, %n"),
        expect!["line 2, `%n`: `%n` has type `i64`, but is used as `i32`"],
    );
    check_error(
        &format!("{first}%y = add i32 %x, %nowhere"),
        expect!["line 2, `%nowhere`: `%nowhere` is not defined"],
    );
    check_error(
        &format!("{first}%x = add i32 %b, %a"),
        expect!["line 2, `%x`: `%x` is defined twice, or as both a value and a block"],
    );
    check_error(
        &format!("{first}%y = add i32 %x, %y"),
        expect!["line 2, `%y = add i32 %x, %y`: `%y` is not defined on every path to this use"],
    );
    check_error(
        "br label %next\nnext:\nbr label %a\nlast:",
        expect!["line 3, `%a`: `%a` is not a block"],
    );
}
