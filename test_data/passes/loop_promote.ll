; run: opt -passes=loop-promote -S

declare void @use(...)

; The store is sure to run, so it may run after the loop.
define void @accumulator(ptr %p, i32 %n) {
entry:
  ; check: load i32, ptr %p
  ; next: br label %loop
  ; not: load
  ; check: br i1 %again
  ; check: store i32 %new, ptr %p
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = load i32, ptr %p
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Another store may overlap.
define void @other_write(ptr %p, ptr %q, i32 %n) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = load i32, ptr %p
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  store i16 0, ptr %q
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Another load may see each store, so only the load goes.
define void @other_read(ptr %p, ptr %q, ptr noalias %out, i32 %n) {
entry:
  ; check: load i32, ptr %p
  ; check: br label %loop
  ; check: store i32 %new, ptr %p
  ; next: %seen = load
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = load i32, ptr %p
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  %seen = load i16, ptr %q
  %at = getelementptr i16, ptr %out, i32 %i
  store i16 %seen, ptr %at
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Another thread may read or write it.
define void @barrier(ptr noalias %p, i32 %n) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = load i32, ptr %p
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  call void @llvm.nvvm.barrier0()
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The pointer need not be valid at all.
define void @guarded(ptr %p, i1 %c, i32 %n) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  %old = load i32, ptr %p
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A store after the loop could undo that of another thread.
define void @guarded_store(ptr %p, i1 %c, i32 %n) {
entry:
  ; check: load i32, ptr %p
  ; next: br label %loop
  ; check: store i32 %new, ptr %p
  ; check: br i1 %again
  ; not: store
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = load i32, ptr %p
  br i1 %c, label %then, label %latch
then:
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; No other thread sees a slot.
define void @guarded_in_a_slot(i1 %c, i32 %n) {
entry:
  ; check: br label %loop
  ; not: store
  ; check: br i1 %again
  ; check: store
  %p = alloca i32
  store i32 0, ptr %p
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  %old = load i32, ptr %p
  %new = add i32 %old, %i
  store i32 %new, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %sum = load i32, ptr %p
  call void (...) @use(i32 %sum)
  ret void
}
