; run: opt -passes=loop-reduce -S

define void @pointer(ptr %p, i32 %offset, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, %offset
  %element = getelementptr i32, ptr %p, i32 %j
  store i32 %i, ptr %element
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The index may wrap, so it gets a 32-bit counter and no pointer.
define void @wrapping_index(ptr %p, i32 %y, i32 %width, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = add i32 %i, %y
  %j = mul i32 %row, %width
  %element = getelementptr i32, ptr %p, i32 %j
  store i32 %i, ptr %element
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @counters(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %i.next, %loop ]
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  store i32 %i, ptr %p
  %i.next = add nsw i32 %i, 1
  %left.next = add i32 %left, -1
  %again = icmp ne i32 %left.next, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}
