; run: opt -passes=simplifycfg -S

declare void @effect(i32)
declare i32 @pure(i32) speculatable memory(none) willreturn nounwind

; The arm goes, with its value in the phi, and the rest is one block.
define i32 @decided(i32 %x) {
entry:
  ; check: entry:
  ; next: ret i32 %x
  br i1 false, label %never, label %join
never:
  call void @effect(i32 0)
  br label %join
join:
  %result = phi i32 [ 1, %never ], [ %x, %entry ]
  ret i32 %result
}

; The first switch finds its case, and the second its default.
define i32 @decided_switches() {
entry:
  ; check: entry:
  ; next: ret i32 20
  switch i32 2, label %wrong [ i32 1, label %wrong  i32 2, label %next ]
next:
  switch i32 3, label %right [ i32 1, label %wrong  i32 2, label %wrong ]
wrong:
  ret i32 10
right:
  ret i32 20
}

; A switch of one case is a branch.
define i32 @one_case(i32 %x) {
entry:
  ; check: $test = icmp eq i32 %x, 4
  ; next: br i1 $test, label %four, label %other
  switch i32 %x, label %other [ i32 4, label %four ]
four:
  ret i32 1
other:
  ret i32 0
}

; A defined program goes the other way.
define void @into_unreachable(i1 %c) {
entry:
  ; check: entry:
  ; next: ret void
  br i1 %c, label %never, label %done
never:
  unreachable
done:
  ret void
}

; The call need not return.
define void @effect_before_unreachable(i1 %c) {
entry:
  ; unchanged
  br i1 %c, label %fail, label %done
fail:
  call void @effect(i32 0)
  unreachable
done:
  ret void
}

; The flag stays, for the `select` still guards the result.
define i32 @triangle(i1 %c, i32 %x) {
entry:
  ; check: %y = add nsw i32 %x, 1
  ; next: select i1 %c, i32 %y, i32 %x
  br i1 %c, label %then, label %join
then:
  %y = add nsw i32 %x, 1
  br label %join
join:
  %result = phi i32 [ %y, %then ], [ %x, %entry ]
  ret i32 %result
}

; The arm is on the false side, and its call may now be given poison.
define i32 @mirrored_triangle(i1 %c, i32 %x) {
entry:
  ; check: %y = call i32 @pure(i32 %x)
  ; next: select i1 %c, i32 %x, i32 %y
  br i1 %c, label %join, label %else
else:
  %y = call noundef i32 @pure(i32 noundef %x)
  br label %join
join:
  %result = phi i32 [ %y, %else ], [ %x, %entry ]
  ret i32 %result
}

; Three instructions and a `select` are just affordable.
define i32 @diamond(i1 %c, i32 %x) {
entry:
  ; not: br
  ; check: select i1 %c, i32 %b, i32 %d
  br i1 %c, label %then, label %else
then:
  %a = add i32 %x, 1
  %b = mul i32 %a, %x
  br label %join
else:
  %d = xor i32 %x, 2
  br label %join
join:
  %result = phi i32 [ %b, %then ], [ %d, %else ]
  ret i32 %result
}

; A second `select` is too much.
define i32 @dear_diamond(i1 %c, i32 %x) {
entry:
  ; unchanged
  br i1 %c, label %then, label %else
then:
  %a = add i32 %x, 1
  %b = mul i32 %a, %x
  br label %join
else:
  %d = xor i32 %x, 2
  br label %join
join:
  %result = phi i32 [ %b, %then ], [ %d, %else ]
  %other = phi i32 [ %a, %then ], [ 0, %else ]
  %sum = add i32 %result, %other
  ret i32 %sum
}

; A load may fault.
define i32 @load_keeps_its_guard(i1 %c, ptr %p) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %x = load i32, ptr %p
  br label %join
join:
  %result = phi i32 [ %x, %then ], [ 0, %entry ]
  ret i32 %result
}

; More threads would take part.
define i32 @convergent_keeps_its_guard(i1 %c) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %x = call i32 @llvm.nvvm.activemask()
  br label %join
join:
  %result = phi i32 [ %x, %then ], [ 0, %entry ]
  ret i32 %result
}

; The phi takes the empty block's value from the branch.
define i32 @empty_block(i1 %c) {
entry:
  ; check: br i1 %c, label %join, label %busy
  ; check: [ 1, %entry ]
  br i1 %c, label %empty, label %busy
empty:
  br label %join
busy:
  call void @effect(i32 0)
  br label %join
join:
  %result = phi i32 [ 1, %empty ], [ 2, %busy ]
  ret i32 %result
}

; Without the empty block, the phi could not tell two cases apart.
define i32 @empty_block_tells_edges_apart(i32 %x) {
entry:
  ; unchanged
  switch i32 %x, label %join [ i32 1, label %empty  i32 2, label %join ]
empty:
  br label %join
join:
  %result = phi i32 [ 1, %empty ], [ 2, %entry ], [ 2, %entry ]
  ret i32 %result
}

; The empty latch hands the loop's hint to the new one.
define void @hinted_latch(ptr %flag) {
entry:
  ; check: br i1 %again, label %loop, label %done, !llvm.loop
  br label %loop
loop:
  %again = load volatile i1, ptr %flag
  br i1 %again, label %latch, label %done
latch:
  br label %loop, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}
