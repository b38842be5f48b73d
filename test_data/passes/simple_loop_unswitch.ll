; run: opt -passes=simple-loop-unswitch -S

define ptx_kernel void @uniform(ptr %p, i32 %n) {
  ; check: $frozen = freeze i1 %c
  ; next: br i1 $frozen
entry:
  %c = icmp eq i32 %n, 9
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  store volatile i32 %i, ptr %p
  br label %latch
latch:
  call void @llvm.nvvm.barrier0()
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define ptx_kernel void @divergent(ptr %p, i32 %n) {
  ; unchanged
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = icmp eq i32 %tid, 9
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  store volatile i32 %i, ptr %p
  br label %latch
latch:
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Each thread may pass its own.
define void @parameter_of_device_function(ptr %p, i32 %n) {
  ; unchanged
entry:
  %c = icmp eq i32 %n, 9
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  store volatile i32 %i, ptr %p
  br label %latch
latch:
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Threads may read it at different times.
define ptx_kernel void @loaded(ptr %p, i32 %n) {
  ; unchanged
entry:
  %c = load i1, ptr %p
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  store volatile i32 %i, ptr %p
  br label %latch
latch:
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define ptx_kernel void @varies(ptr %p, i32 %n) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %c = icmp eq i32 %i, 9
  br i1 %c, label %then, label %latch
then:
  store volatile i32 %i, ptr %p
  br label %latch
latch:
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @divergent_exit(ptr %p, i32 %n, i1 %c) {
  ; check: $frozen = freeze i1 %c
  ; next: br i1 $frozen
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %exit, label %latch
latch:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @divergent_exit_after_barrier(ptr %p, i32 %n, i1 %c) {
  ; unchanged
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  call void @llvm.nvvm.barrier0()
  br i1 %c, label %exit, label %latch
latch:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Both inputs are uniform, but threads choose between them.
define ptx_kernel void @divergent_join(ptr %p, i32 %n) {
  ; unchanged
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is.first = icmp eq i32 %tid, 0
  br i1 %is.first, label %first, label %join
first:
  br label %join
join:
  %c = phi i1 [ true, %first ], [ false, %entry ]
  br label %loop
loop:
  br i1 %c, label %then, label %latch
then:
  store volatile i32 0, ptr %p
  br label %latch
latch:
  br label %loop
}

; The counter is uniform in its loop, but threads leave that at different times.
define ptx_kernel void @divergent_trip_count(ptr %p) {
  ; unchanged
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %count
count:
  %i = phi i32 [ 0, %entry ], [ %next, %count ]
  %next = add i32 %i, 1
  %c = icmp eq i32 %i, 3
  %again = icmp ult i32 %i, %tid
  br i1 %again, label %count, label %loop
loop:
  br i1 %c, label %then, label %latch
then:
  store volatile i32 0, ptr %p
  br label %latch
latch:
  br label %loop
}

; The second loop's condition comes from the first, which is copied.
define void @condition_from_a_copied_loop(ptr %p, i1 %c) {
  ; check: freeze i1 %c
  ; not: freeze
entry:
  br label %first
first:
  %d = load volatile i1, ptr %p
  br i1 %c, label %second, label %first
second:
  store volatile i32 0, ptr %p
  br i1 %d, label %exit, label %second
exit:
  ret void
}
