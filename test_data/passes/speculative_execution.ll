; run: opt -passes=speculative-execution -spec-exec-max-speculation-cost=2 -spec-exec-max-not-hoisted=3 -S

declare void @use(...)
declare i32 @pure(i32, ptr) speculatable memory(none) willreturn nounwind

; Both limits are just met. Flags stay, for the users are still guarded.
define void @triangle(i1 %c, i32 %x, ptr %p) {
entry:
  ; check: %a = mul nsw i32
  ; next: %b = add i32
  ; next: br i1 %c
  br i1 %c, label %then, label %join
then:
  %a = mul nsw i32 %x, %x
  %b = add i32 %a, 1
  store i32 %a, ptr %p
  store i32 %b, ptr %p
  br label %join
join:
  ret void
}

; One more instruction is too much to hoist.
define void @too_dear(i1 %c, i32 %x, ptr %p) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %a = mul nsw i32 %x, %x
  %b = add i32 %a, 1
  %d = xor i32 %b, 1
  store i32 %d, ptr %p
  br label %join
join:
  ret void
}

; One more store is too much to leave behind.
define void @too_much_stays(i1 %c, i32 %x, ptr %p) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %a = mul nsw i32 %x, %x
  store i32 %a, ptr %p
  store i32 %a, ptr %p
  store i32 %a, ptr %p
  br label %join
join:
  ret void
}

; Taking values apart, putting them together, narrowing and freezing cost nothing.
define void @free(i1 %c, { i64, i16 } %record, <2 x i16> %lanes) {
entry:
  ; check: insertvalue
  ; next: br i1 %c
  br i1 %c, label %then, label %join
then:
  %key = extractvalue { i64, i16 } %record, 0
  %steady = freeze i64 %key
  %low = trunc i64 %steady to i16
  %lane = extractelement <2 x i16> %lanes, i32 1
  %sum = add i16 %low, %lane
  %updated = insertvalue { i64, i16 } %record, i16 %sum, 1
  call void (...) @use({ i64, i16 } %updated)
  br label %join
join:
  ret void
}

; The load may fault, and the sum needs it.
define void @depends_on_what_stays(i1 %c, ptr %p) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  br label %join
join:
  ret void
}

; A division is dear even where it cannot fault, but it holds nothing else back.
define void @division_stays(i1 %c, i32 %x) {
entry:
  ; check: %y = add
  ; next: br i1 %c
  ; check: udiv
  br i1 %c, label %then, label %join
then:
  %q = udiv i32 %x, 3
  %y = add i32 %x, 1
  br label %join
join:
  ret void
}

; What makes poison stays, and what would make it undefined behaviour goes.
define void @attributes(i1 %c, i32 %x, ptr %p) {
entry:
  ; check: call range(i32 0, 9) i32 @pure(i32 %x, ptr %p)
  ; next: br i1 %c
  br i1 %c, label %then, label %join
then:
  %y = call noundef range(i32 0, 9) i32 @pure(i32 noundef %x, ptr noalias %p)
  br label %join
join:
  ret void
}

; The other arm is empty, so this is the only one.
define void @diamond_with_empty_arm(i1 %c, i32 %x) {
entry:
  ; check: %y = add
  ; next: br i1 %c
  br i1 %c, label %then, label %else
then:
  br label %join
else:
  %y = add i32 %x, 1
  br label %join
join:
  ret void
}

; Each arm would pay for the other, and neither can build on it.
define void @diamond(i1 %c, i32 %x) {
entry:
  ; unchanged
  br i1 %c, label %then, label %else
then:
  %z = mul i32 %x, 3
  br label %join
else:
  %y = add i32 %x, 1
  br label %join
join:
  ret void
}

; The second branch does not dominate its arm.
define void @arm_with_two_ways_in(i1 %c, i1 %d, i32 %x) {
entry:
  ; unchanged
  br i1 %c, label %then, label %second
second:
  br i1 %d, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  ret void
}

; The limit counts operations of the source: a wide one once, and an address once for all indices.
define void @wide(i1 %c, i64 %x, ptr %p) {
entry:
  ; check: %a = getelementptr
  ; next: br i1 %c
  br i1 %c, label %then, label %join
then:
  %y = mul i64 %x, %x
  %a = getelementptr [9 x i32], ptr %p, i64 %x, i64 %y
  store i32 0, ptr %a
  br label %join
join:
  ret void
}

; A float division or remainder counts as four.
define void @remainder_is_dear(i1 %c, float %x) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %y = fneg float %x
  %r = frem float %x, 3.0
  call void (...) @use(float %y, float %r)
  br label %join
join:
  ret void
}

; The second arm multiplies by the same value, so it may build on the first one's product.
define void @sibling(i1 %c, i32 %x, i32 %y, i32 %s) {
entry:
  ; check: %upper = mul i32 %x, %s
  ; next: %left = add
  ; next: br i1 %c
  ; check: %right = add
  ; check: %lower = mul
  br i1 %c, label %then, label %else
then:
  %upper = mul i32 %x, %s
  %left = add i32 %upper, 1
  %right = add i32 %upper, 2
  call void (...) @use(i32 %left, i32 %right)
  ret void
else:
  %lower = mul i32 %y, %s
  call void (...) @use(i32 %lower)
  ret void
}

; It does something else with that value.
define void @unrelated_sibling(i1 %c, i32 %x, i32 %y, i32 %s) {
entry:
  ; unchanged
  br i1 %c, label %then, label %else
then:
  %upper = mul i32 %x, %s
  call void (...) @use(i32 %upper)
  ret void
else:
  %lower = xor i32 %y, %s
  call void (...) @use(i32 %lower)
  ret void
}

; The first arm leaves the loop, so its work would run in each iteration.
define void @sibling_leaves_loop(i1 %c, i32 %x, i32 %y, i32 %s) {
entry:
  ; unchanged
  br label %loop
loop:
  br i1 %c, label %then, label %else
then:
  %upper = mul i32 %x, %s
  call void (...) @use(i32 %upper)
  ret void
else:
  %lower = mul i32 %y, %s
  call void (...) @use(i32 %lower)
  br label %loop
}
