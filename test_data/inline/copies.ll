; run: opt -passes=inline -S

declare void @use(...)

define noundef range(i32 0, 9) i32 @promising(ptr noalias %p) {
  ; unchanged
  %x = load i32, ptr %p, !range !{i32 0, i32 9}
  %y = add nsw i32 %x, 0
  ret i32 %y
}

; The instructions keep their promises, and one block needs no branch.
define i32 @straight(ptr %q) {
  ; check: $x = load i32, ptr %q, align 4, !range
  ; next: $y = add nsw i32 $x, 0
  ; next: ret i32 $y
  %y = call i32 @promising(ptr %q)
  ret i32 %y
}

define i32 @counts(i32 %n) {
entry:
  ; unchanged
  %is_empty = icmp eq i32 %n, 0
  br i1 %is_empty, label %none, label %loop
loop:
  %i = phi i32 [ 7, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %i
none:
  ret i32 -1
}

; The callee's phi gets its edges, and its returns meet in a new one.
define i32 @loop_and_two_returns(i32 %m) {
entry:
  ; check: $i = phi i32 [ 7, %entry ], [ $next, $loop ]
  ; next: $next = add i32 $i, 1
  ; check: %result = phi i32
  ; next: ret i32 %result
  %result = call i32 @counts(i32 %m)
  ret i32 %result
}

define void @clears(ptr byval(i64) align 2 %own) {
  ; unchanged
  store i64 0, ptr %own, align 2
  ret void
}

; The copy's slot is allocated once and aligned for its type. It is filled anew for each call, from
; a source that is only as aligned as was stated.
define void @by_value_in_a_loop(ptr %p, i1 %again) {
entry:
  ; check: $slot = alloca [8 x i8], align 8
  ; next: br label %loop
  ; check: (ptr align 8 $slot, ptr align 2 %p, i64 8,
  ; next: store i64 0, ptr $slot
  br label %loop
loop:
  call void @clears(ptr byval(i64) align 2 %p)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The call splits the entry block, and the caller's own slot stays in it.
define void @slot_after_the_call(i32 %m) {
  ; check: %slot = alloca
  ; check: br i1
  %result = call i32 @counts(i32 %m)
  %slot = alloca i32
  call void (...) @use(ptr %slot, i32 %result)
  ret void
}
