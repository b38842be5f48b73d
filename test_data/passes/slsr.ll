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

; With registers to spare, a basis two branches up serves.
define void @far_basis(i32 %b, i32 noundef %s, i1 %c) {
entry:
  ; check: %y = add i32 %x, %s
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

; With many in use it is not worth another, since a `mad` is one instruction too.
define void @far_basis_under_pressure(i32 %b, i32 noundef %s, i1 %c, <32 x i32> %many) {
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
  call void (...) @use(i32 %y, <32 x i32> %many)
  br label %done
done:
  ret void
}

; One multiplication serves two steps, and goes where it dominates both.
define void @shared_step(i32 %b, i32 noundef %s, i1 %c) {
entry:
  ; check: $step = mul i32 %s, 3
  ; next: br i1 %c
  ; check: %y = add i32 %x, $step
  ; check: %z = sub i32 %x, $step
  %eight = shl i32 %s, 3
  %x = add i32 %b, %eight
  call void (...) @use(i32 %x)
  br i1 %c, label %up, label %down
up:
  %eleven = mul i32 %s, 11
  %y = add i32 %b, %eleven
  call void (...) @use(i32 %y)
  ret void
down:
  %five = mul i32 %s, 5
  %z = add i32 %b, %five
  call void (...) @use(i32 %z)
  ret void
}

; The source has the step already. It may overflow where the sums do not, so it loses `nsw`.
define void @existing_step(i32 %b, i32 noundef %s) {
  ; check: %three = mul i32 %s, 3
  ; check: %y = add i32 %x, %three
  %three = mul nsw i32 %s, 3
  %eight = shl i32 %s, 3
  %x = add i32 %b, %eight
  %eleven = mul i32 %s, 11
  %y = add i32 %b, %eleven
  call void (...) @use(i32 %three, i32 %x, i32 %y)
  ret void
}

; The nearest basis is 23 strides away, and the one before it only one.
define void @best_basis(i32 %b, i32 noundef %s) {
  ; check: %z = add i32 %x, %s
  %x = mul i32 %b, %s
  %far = add i32 %b, 24
  %y = mul i32 %far, %s
  %next = add i32 %b, 1
  %z = mul i32 %next, %s
  call void (...) @use(i32 %x, i32 %y, i32 %z)
  ret void
}

; The product dies only if both of its users are rewritten.
define void @shared_product(i32 %a, i32 %b, i32 noundef %s) {
  ; not: mul
  ; check: %y = sub i32 %w, %s
  ; next: %z = sub i32 %x, %s
  %eight = shl i32 %s, 3
  %w = sub i32 %a, %eight
  %x = sub i32 %b, %eight
  %nine = mul i32 %s, 9
  %y = sub i32 %a, %nine
  %z = sub i32 %b, %nine
  call void (...) @use(i32 %w, i32 %x, i32 %y, i32 %z)
  ret void
}

; The bases differ by a value.
define void @variable_base(i32 %b, i32 %s, i32 noundef %v) {
  ; check: %y = add i32 %x, %v
  %five = mul i32 %s, 5
  %x = add i32 %b, %five
  %moved = add i32 %b, %v
  %y = add i32 %moved, %five
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; The strides differ by a value.
define void @variable_stride(i32 %b, i32 %s, i32 noundef %v) {
  ; check: $step = shl i32 %v, 2
  ; next: %y = add i32 %x, $step
  %four = shl i32 %s, 2
  %x = add i32 %b, %four
  %longer = add i32 %s, %v
  %more = shl i32 %longer, 2
  %y = add i32 %b, %more
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; A shift is a product too.
define void @shift(i64 %b) {
  ; check: %y = add i64 %x, 24
  %x = shl nsw i64 %b, 3
  %c = add i64 %b, 3
  %y = shl i64 %c, 3
  call void (...) @use(i64 %x, i64 %y)
  ret void
}

; An index may be wider than the pointer.
define void @wide_index(ptr %p, i128 noundef %s) {
  ; check: %b = getelementptr [8 x i8], ptr %a, i128 %s
  %a = getelementptr inbounds i32, ptr %p, i128 %s
  %three = mul i128 %s, 3
  %b = getelementptr inbounds i32, ptr %p, i128 %three
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; The basis may be poison. What it shares with `%b` keeps its flags, and the rest loses them.
define void @basis_loses_flags(ptr %p, i32 %i, i32 %j, i64 noundef %s) {
  ; check: %k = mul nsw i32 %i, %j
  ; check: %two = shl i64 %s, 1
  ; next: %a = getelementptr [4 x i8], ptr %row, i64 %two
  ; next: %b = getelementptr [4 x i8], ptr %a, i64 %s
  %k = mul nsw i32 %i, %j
  %row = getelementptr inbounds i32, ptr %p, i32 %k
  %two = shl nsw i64 %s, 1
  %a = getelementptr inbounds i32, ptr %row, i64 %two
  %three = mul nsw i64 %s, 3
  %b = getelementptr inbounds i32, ptr %row, i64 %three
  call void (...) @use(ptr %a, ptr %b)
  ret void
}

; Either index may wrap, so the addresses need not be 16 bytes apart.
define void @wrapping_neighbour(ptr %p, i32 %i) {
  ; unchanged
  %j = add i32 %i, 3
  %a = getelementptr i32, ptr %p, i32 %j
  store i32 1, ptr %a
  %k = add i32 %i, 7
  %b = getelementptr i32, ptr %p, i32 %k
  store i32 2, ptr %b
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
  ; check: %b = getelementptr [4 x i8], ptr %a, i32 %width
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
  ; check: %b = getelementptr [12 x i8], ptr %a,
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
