; run: opt -passes=nary-reassociate -S

declare void @use(...)

; `%ac` may overflow where the whole sum does not, so it loses `nsw`.
define void @sum(i32 %a, i32 %b, i32 %c) {
  ; check: %ac = add i32 %a, %c
  ; next: %abc = add i32 %ac, %b
  %ac = add nsw i32 %a, %c
  %ab = add nsw i32 %a, %b
  %abc = add nsw i32 %ab, %c
  call void (...) @use(i32 %ac, i32 %abc)
  ret void
}

; A divisor cannot be poison, so this part keeps its flag.
define void @defined_part(i32 %a, i32 %b, i32 %c) {
  ; check: %bc = mul nsw i32 %c, %b
  ; check: %abc = mul i32 %bc, %a
  %bc = mul nsw i32 %c, %b
  %q = udiv i32 1, %bc
  %ab = mul i32 %a, %b
  %abc = mul i32 %c, %ab
  call void (...) @use(i32 %q, i32 %abc)
  ret void
}

; The inner sum would stay, so nothing is saved.
define void @inner_is_used(i32 %a, i32 %b, i32 %c) {
  ; unchanged
  %ac = add i32 %a, %c
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  call void (...) @use(i32 %ac, i32 %ab, i32 %abc)
  ret void
}

; The part comes too late.
define void @part_is_later(i32 %a, i32 %b, i32 %c) {
  ; unchanged
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %ac = add i32 %a, %c
  call void (...) @use(i32 %ac, i32 %abc)
  ret void
}

; The inner operator is another.
define void @mixed_operators(i32 %a, i32 %b, i32 %c) {
  ; unchanged
  %ac = add i32 %a, %c
  %ab = mul i32 %a, %b
  %abc = add i32 %ab, %c
  call void (...) @use(i32 %ac, i32 %abc)
  ret void
}

; Float sums are not associative.
define void @floats(float %a, float %b, float %c) {
  ; unchanged
  %ac = fadd float %a, %c
  %ab = fadd float %a, %b
  %abc = fadd float %ab, %c
  call void (...) @use(float %ac, float %abc)
  ret void
}

; A maximum may be written as a `select`, whose `samesign` must not reach the new user.
define void @maximum(i32 %a, i32 %b, i32 %c) {
  ; not: samesign
  ; check: %abc = call i32 @llvm.smax.i32(i32 %ac, i32 %b)
  %greater = icmp samesign sgt i32 %a, %c
  %ac = select i1 %greater, i32 %a, i32 %c
  %ab = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  %abc = call i32 @llvm.smax.i32(i32 %ab, i32 %c)
  call void (...) @use(i32 %ac, i32 %abc)
  ret void
}

; The basis may be out of bounds where the whole is not.
define void @address(ptr %p, i32 %i, i32 %j) {
  ; check: %a = getelementptr [4 x i8], ptr %p, i32 %i
  ; check: %b = getelementptr [4 x i8], ptr %a, i32 %j
  %a = getelementptr inbounds i32, ptr %p, i32 %i
  %k = add nsw i32 %i, %j
  %b = getelementptr i32, ptr %p, i32 %k
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; The sum may wrap before it is extended.
define void @index_may_wrap(ptr %p, i32 %i, i32 %j) {
  ; unchanged
  %a = getelementptr i32, ptr %p, i32 %i
  %k = add i32 %i, %j
  %b = getelementptr i32, ptr %p, i32 %k
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; A sum as wide as the pointer wraps as the pointer does.
define void @wide_index(ptr %p, i64 %i, i64 %j) {
  ; check: %b = getelementptr [4 x i8], ptr %a, i64 %j
  %a = getelementptr i32, ptr %p, i64 %i
  %k = add i64 %i, %j
  %b = getelementptr i32, ptr %p, i64 %k
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; The basis is poison for a negative `%i`, and another address without `nneg`.
define void @basis_needs_nneg(ptr %p, i32 %i, i32 %j) {
  ; unchanged
  %wide = zext nneg i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  %k = add nsw i32 %i, %j
  %b = getelementptr i32, ptr %p, i32 %k
  call void (...) @use(ptr %a, ptr %b)
  ret void
}
