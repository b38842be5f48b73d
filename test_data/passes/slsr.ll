; run: opt -passes=slsr -S

; Storing poison is harmless, so the first product may overflow; it loses `nsw` to become a basis.
define i32 @product(i32 %b, i32 %s, ptr %p) {
  %x = mul nsw i32 %b, %s
  store i32 %x, ptr %p
  %c = add i32 %b, 1
  %y = mul i32 %c, %s
  ret i32 %y
}

; The `or` is a sum only where its guard holds, so it becomes one.
define i32 @disjoint_or(i32 %b, i32 %s, i1 %guard) {
  %first = or disjoint i32 %b, 1
  %x = mul i32 %first, %s
  %second = add i32 %b, 2
  %y = mul i32 %second, %s
  %result = select i1 %guard, i32 %x, i32 %y
  ret i32 %result
}

define void @column(ptr %p, i32 %row, i32 %width) {
  %i = mul nsw i32 %row, %width
  %a = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %a
  %below = add nsw i32 %row, 1
  %j = mul nsw i32 %below, %width
  %b = getelementptr i32, ptr %p, i32 %j
  store i32 %x, ptr %b
  ret void
}

; Each is one `mad` already.
define i32 @declined(i32 %b, i32 %s) {
  %three = mul i32 %s, 3
  %x = add i32 %b, %three
  %ten = mul i32 %s, 10
  %y = add i32 %b, %ten
  %result = xor i32 %x, %y
  ret i32 %result
}

; `%a` is poison where its sum overflows, and is then unused. Computed exactly, it can serve `%b`.
define void @guarded_basis(ptr %p, i32 %i, i32 %s, i1 %first) {
entry:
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
