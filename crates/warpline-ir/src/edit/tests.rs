use expect_test::{Expect, expect};

use crate::text::read_module;
use crate::{
    BinOp, BlockId, DomTree, Editor, Function, Id, Inst, InstId, Motion, Op, Place, print, verify,
};

/// Edits the last function of `ir`, and compares its body.
fn check(ir: &str, edit: impl FnOnce(&mut Editor), expected: Expect) {
    let whole = read_module(ir.as_bytes()).unwrap();
    let (function, names) = whole.functions.last().unwrap();
    let mut editor = Editor::new(function);
    edit(&mut editor);
    let Some(edited) = editor.finish_clean() else { return expected.assert_eq("unchanged") };
    assert_eq!(verify(&edited, &DomTree::new(edited.cfg())), Ok(()));
    let text = print::module(&whole.module, [(&edited, names)]);
    let body = text.rsplit_once("{\n").unwrap().1.split_once("\n}").unwrap().0;
    expected.assert_eq(&format!("{}\n", body.replace("\n\n", "\n")));
}

fn function(ir: &str) -> Function {
    read_module(ir.as_bytes()).unwrap().functions.remove(0).0
}

fn inst(index: usize) -> InstId {
    InstId::new(index)
}

fn block(index: usize) -> BlockId {
    BlockId::new(index)
}

const SUMS: &str = "define i32 @f(i32 %x, i32 %y) {
  %a = add nsw nuw i32 %x, %y
  %b = add nsw i32 %x, %y
  %c = mul i32 %a, %b
  ret i32 %c
}";

const LOOP: &str = "define i32 @f(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %last = phi i32 [ %i, %loop ]
  %sum = add i32 %last, %next
  ret i32 %sum
}";

#[test]
fn users_follow_each_edit() {
    let function = function(SUMS);
    let mut editor = Editor::new(&function);
    let users = |editor: &Editor, id| {
        let mut users: Vec<_> = editor.users(inst(id)).map(Id::index).collect();
        users.sort_unstable();
        users
    };
    assert_eq!(users(&editor, 0), [2, 3]);
    editor.replace(inst(3), inst(2).into());
    assert_eq!((users(&editor, 0), users(&editor, 2)), (vec![2], vec![4, 4]));
    editor.set_op(inst(4), Op::Binary(BinOp::Mul, inst(2).into(), inst(1).into()));
    assert_eq!((users(&editor, 1), users(&editor, 2)), (vec![2, 4], vec![4]));
    editor.set_operand(inst(5), 0, inst(0).into());
    assert_eq!((users(&editor, 0), users(&editor, 4)), (vec![2, 5], vec![]));
}

#[test]
fn a_replaced_value_cannot_be_used_again() {
    let function = function(SUMS);
    let mut editor = Editor::new(&function);
    editor.replace(inst(3), inst(2).into());
    let copy = editor
        .insert(Place::End(block(0)), Inst { op: Op::Freeze(inst(3).into()), ..function[inst(3)] });
    assert_eq!(editor[copy].op, Op::Freeze(inst(2).into()));
}

#[test]
fn edits_that_undo_each_other_are_no_change() {
    let undo = |editor: &mut Editor| {
        editor.move_to(inst(4), Place::End(block(1)), Motion::Guarded);
        editor.move_to(inst(4), Place::After(inst(3)), Motion::Guarded);
        let middle = editor.split_edge(block(1), block(2));
        editor.remove_empty_block(middle);
        let unused = editor.add_int(editor[inst(0)].ty, 77);
        editor.add_phi(block(1), unused, editor[inst(0)].origin);
    };
    check(LOOP, undo, expect!["unchanged"]);
}

#[test]
fn a_merged_instruction_keeps_the_flags_that_both_had() {
    check(
        SUMS,
        |editor| editor.merge(inst(2), inst(3)),
        expect![[r#"
        0:
          %a = add nsw i32 %x, %y
          %c = mul i32 %a, %a
          ret i32 %c
    "#]],
    );
}

#[test]
fn a_merged_load_keeps_a_range_only_if_both_had_it() {
    let ir = "define i32 @f(ptr %p) {
      %a = load i32, ptr %p, !range !{i32 0, i32 4}, !invariant.load !{}
      %b = load i32, ptr %p
      ret i32 %b
    }";
    check(
        ir,
        |editor| editor.merge(inst(1), inst(2)),
        expect![[r#"
        0:
          %a = load i32, ptr %p, align 4, !invariant.load !{}
          ret i32 %a
    "#]],
    );
}

#[test]
fn a_speculated_call_keeps_only_what_makes_poison() {
    let ir = "declare i32 @g(i32) speculatable memory(none)
    define i32 @f(i32 %x, i1 %c) {
    entry:
      br i1 %c, label %then, label %else
    then:
      %y = call noundef range(i32 0, 9) i32 @g(i32 noundef range(i32 0, 5) %x)
      ret i32 %y
    else:
      ret i32 0
    }";
    let hoist =
        |editor: &mut Editor| editor.move_to(inst(3), Place::End(block(0)), Motion::Speculative);
    check(
        ir,
        hoist,
        expect![[r#"
        entry:
          %y = call range(i32 0, 9) i32 @g(i32 range(i32 0, 5) %x)
          br i1 %c, label %then, label %else
        then:
          ret i32 %y
        else:
          ret i32 0
    "#]],
    );
}

#[test]
fn a_disjoint_or_that_serves_elsewhere_becomes_a_sum() {
    let ir = "define i32 @f(i32 %x) { %y = or disjoint i32 %x, 1\n ret i32 %y }";
    check(
        ir,
        |editor| editor.drop_poison_annotations(inst(1)),
        expect![[r#"
        0:
          %y = add i32 %x, 1
          ret i32 %y
    "#]],
    );
}

#[test]
fn a_phi_loses_the_operand_of_a_lost_edge() {
    let leave_at_once = |editor: &mut Editor| {
        editor.terminate(block(1), Inst { op: Op::JUMP, ..editor[inst(7)] }, &[block(2)]);
    };
    check(
        LOOP,
        leave_at_once,
        expect![[r#"
        entry:
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ]
          store i32 %i, ptr %p, align 4
          %next = add i32 %i, 1
          br label %exit
        exit:
          %last = phi i32 [ %i, %loop ]
          %sum = add i32 %last, %next
          ret i32 %sum
    "#]],
    );
}

#[test]
fn cloning_and_repair_peel_an_iteration() {
    let peel = |editor: &mut Editor| {
        let [entry, body] = [block(0), block(1)];
        let clones = editor.clone_blocks(&[body]);
        let first = clones.block(body);
        editor.enter_clone(entry, body, &clones);
        let phi = inst(3);
        let carried = clones.value(editor.incoming(phi, body));
        editor.redirect(first, first, body);
        editor.set_incoming(phi, first, carried);
        for (original, copy) in clones.insts() {
            editor.repair_ssa(original, &[copy]);
        }
    };
    check(
        LOOP,
        peel,
        expect![[r#"
        entry:
          br label %loop
        loop:
          %i.1 = phi i32 [ 0, %entry ]
          store i32 %i.1, ptr %p, align 4
          %next.2 = add i32 %i.1, 1
          %more.1 = icmp slt i32 %next.2, %n
          br i1 %more.1, label %loop.1, label %exit
        loop.1:
          %i = phi i32 [ %next.2, %loop ], [ %next.1, %loop.1 ]
          store i32 %i, ptr %p, align 4
          %next.1 = add i32 %i, 1
          %more = icmp slt i32 %next.1, %n
          br i1 %more, label %loop.1, label %exit
        exit:
          %last = phi i32 [ %i.1, %loop ], [ %i, %loop.1 ]
          %next = phi i32 [ %next.2, %loop ], [ %next.1, %loop.1 ]
          %sum = add i32 %last, %next
          ret i32 %sum
    "#]],
    );
}

#[test]
fn a_clone_has_alias_scopes_of_its_own() {
    let ir = LOOP.replace("ptr %p\n", "ptr %p, !alias.scope !0\n")
        + "!0 = !{!1}\n!1 = !{!1, !2}\n!2 = !{!2}";
    let function = function(&ir);
    let mut editor = Editor::new(&function);
    let copy = editor.clone_blocks(&[block(1)]).value(inst(4).into());
    let [old, new] = [inst(4).into(), copy]
        .map(|store| editor.facts(editor.op_of(store).unwrap().facts()).scopes[0]);
    assert!(old.domain != new.domain && old.scope != new.scope);
}

#[test]
fn functions_that_differ_in_dead_code_have_one_canonical_form() {
    let cleaned = |ir: &str| {
        let function = function(ir);
        let mut editor = Editor::new(&function);
        editor.remove_dead_code();
        editor.finish().unwrap_or(function.clone())
    };
    let plain = cleaned(LOOP);
    let padded = cleaned(
        &LOOP.replace("entry:\n", "entry:\n  %dead = insertvalue {i32, i8} poison, i8 5, 1\n"),
    );
    assert_ne!(plain, padded);
    let (canonical, origins) = padded.canonical();
    assert_eq!(canonical, plain.canonical().0);
    assert!(
        origins
            .restore(&canonical)
            .insts()
            .map(|it| it.1.origin)
            .eq(padded.insts().map(|it| it.1.origin))
    );
}

const TWO_LOADS: &str = r#"
    declare void @g(ptr)
    define ptr @f(ptr %p) {
      %a = load ptr, ptr %p, !tbaa !2, !nonnull !{}, !noundef !{}, !dereferenceable !{i64 4}
      %b = load ptr, ptr %p
      call void @g(ptr nonnull writeonly captures(none) dereferenceable(4) %a)
      ret ptr %b
    }
    !0 = !{!"root"}
    !1 = !{!"pointer", !0, i64 0}
    !2 = !{!1, !1, i64 0}"#;

#[test]
fn speculation_keeps_only_the_promises_that_make_poison() {
    let speculate = |editor: &mut Editor| {
        editor.move_to(inst(1), Place::Before(inst(2)), Motion::Speculative);
        editor.move_to(inst(3), Place::Before(inst(4)), Motion::Speculative);
    };
    check(
        TWO_LOADS,
        speculate,
        expect![[r#"
        0:
          %a = load ptr, ptr %p, align 8, !nonnull !{}
          %b = load ptr, ptr %p, align 8
          call void @g(ptr nonnull %a)
          ret ptr %b
    "#]],
    );
}

#[test]
fn a_merge_keeps_the_promises_that_make_undefined_behaviour() {
    check(
        TWO_LOADS,
        |editor| editor.merge(inst(1), inst(2)),
        expect![[r#"
        0:
          %a = load ptr, ptr %p, align 8, !tbaa !2, !noundef !{}, !dereferenceable !{i64 4}
          call void @g(ptr nonnull writeonly captures(none) dereferenceable(4) %a)
          ret ptr %a
    "#]],
    );
}
