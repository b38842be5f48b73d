; run: opt -passes=load-store-vectorizer -S

define void @pair(ptr %from, ptr %to) {
  %from.y = getelementptr i8, ptr %from, i64 4
  %x = load float, ptr %from, align 8
  %y = load float, ptr %from.y
  %to.y = getelementptr i8, ptr %to, i64 4
  store float %y, ptr %to, align 8
  store float %x, ptr %to.y
  ret void
}

define i32 @unaligned(ptr %p) {
  %p.y = getelementptr i8, ptr %p, i64 4
  %x = load i32, ptr %p, align 4
  %y = load i32, ptr %p.y
  %sum = add i32 %x, %y
  ret i32 %sum
}

define i32 @store_in_the_way(ptr %p, ptr %q) {
  %p.y = getelementptr i8, ptr %p, i64 4
  %x = load i32, ptr %p, align 8
  store i32 0, ptr %q
  %y = load i32, ptr %p.y
  %sum = add i32 %x, %y
  ret i32 %sum
}
