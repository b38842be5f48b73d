; run: opt -passes=loop-unroll-full -S

define void @forbidden(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 3
  br i1 %again, label %loop, label %exit, !llvm.loop !3
exit:
  ret void
}

; A factor below the count is for `loop-unroll`.
define void @fewer_asked(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 4
  br i1 %again, label %loop, label %exit, !llvm.loop !5
exit:
  ret void
}

define void @short(ptr %p, i32 %n) {
  ; not: phi
  ; check: store volatile i32 0
  ; next: store volatile i32 1
  ; next: store volatile i32 2
  ; not: store
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 3
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @unknown_count(ptr %p, i32 %n) {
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

; The count needs no closed form.
define void @halving(ptr %p, i32 %n) {
  ; check: store volatile i32 4
  ; next: store volatile i32 2
  ; next: store volatile i32 1
  ; not: store
entry:
  br label %loop
loop:
  %i = phi i32 [ 4, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = lshr i32 %i, 1
  %again = icmp ne i32 %next, 0
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The counter wraps on its way to the limit.
define void @wrapping(ptr %p, i32 %n) {
  ; check: store volatile i8 127
  ; next: store volatile i8 -128
  ; not: store
entry:
  br label %loop
loop:
  %i = phi i8 [ 127, %entry ], [ %next, %loop ]
  store volatile i8 %i, ptr %p
  %next = add i8 %i, 1
  %again = icmp ne i8 %next, -127
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @long(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 100
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @long_but_asked(ptr %p, i32 %n) {
  ; not: phi
  ; check: store volatile i32 99
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 100
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

define void @long_but_indexes_array(ptr %p, i32 %n) {
  ; not: phi
  ; check: store volatile i32 99
entry:
  %array = alloca [100 x i32]
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %array, i32 %i
  store i32 0, ptr %at
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 100
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Another index keeps the array in memory.
define void @array_stays_anyway(ptr %p, i32 %n) {
  ; unchanged
entry:
  %array = alloca [100 x i32]
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %array, i32 %i
  store i32 0, ptr %at
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 100
  br i1 %again, label %loop, label %exit
exit:
  %any = getelementptr i32, ptr %array, i32 %n
  store volatile i32 1, ptr %any
  ret void
}

define void @symbolic_start(ptr %p, i32 %n) {
  ; not: phi
  ; check: store volatile i32 %n
  ; check: store volatile
  ; not: store
entry:
  %end = add i32 %n, 2
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp ne i32 %next, %end
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; The thread id is not negative, so there are at most two trips. The first test stays.
define void @bounded(ptr %p, i32 %n) {
  ; not: phi
  ; check: store volatile
  ; check: br i1
  ; check: store volatile
  ; not: br i1
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ %tid, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 32
  %again = icmp slt i32 %next, 64
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; Each copy may leave, with its own value.
define i32 @early_exit(ptr %p, i32 %n) {
  ; check: store volatile i32 0
  ; check: store volatile i32 1
  ; check: phi i32
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %found = icmp eq i32 %i, %n
  br i1 %found, label %exit, label %latch
latch:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 2
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %i
}

; All threads run the same copies.
define void @barrier(ptr %p, i32 %n) {
  ; not: phi
  ; check: call void
  ; next: call void
  ; not: call
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier0()
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 2
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The tests are at the top, and the nest goes in one run.
define void @nest(ptr %p) {
  ; not: phi
  ; check: store volatile i32 0
  ; next: store volatile i32 1
  ; next: store volatile i32 10
  ; next: store volatile i32 11
  ; not: store
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %outer.latch ]
  %rows = icmp slt i32 %i, 20
  br i1 %rows, label %inner, label %exit
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %body ]
  %columns = icmp slt i32 %j, 2
  br i1 %columns, label %body, label %outer.latch
body:
  %sum = add i32 %i, %j
  store volatile i32 %sum, ptr %p
  %j.next = add i32 %j, 1
  br label %inner
outer.latch:
  %i.next = add i32 %i, 10
  br label %outer
exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.enable"}}
!3 = distinct !{!3, !{!"llvm.loop.unroll.disable"}}
!5 = distinct !{!5, !{!"llvm.loop.unroll.count", i32 2}}

; The first loop leaves straight into the second, which its value must pass.
define i32 @through_a_later_loop(i32 %n) {
  ; not: %j
  ; check: ret i32
entry:
  br label %first
first:
  %i = phi i32 [ 0, %entry ], [ %i.next, %first ]
  %sum = add i32 %i, %n
  %i.next = add i32 %i, 1
  %first.again = icmp slt i32 %i.next, 2
  br i1 %first.again, label %first, label %second
second:
  %j = phi i32 [ 0, %first ], [ %j.next, %second ]
  %j.next = add i32 %j, 1
  %second.again = icmp slt i32 %j.next, 2
  br i1 %second.again, label %second, label %exit
exit:
  ret i32 %sum
}
