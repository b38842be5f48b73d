; run: opt -passes=indvars -S

define void @unsigned(ptr %p, i32 %n) {
  ; check: %next = add nuw i32 %i, 1
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @signed(ptr %p, i32 %n) {
  ; check: %next = add nuw nsw i32 %i, 1
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @inclusive(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %again = icmp ule i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @may_step_over(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 2
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @first_step_may_wrap(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 9
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @downwards(ptr %p, i32 %n) {
  ; check: %next = add nsw i32 %i, -1
entry:
  br label %loop
loop:
  %i = phi i32 [ 9, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, -1
  %again = icmp sgt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @narrow(ptr %p, i32 %n) {
  ; check: $j = phi i32
  ; check: add nsw i32 $j, 1
entry:
  %wide = sext i32 %n to i64
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  %again = icmp slt i64 %next, %wide
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @limit_too_wide(ptr %p, i32 %n) {
  ; unchanged
entry:
  %wide = zext i32 %n to i64
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store volatile i64 %i, ptr %p
  %next = add nuw nsw i64 %i, 1
  %again = icmp slt i64 %next, %wide
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
