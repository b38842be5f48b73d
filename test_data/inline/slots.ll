; The copies share the array, which stays in memory, but not the scalar, which need not.
; run: opt -passes=inline -S

define internal i32 @lookup(i32 %i) {
  %scalar = alloca i32
  %array = alloca [8 x i32]
  %at = getelementptr i32, ptr %array, i32 %i
  %value = load i32, ptr %scalar
  store i32 %value, ptr %at
  ret i32 %i
}

define i32 @thrice(i32 %i) {
  %first = call i32 @lookup(i32 %i)
  %second = call i32 @lookup(i32 %first)
  %third = call i32 @lookup(i32 %second)
  ret i32 %third
}
