; run: opt -passes=reassociate -S

declare i1 @use(...)

; The constants meet, and the flags go.
define i32 @constants(i32 %x, i32 %y) {
  ; check: $sum = add i32 %x, %y
  ; next: add i32 $sum, 3
  %a = add nsw i32 %x, 1
  %b = add nsw i32 %y, 2
  %c = add nsw i32 %a, %b
  ret i32 %c
}

; The first sum is needed anyway.
define i32 @shared_link(i32 %x, i32 %y) {
  ; unchanged
  %a = add i32 %x, 1
  %b = add i32 %y, 2
  %c = add i32 %a, %b
  call i1 (...) @use(i32 %a)
  ret i32 %c
}

; Only this form is known not to wrap before it is extended.
define ptr @index(ptr %p, i32 %x, i32 %y) {
  ; unchanged
  %a = add nsw i32 %x, 1
  %b = add nsw i32 %y, 2
  %c = add nsw i32 %a, %b
  %wide = sext i32 %c to i64
  %q = getelementptr i32, ptr %p, i64 %wide
  ret ptr %q
}

; What the loop does not change comes first.
define void @invariants(ptr %p, i32 %a, i32 %b) {
entry:
  ; check: $both = xor i32 %a, %b
  ; next: xor i32 $both, %x
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %t = xor i32 %x, %a
  %y = xor i32 %t, %b
  %again = call i1 (...) @use(i32 %y)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; There is no loop to take anything out of.
define i32 @no_loop(ptr %p, i32 %a, i32 %b) {
  ; unchanged
  %x = load volatile i32, ptr %p
  %t = xor i32 %x, %a
  %y = xor i32 %t, %b
  ret i32 %y
}

; Both steps allow it.
define float @fast_floats(float %x) {
  ; check: fmul reassoc nsz float %x, 6.0
  %a = fmul reassoc nsz float %x, 2.0
  %b = fmul reassoc nsz float %a, 3.0
  ret float %b
}

; The first does not.
define float @strict_floats(float %x) {
  ; unchanged
  %a = fmul float %x, 2.0
  %b = fmul reassoc nsz float %a, 3.0
  ret float %b
}
