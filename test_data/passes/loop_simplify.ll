; run: opt -passes=loop-simplify -S

define void @two_ways_in_and_back(ptr %p, i1 %c) {
  ; check: $start = phi i32 [ 0, %entry ], [ 1, %other ]
  ; check: $i = phi i32 [ $start, $before ], [ $next, $latch ]
  ; check: $next = phi i32 [ %a, %loop ], [ %b, %rest ]
entry:
  br i1 %c, label %loop, label %other
other:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %other ], [ %a, %loop ], [ %b, %rest ]
  %a = add i32 %i, 1
  %skips = load volatile i1, ptr %p
  br i1 %skips, label %loop, label %rest
rest:
  %b = add i32 %i, 2
  br label %loop
}

; These were two loops in the source.
define void @different_hints(ptr %p) {
  ; unchanged
entry:
  br label %loop
loop:
  %skips = load volatile i1, ptr %p
  br i1 %skips, label %loop, label %rest, !llvm.loop !3
rest:
  br label %loop
}

!3 = distinct !{!3, !{!"llvm.loop.unroll.disable"}}
