; run: opt -passes=inline,licm -S

define linkonce_odr void @fills(ptr noalias %from, ptr %to, i1 %again) {
entry:
  ; check: load i32, ptr %from
  ; next: br label %loop
  br label %loop
loop:
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The call runs once, so its promise covers all iterations.
define void @once(ptr %a, ptr %b, i1 %again) {
entry:
  ; check: load i32, ptr %a
  ; next: br label
  call void @fills(ptr %a, ptr %b, i1 %again)
  ret void
}

define linkonce_odr void @increments(ptr noalias %from, ptr %to) {
  ; unchanged
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  store i32 %y, ptr %to
  ret void
}

define linkonce_odr void @passes_on(ptr %from, ptr %to) {
  ; not: call
  call void @increments(ptr %from, ptr %to)
  ret void
}

; Each call makes a promise of its own, also if it is that of a callee's callee.
define void @many_times(ptr %a, i1 %again) {
entry:
  ; check: br label %loop
  ; check: load i32, ptr %a
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %b = getelementptr i32, ptr %a, i64 %i
  call void @passes_on(ptr %a, ptr %b)
  %next = add i64 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}
