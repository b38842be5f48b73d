; The copies share the array, and each starts it again. %ended must be alive for the second copy too.
; run: opt -passes=inline -S

define internal void @scratch(i32 %i) {
  %array = alloca [8 x i32]
  %ended = alloca [8 x i32]
  call void @llvm.lifetime.start.p0(ptr %array)
  %a = getelementptr i32, ptr %array, i32 %i
  store i32 1, ptr %a
  %b = getelementptr i32, ptr %ended, i32 %i
  store i32 2, ptr %b
  call void @llvm.lifetime.end.p0(ptr %array)
  call void @llvm.lifetime.end.p0(ptr %ended)
  ret void
}

define void @twice(i32 %i, i32 %j) {
  call void @scratch(i32 %i)
  call void @scratch(i32 %j)
  ret void
}
