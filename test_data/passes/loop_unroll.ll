; run: opt -passes=loop-unroll -S

define void @forbidden(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !3
exit:
  ret void
}

define void @only_fully(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !1
exit:
  ret void
}

define void @too_large(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !6
exit:
  ret void
}

; Eight copies with one test, and the original for the rest.
define void @run_time(ptr %p, i32 %n) {
  ; check: icmp sgt i32 $limit, 7
  ; check: store volatile i32 $first
  ; check: icmp ne
  ; check: store volatile i32 %i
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

define void @downwards(ptr %p, i32 %n) {
  ; check: icmp ugt i32 $distance, 14
  ; check: icmp ne
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, -2
  %again = icmp sge i32 %next, 0
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @pointer(ptr %p, ptr %end) {
  ; check: ptrtoint
  ; check: icmp ne ptr
entry:
  br label %loop
loop:
  %i = phi ptr [ %p, %entry ], [ %next, %loop ]
  store i32 0, ptr %i
  %next = getelementptr i32, ptr %i, i64 1
  %again = icmp ult ptr %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; A factor of the count needs no second loop.
define void @exact(ptr %p, i32 %n) {
  ; check: phi
  ; check: store volatile
  ; next: add
  ; next: store volatile
  ; not: phi
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 1000
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @variable_step(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, %n
  %again = icmp slt i32 %next, 1000
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Each copy keeps its test.
define void @variable_step_but_asked(ptr %p, i32 %n) {
  ; check: store volatile
  ; check: br i1
  ; check: store volatile
  ; check: br i1
  ; not: store
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, %n
  %again = icmp slt i32 %next, 1000
  br i1 %again, label %loop, label %exit, !llvm.loop !5
exit:
  ret void
}

define void @odd_factor(ptr %p, i32 %n) {
  ; check: udiv i32 $beyond, 3
  ; check: store volatile
  ; check: store volatile
  ; check: store volatile
  ; check: icmp ne
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !2
exit:
  ret void
}

define void @few_trips(ptr %p, i32 %n) {
  ; not: phi
  ; check: store volatile
  ; check: store volatile
  ; not: store
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ %tid, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 32
  %again = icmp slt i32 %next, 64
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The loop might leave before it ever tests the limit.
define void @limit_may_be_poison(ptr %p, i32 noundef %n, i1 %stop) {
  ; check: freeze i32 %limit
entry:
  %limit = add nsw i32 %n, 1
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %stop, label %exit, label %latch
latch:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %limit
  br i1 %again, label %loop, label %exit, !llvm.loop !5
exit:
  ret void
}

define ptx_kernel void @barrier_uniform_count(ptr %p, i32 %n) {
  ; check: icmp sgt
  ; check: icmp ne
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier0() willreturn
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit, !llvm.loop !5
exit:
  ret void
}

; No remainder, for threads would meet at different copies of the barrier.
define ptx_kernel void @barrier_divergent_count(ptr %p, i32 %n) {
  ; not: icmp sgt
  ; check: call void
  ; check: br i1
  ; check: call void
  ; not: call void
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier0() willreturn
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %tid
  br i1 %again, label %loop, label %exit, !llvm.loop !5
exit:
  ret void
}

!1 = distinct !{!1, !{!"llvm.loop.unroll.full"}}
!2 = distinct !{!2, !{!"llvm.loop.unroll.count", i32 3}}
!3 = distinct !{!3, !{!"llvm.loop.unroll.disable"}}
!5 = distinct !{!5, !{!"llvm.loop.unroll.count", i32 2}}
!6 = distinct !{!6, !{!"llvm.loop.unroll.count", i32 100000}}
