use crate::Folder;

#[test]
fn a_proof_up_to_a_bound_succeeds_only_if_one_was_asked_for() {
    let folder = Folder::new();
    let count_to = |test: &str| {
        format!(
            "define i32 @f(i32 noundef %n) {{
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp {test}
  br i1 %more, label %loop, label %done
done:
  ret i32 %i
}}"
        )
    };
    folder.write("before.ll", count_to("ult i32 %next, %n"));
    folder.write("after.ll", count_to("ugt i32 %n, %next"));
    let (code, printed) = folder.run("warpline verify before.ll after.ll --effort 0");
    assert_eq!(code, 3, "{printed}");
    assert!(printed.starts_with("@f: proved up to a loop bound of 2\nundecided"), "{printed}");
    let printed = folder.succeed("warpline verify before.ll after.ll --effort 0 --bound 2");
    assert_eq!(printed, "@f: proved up to a loop bound of 2\n");
}
