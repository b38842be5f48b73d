; run: opt -passes=slsr -S

declare void @use(...)

; Passing poison is harmless, so the basis may overflow: it loses `nsw`. The stride gains a use.
define void @product(i32 %b, i32 %s) {
  ; check: $s = freeze i32 %s
  ; next: %x = mul i32 %b, $s
  ; next: %y = add i32 %x, $s
  %x = mul nsw i32 %b, %s
  %c = add i32 %b, 1
  %y = mul i32 %c, %s
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; A divisor cannot be poison, so this basis keeps its flag.
define void @defined_basis(i32 %b, i32 noundef %s) {
  ; check: %x = mul nsw i32 %b, %s
  ; check: %y = sub i32 %x, %s
  %x = mul nsw i32 %b, %s
  %q = udiv i32 1, %x
  %c = sub i32 %b, 1
  %y = mul i32 %c, %s
  call void (...) @use(i32 %q, i32 %y)
  ret void
}

; Two mentions of `undef` are two strides.
define void @stride_is_undef(i32 %b) {
  ; unchanged
  %x = mul i32 %b, undef
  %c = add i32 %b, 1
  %y = mul i32 %c, undef
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; The `or` is a sum only where it is not poison, so it becomes one.
define void @disjoint_or(i32 %b, i32 noundef %s) {
  ; check: %first = add i32 %b, 1
  ; check: %y = add i32 %x, %s
  %first = or disjoint i32 %b, 1
  %x = mul i32 %first, %s
  %second = add i32 %b, 2
  %y = mul i32 %second, %s
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; Without the flag it is no sum.
define void @plain_or(i32 %b, i32 noundef %s) {
  ; unchanged
  %first = or i32 %b, 1
  %x = mul i32 %first, %s
  %second = add i32 %b, 2
  %y = mul i32 %second, %s
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; Known bits show that it is one.
define void @or_of_even(i32 %half, i32 noundef %s) {
  ; check: %y = add i32 %x, %s
  %b = shl i32 %half, 1
  %x = mul i32 %b, %s
  %odd = or i32 %b, 1
  %y = mul i32 %odd, %s
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; Sums that differ by one stride, however their products are written.
define void @sum(i32 %b, i32 noundef %s) {
  ; check: %y = add i32 %x, %s
  %four = shl i32 %s, 2
  %x = add i32 %b, %four
  %five = mul i32 %s, 5
  %y = add i32 %b, %five
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; Seven strides would take a `mad`, which it is already.
define void @sum_saves_nothing(i32 %b, i32 noundef %s) {
  ; unchanged
  %four = shl i32 %s, 2
  %x = add i32 %b, %four
  %eleven = mul i32 %s, 11
  %y = add i32 %b, %eleven
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; A stride and a constant take two additions.
define void @afresh_is_cheaper(i32 %b, i32 noundef %s) {
  ; unchanged
  %other = add i32 %b, 9
  %four = shl i32 %s, 2
  %x = add i32 %other, %four
  %five = mul i32 %s, 5
  %y = add i32 %b, %five
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; At the same price, a basis two branches up is not worth its register.
define void @far_basis(i32 %b, i32 noundef %s, i1 %c) {
entry:
  ; unchanged
  %four = shl i32 %s, 2
  %x = add i32 %b, %four
  br i1 %c, label %near, label %done
near:
  call void (...) @use(i32 %x)
  br i1 %c, label %far, label %done
far:
  %five = mul i32 %s, 5
  %y = add i32 %b, %five
  call void (...) @use(i32 %y)
  br label %done
done:
  ret void
}

; A basis must dominate.
define void @guarded_product(i32 %b, i32 noundef %s, i1 %guard) {
entry:
  ; unchanged
  br i1 %guard, label %then, label %join
then:
  %x = mul i32 %b, %s
  call void (...) @use(i32 %x)
  br label %join
join:
  %c = add i32 %b, 1
  %y = mul i32 %c, %s
  call void (...) @use(i32 %y)
  ret void
}

; The element below is a row further on.
define void @column(ptr %p, i32 %row, i32 noundef %width) {
  ; check: $step = sext i32 %width to i64
  ; next: %b = getelementptr [4 x i8], ptr %a, i64 $step
  %i = mul nsw i32 %row, %width
  %a = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %a
  %below = add nsw i32 %row, 1
  %j = mul nsw i32 %below, %width
  %b = getelementptr i32, ptr %p, i32 %j
  store i32 %x, ptr %b
  ret void
}

; The indices may wrap, so only they are stepped, and not the addresses.
define void @wrapping_column(ptr %p, i32 %row, i32 noundef %width) {
  ; check: $j = add i32 %i, %width
  ; next: %b = getelementptr [4 x i8], ptr %p, i32 $j
  %i = mul i32 %row, %width
  %a = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %a
  %below = add i32 %row, 1
  %j = mul i32 %below, %width
  %b = getelementptr i32, ptr %p, i32 %j
  store i32 %x, ptr %b
  ret void
}

; The index is needed anyway, and indexing is one instruction.
define void @index_is_kept(ptr %p, i32 %i, i32 noundef %s) {
  ; unchanged
  %a = getelementptr i32, ptr %p, i32 %i
  store i32 0, ptr %a
  %j = add nsw i32 %i, %s
  %b = getelementptr i32, ptr %p, i32 %j
  store i32 %j, ptr %b
  ret void
}

; `%a` is poison where its sum overflows, and is then unused. Computed exactly, it can serve `%b`.
define void @guarded_basis(ptr %p, i32 %i, i32 noundef %s, i1 %first) {
entry:
  ; not: add nsw
  ; check: br i1 %first
  ; check: %b = getelementptr i8, ptr %a,
  %j = add nsw i32 %i, %s
  %a = getelementptr i32, ptr %p, i32 %j
  br i1 %first, label %then, label %join
then:
  store i32 1, ptr %a
  br label %join
join:
  %back = mul nsw i32 %s, -2
  %k = add nsw i32 %i, %back
  %b = getelementptr i32, ptr %p, i32 %k
  store i32 2, ptr %b
  ret void
}

; `%s` may be poison where only `%b` is used, and `%b` does not depend on it.
define void @basis_has_another_unknown(ptr %p, i32 %i, i32 %s, i32 %t, i1 %first) {
entry:
  ; unchanged
  %j = add nsw i32 %i, %s
  %a = getelementptr i32, ptr %p, i32 %j
  br i1 %first, label %then, label %join
then:
  store i32 1, ptr %a
  br label %join
join:
  %k = add nsw i32 %i, %t
  %b = getelementptr i32, ptr %p, i32 %k
  store i32 2, ptr %b
  ret void
}
