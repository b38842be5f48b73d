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

; The part groups its terms otherwise, and the one that it lacks lies deep.
define void @other_grouping(i32 %a, i32 %b, i32 %c, i32 %d) {
  ; check: %ab = add i32 %a, %b
  ; next: %abc = add i32 %ab, %c
  ; next: %all = add i32 %abc, %d
  %ab = add nsw i32 %a, %b
  %abc = add nsw i32 %ab, %c
  %cd = add i32 %c, %d
  %bcd = add i32 %cd, %b
  %all = add i32 %a, %bcd
  call void (...) @use(i32 %abc, i32 %all)
  ret void
}

; All terms are the same.
define void @same_terms(i32 %a, i32 %b, i32 %c) {
  ; check: @use(i32 %abc, i32 %abc)
  %ab = mul nuw i32 %a, %b
  %abc = mul i32 %ab, %c
  %cb = mul i32 %c, %b
  %cba = mul i32 %cb, %a
  call void (...) @use(i32 %abc, i32 %cba)
  ret void
}

; An accumulator that nothing reads goes, and with it the other use of `%ab`.
define void @unread_accumulator(i32 %a, i32 %b, i32 %c, i1 %again) {
entry:
  ; not: phi
  ; check: %abc = add i32 %ac, %b
  %ac = add i32 %a, %c
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  br label %loop
loop:
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %more = add i32 %total, %ab
  br i1 %again, label %loop, label %done
done:
  call void (...) @use(i32 %ac, i32 %abc)
  ret void
}

; An unsigned sum that cannot wrap is split under a zero extension.
define void @unsigned_index(ptr %p, i32 %i, i32 %j) {
  ; check: $j = zext i32 %j to i64
  ; next: %b = getelementptr [4 x i8], ptr %a, i64 $j
  %first = zext i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %first
  %k = add nuw i32 %i, %j
  %second = zext i32 %k to i64
  %b = getelementptr i32, ptr %p, i64 %second
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; `nsw` says nothing of that.
define void @unsigned_index_may_wrap(ptr %p, i32 %i, i32 %j) {
  ; unchanged
  %first = zext i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %first
  %k = add nsw i32 %i, %j
  %second = zext i32 %k to i64
  %b = getelementptr i32, ptr %p, i64 %second
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; Ranges show that it cannot wrap.
define void @small_index(ptr %p, i32 range(i32 0, 99) %i, i32 range(i32 -9, 9) %j) {
  ; check: %b = getelementptr [4 x i8], ptr %a, i32 %j
  %a = getelementptr i32, ptr %p, i32 %i
  %k = add i32 %i, %j
  %b = getelementptr i32, ptr %p, i32 %k
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; Neither `%i` nor the sum is negative, so the sum has not wrapped.
define void @assumed_index(ptr %p, i32 %i, i32 %j) {
  ; check: %b = getelementptr [4 x i8], ptr %a, i32 %j
  %i.fits = icmp sge i32 %i, 0
  call void @llvm.assume(i1 %i.fits)
  %first = zext i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %first
  %k = add i32 %i, %j
  %k.fits = icmp sgt i32 %k, -1
  call void @llvm.assume(i1 %k.fits)
  %second = zext i32 %k to i64
  %b = getelementptr i32, ptr %p, i64 %second
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; The sum goes once both addresses are split.
define void @shared_index(ptr %p, ptr %q, i64 %i, i64 %j) {
  ; check: %c = getelementptr [4 x i8], ptr %a, i64 %j
  ; next: %d = getelementptr [4 x i8], ptr %b, i64 %j
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr i32, ptr %q, i64 %i
  %k = add i64 %i, %j
  %c = getelementptr i32, ptr %p, i64 %k
  %d = getelementptr i32, ptr %q, i64 %k
  call void (...) @use(ptr %a, ptr %b, ptr %c, ptr %d)
  ret void
}

; One of them has no part, so the sum would stay.
define void @shared_index_stays(ptr %p, ptr %q, i64 %i, i64 %j) {
  ; unchanged
  %a = getelementptr i32, ptr %p, i64 %i
  %k = add i64 %i, %j
  %d = getelementptr i32, ptr %q, i64 %k
  %c = getelementptr i32, ptr %p, i64 %k
  call void (...) @use(ptr %a, ptr %c, ptr %d)
  ret void
}
