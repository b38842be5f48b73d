; run: opt -passes=loop-deletion -S

define void @unused(ptr %p, i32 %n) {
  ; not: phi
  ; check: ret void
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @stores(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; An odd limit is never met.
define void @may_run_for_ever(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %again = icmp ne i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @must_progress(ptr %p, i32 %n) {
  ; not: phi
  ; check: ret void
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %again = icmp ne i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !4
exit:
  ret void
}

define void @may_wrap_past_limit(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp sle i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define i32 @closed_form(ptr %p, i32 %n) {
  ; not: phi
  ; check: ret i32 27
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %total = add i32 %sum, 3
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 9
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %total
}

define i32 @closed_form_at_run_time(ptr %p, i32 %n) {
  ; not: phi
  ; check: select
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 4
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %next
}

define i32 @no_closed_form(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 1, %entry ], [ %total, %loop ]
  %total = mul i32 %sum, 3
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %total
}

!4 = distinct !{!4, !{!"llvm.loop.mustprogress"}}

; The second loop's result is in terms of the first one's counter, so it waits.
define i32 @in_terms_of_a_deleted_loop(i32 %n) {
  ; not: %i = phi
  ; check: %j = phi
entry:
  br label %first
first:
  %i = phi i32 [ 0, %entry ], [ %i.next, %first ]
  %i.next = add nsw i32 %i, 1
  %first.again = icmp slt i32 %i.next, %n
  br i1 %first.again, label %first, label %second
second:
  %j = phi i32 [ 0, %first ], [ %j.next, %second ]
  %sum = add i32 %j, %i.next
  %j.next = add nsw i32 %j, 1
  %second.again = icmp slt i32 %j.next, %n
  br i1 %second.again, label %second, label %exit
exit:
  ret i32 %sum
}
