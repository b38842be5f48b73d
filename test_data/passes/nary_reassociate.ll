; run: opt -passes=nary-reassociate -S

; `%ac` may overflow where the whole sum does not, so it loses `nsw`.
define i32 @sum(i32 %a, i32 %b, i32 %c, ptr %p) {
  %ac = add nsw i32 %a, %c
  store i32 %ac, ptr %p
  %ab = add nsw i32 %a, %b
  %abc = add nsw i32 %ab, %c
  ret i32 %abc
}

define i32 @maximum(i32 %a, i32 %b, i32 %c, ptr %p) {
  %ac = call i32 @llvm.smax.i32(i32 %a, i32 %c)
  store i32 %ac, ptr %p
  %ab = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  %abc = call i32 @llvm.smax.i32(i32 %ab, i32 %c)
  ret i32 %abc
}

define void @address(ptr %p, i32 %i, i32 %j) {
  %a = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %a
  %k = add nsw i32 %i, %j
  %b = getelementptr i32, ptr %p, i32 %k
  store i32 %x, ptr %b
  ret void
}

declare i32 @llvm.smax.i32(i32, i32)
