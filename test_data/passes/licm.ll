; run: opt -passes=licm -S

; The product and the first load move; the guarded division and the overwritten load stay.
define void @loop(ptr noalias %in, ptr %out, i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %product = mul i32 %a, %b
  %fixed = load i32, ptr %in
  %changing = load i32, ptr %out
  %safe = icmp ugt i32 %b, %i
  br i1 %safe, label %then, label %latch
then:
  %q = udiv i32 %product, %b
  %s = add i32 %q, %changing
  %t = add i32 %s, %fixed
  store i32 %t, ptr %out
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ne i32 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret void
}
