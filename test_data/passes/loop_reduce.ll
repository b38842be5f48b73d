; run: opt -passes=loop-reduce -S

declare void @use(...)

; Neither sum can wrap, so the address steps evenly. Its neighbour shares the pointer.
define void @pointer(ptr %p, i32 %offset, i1 %again) {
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
  br i1 %again, label %loop, label %done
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

; The counter may wrap.
define void @counter_may_wrap(ptr %p, i32 %offset, i1 %again) {
entry:
  ; unchanged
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
  ; check: phi ptr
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
