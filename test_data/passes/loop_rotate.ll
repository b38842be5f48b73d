; run: opt -passes=loop-rotate -S

define i32 @top_tested(ptr %p, i32 %n) {
  ; check: icmp slt i32 $start, %n
  ; check: store volatile
  ; check: %stays = icmp slt
  ; check: phi i32
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %stays = icmp slt i32 %i, %n
  br i1 %stays, label %body, label %exit
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %head
exit:
  ret i32 %i
}

define i32 @hints_follow(ptr %p, i32 %n) {
  ; check: store volatile
  ; not: !llvm.loop
  ; check: %stays = icmp slt
  ; next: !llvm.loop
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %stays = icmp slt i32 %i, %n
  br i1 %stays, label %body, label %exit
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %head, !llvm.loop !3
exit:
  ret i32 %i
}

define i32 @barrier_in_test(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @llvm.nvvm.barrier0()
  %stays = icmp slt i32 %i, %n
  br i1 %stays, label %body, label %exit
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %head
exit:
  ret i32 %i
}

define i32 @long_test(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %rest = urem i32 %i, %n
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  store volatile i32 %rest, ptr %p
  %stays = icmp slt i32 %i, %n
  br i1 %stays, label %body, label %exit
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %head
exit:
  ret i32 %i
}

define void @bottom_tested(ptr %p, i32 %n) {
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

; The latch leaves too, but the count is tested at the top.
define i32 @break_at_the_end(ptr %p, i32 %n) {
  ; check: br i1 %found, label %exit, label $latch
  ; check: br i1 %stays, label $top, label %exit
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %stays = icmp slt i32 %i, %n
  br i1 %stays, label %body, label %exit
body:
  %next = add nsw i32 %i, 1
  %x = load volatile i32, ptr %p
  %found = icmp eq i32 %x, 0
  br i1 %found, label %exit, label %head
exit:
  ret i32 %i
}

define i32 @break_at_the_top(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %x = load volatile i32, ptr %p
  %found = icmp eq i32 %x, 0
  br i1 %found, label %exit, label %body
body:
  %next = add nsw i32 %i, 1
  %stays = icmp slt i32 %next, %n
  br i1 %stays, label %head, label %exit
exit:
  ret i32 %i
}

!3 = distinct !{!3, !{!"llvm.loop.unroll.disable"}}
