; run: opt -passes=loop-reduce -S

declare void @use(...)

; Neither sum can wrap, so the address steps evenly. Its neighbour shares the pointer.
define void @pointer(ptr %p, i32 %offset, i32 %n) {
entry:
  ; check: $first = getelementptr [4 x i8], ptr %p, i32 %offset
  ; check: $at = phi ptr [ $first, %entry ], [ $after, %loop ]
  ; check: store i32 0, ptr $at
  ; check: getelementptr i8, ptr $at, i64 8
  ; check: $after = getelementptr i8, ptr $at, i64 4
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %k = add nsw i32 %j, 2
  %b = getelementptr i32, ptr %p, i32 %k
  store i32 1, ptr %b
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; ptxas will not unroll this loop, so one instruction from an invariant base beats a 64-bit step.
define void @base(ptr %p, i32 %offset, i32 %n) {
entry:
  ; check: $row = getelementptr [4 x i8], ptr %p, i32 %offset
  ; not: phi ptr
  ; check: getelementptr [4 x i8], ptr $row, i32 %i
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; What varies need not be a counter. Constant factors, differences and constants are seen through.
define void @base_of_a_gather(ptr %p, ptr %q, i32 %offset, i1 %again) {
entry:
  ; check: $row = getelementptr [12 x i8], ptr %p,
  ; check: %i = load
  ; check: $at = getelementptr [12 x i8], ptr $row, i32 %i
  ; next: getelementptr i8, ptr $at, i64 8
  br label %loop
loop:
  %i = load volatile i32, ptr %q
  %pixel = sub nsw i32 %i, %offset
  %red = mul nsw i32 %pixel, 3
  %blue = add nsw i32 %red, 2
  %wide = sext i32 %blue to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 0, ptr %a
  br i1 %again, label %loop, label %done
done:
  ret void
}

; An unsigned index is split only if it has `nuw`, and its terms stay unsigned.
define void @unsigned_base(ptr %p, ptr %q, i32 %offset, i1 %again) {
entry:
  ; check: zext i32 %offset to i64
  ; check: zext i32 %i to i64
  ; check: add nsw i32 %i, %offset
  br label %loop
loop:
  %i = load volatile i32, ptr %q
  %j = add nuw i32 %i, %offset
  %wide = zext i32 %j to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 0, ptr %a
  %k = add nsw i32 %i, %offset
  %unsigned = zext i32 %k to i64
  %b = getelementptr i32, ptr %p, i64 %unsigned
  store i32 0, ptr %b
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Two terms vary.
define void @two_terms_vary(ptr %p, ptr %q, i32 %offset, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = load volatile i32, ptr %q
  %j = load volatile i32, ptr %q
  %k = add nsw i32 %i, %offset
  %l = add nsw i32 %k, %j
  %a = getelementptr i32, ptr %p, i32 %l
  store i32 0, ptr %a
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The index goes only if both addresses leave it.
define void @chosen_together(ptr %p, ptr %q, i32 %x, i32 noundef %width, i1 %again) {
entry:
  ; check: phi ptr
  ; next: phi ptr
  ; not: mul
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = mul nsw i32 %i, %width
  %j = add nsw i32 %row, %x
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %b = getelementptr i32, ptr %q, i32 %j
  store i32 0, ptr %b
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Here it stays anyway.
define void @index_is_needed(ptr %p, ptr %q, i32 %x, i32 noundef %width, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = mul nsw i32 %i, %width
  %j = add nsw i32 %row, %x
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 %j, ptr %a
  %b = getelementptr i32, ptr %q, i32 %j
  store i32 0, ptr %b
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The first address might go unused, so its start would be multiplied out in 64 bits.
define void @dear_start(ptr %p, i32 %x, i32 %y, i32 %z, i32 noundef %width, i1 %again) {
entry:
  ; unchanged
  %plane = mul nsw i32 %z, %y
  %line = add nsw i32 %plane, %y
  %row = mul nsw i32 %line, %width
  %start = add nsw i32 %row, %x
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %down = mul nsw i32 %i, %width
  %j = add nsw i32 %down, %start
  %a = getelementptr i32, ptr %p, i32 %j
  call void (...) @use(ptr %a)
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A 64-bit index takes a shift and an addition.
define void @wide_index(ptr %p, i1 %again) {
entry:
  ; check: phi ptr [ %p, %entry ]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr i32, ptr %p, i64 %i
  store i32 0, ptr %a
  %next = add i64 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Both ways round take the same step.
define void @two_latches(ptr %p, i32 noundef %width, i1 %skips, i1 %again) {
entry:
  ; check: phi ptr [ %p, %entry ], [ $one,
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %skipped, %skip ], [ %next, %work ]
  %j = mul nsw i32 %i, %width
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  br i1 %skips, label %skip, label %work
skip:
  %skipped = add nsw i32 %i, 1
  br label %loop
work:
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; One of them may wrap.
define void @one_latch_may_wrap(ptr %p, i32 noundef %width, i1 %skips, i1 %again) {
entry:
  ; not: phi ptr
  ; check: getelementptr [4 x i8], ptr %p, i32 $j
  ; check: add i32 $j, %width
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %skipped, %skip ], [ %next, %work ]
  %row = add nsw i32 %i, %width
  %j = mul nsw i32 %row, %width
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  br i1 %skips, label %skip, label %work
skip:
  %skipped = add i32 %i, 1
  br label %loop
work:
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Each arm steps the counter alike, and they meet before the latch.
define void @stepped_in_both_arms(ptr %p, i32 noundef %width, i1 %skips, i1 %again) {
entry:
  ; check: phi ptr
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %j = mul nsw i32 %i, %width
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  br i1 %skips, label %skip, label %work
skip:
  %skipped = add nsw i32 %i, 1
  br label %latch
work:
  %worked = add nsw i32 %i, 1
  br label %latch
latch:
  %next = phi i32 [ %skipped, %skip ], [ %worked, %work ]
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The arms take different steps.
define void @arms_step_apart(ptr %p, i32 noundef %width, i1 %skips, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %j = mul nsw i32 %i, %width
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  br i1 %skips, label %skip, label %work
skip:
  %skipped = add nsw i32 %i, 2
  br label %latch
work:
  %worked = add nsw i32 %i, 1
  br label %latch
latch:
  %next = phi i32 [ %skipped, %skip ], [ %worked, %work ]
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The flags of the outer loop's product and shift carry into the inner loop's pointer.
define void @nest(ptr %p, i32 noundef %width, i1 %again, i1 %more) {
entry:
  ; check: outer:
  ; check: $first = getelementptr [4 x i8], ptr %p,
  ; check: phi ptr [ $first, %outer ]
  ; not: mul
  br label %outer
outer:
  %x = phi i32 [ 0, %entry ], [ %x.next, %latch ]
  %column = shl nsw i32 %x, 2
  br label %loop
loop:
  %i = phi i32 [ 0, %outer ], [ %next, %loop ]
  %row = mul nsw i32 %i, %width
  %j = add nsw i32 %row, %column
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %latch
latch:
  %x.next = add nsw i32 %x, 1
  br i1 %more, label %outer, label %done
done:
  ret void
}

; The index may wrap, and a counter of its own would save nothing.
define void @index_may_wrap(ptr %p, i32 %offset, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The counter may wrap, but the sum does not.
define void @counter_may_wrap(ptr %p, i32 %offset, i1 %again) {
entry:
  ; not: phi ptr
  ; check: %a = getelementptr [4 x i8], ptr $row, i32 %i
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Indexing by the counter is one instruction.
define void @indexing_is_cheap(ptr %p, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr i32, ptr %p, i32 %i
  store i32 0, ptr %a
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The loop has no register for a pointer.
define void @short_of_registers(<64 x i32> %live, ptr %p, i32 %offset, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  call void (...) @use(ptr %a, <64 x i32> %live)
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Two blocks of 256 threads leave each thread 128.
define void @roomy_launch_bounds(<64 x i32> %live, ptr %p, i32 %offset, i1 %again) "nvvm.maxntid"="256" "nvvm.minctasm"="2" {
entry:
  ; check: getelementptr [4 x i8], ptr %p, i32 %offset
  ; next: br
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  call void (...) @use(ptr %a, <64 x i32> %live)
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Eight leave it 32.
define void @tight_launch_bounds(<24 x i32> %live, ptr %p, i32 %offset, i1 %again) "nvvm.maxntid"="256" "nvvm.minctasm"="8" {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  call void (...) @use(ptr %a, <24 x i32> %live)
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The base is another in each iteration.
define void @base_varies(ptr %bases, i32 %offset, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %p = load volatile ptr, ptr %bases
  %j = add nsw i32 %i, %offset
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The stride is used in each iteration, so it is frozen.
define void @variable_stride(ptr %p, i32 %width, i1 %again) {
entry:
  ; check: $frozen = freeze i32 %width
  ; check: $step = sext i32 $frozen to i64
  ; check: $at = phi ptr
  ; check: getelementptr [4 x i8], ptr $at, i64 $step
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = mul nsw i32 %i, %width
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Where the address need not be used, the first one must not rest on a sum that may overflow.
define void @start_may_be_unused(ptr %p, i32 %x, i32 %y, i32 %width, i1 %again) {
entry:
  ; check: getelementptr [4 x i8], ptr %p, i32 %x
  ; next: i32 %y
  ; check: phi ptr
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = mul nsw i32 %i, %width
  %xi = add nsw i32 %x, %row
  %j = add nsw i32 %xi, %y
  %a = getelementptr i32, ptr %p, i32 %j
  call void (...) @use(ptr %a)
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The index may wrap, so it gets a 32-bit counter and no pointer.
define void @wrapping_index(ptr %p, i32 %y, i32 noundef %width, i1 %again) {
entry:
  ; check: $start = mul i32 %y, %width
  ; check: $j = phi i32 [ $start, %entry ]
  ; next: getelementptr [4 x i8], ptr %p, i32 $j
  ; check: add i32 $j, %width
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = add i32 %i, %y
  %j = mul i32 %row, %width
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A square does not step evenly.
define void @quadratic(ptr %p, i32 %y, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = add nsw i32 %i, %y
  %j = mul nsw i32 %row, %i
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %a
  %next = add nsw i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Equal counters merge, and keep only the flag that both had.
define void @congruent(i1 %again) {
entry:
  ; check: @use(i32 %i, i32 %i)
  ; next: add nuw i32 %i, 1
  ; next: br
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  call void (...) @use(i32 %i, i32 %j)
  %next = add nuw nsw i32 %i, 1
  %j.next = add nuw i32 %j, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; These start apart, or step apart.
define void @not_congruent(i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ 1, %entry ], [ %j.next, %loop ]
  %k = phi i32 [ 0, %entry ], [ %k.next, %loop ]
  call void (...) @use(i32 %i, i32 %j, i32 %k)
  %next = add i32 %i, 1
  %j.next = add i32 %j, 1
  %k.next = add i32 %k, 2
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The counter that stays takes over the exit test, and so may no longer be poison.
define void @exit_test(i32 %n) {
entry:
  ; check: $end = add i32 %n, 5
  ; not: %left
  ; check: %next = add i32 %i, 1
  ; next: icmp ne i32 %next, $end
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %next, %loop ]
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  call void (...) @use(i32 %i)
  %next = add nsw i32 %i, 1
  %left.next = add i32 %left, -1
  %again = icmp ne i32 %left.next, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The countdown is needed anyway.
define void @countdown_is_used(i32 %n) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %next, %loop ]
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  call void (...) @use(i32 %i, i32 %left)
  %next = add nsw i32 %i, 1
  %left.next = add i32 %left, -1
  %again = icmp ne i32 %left.next, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A counter of twice the pace may meet its limit early.
define void @another_pace(i32 %n) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %next, %loop ]
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  call void (...) @use(i32 %i)
  %next = add nsw i32 %i, 2
  %left.next = add i32 %left, -1
  %again = icmp ne i32 %left.next, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A start that is poison would reach the branch.
define void @start_may_be_poison(i32 %n, i32 %start) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  call void (...) @use(i32 %i)
  %next = add nsw i32 %i, 1
  %left.next = add i32 %left, -1
  %again = icmp ne i32 %left.next, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
