; run: opt -passes=memcpyopt -S

@table = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4]

declare void @use(...)

; No call changes a constant.
define i32 @constant(i64 %i) {
  ; not: alloca
  ; check: ptr @table
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 @table, i64 16, i1 false)
  call void (...) @use()
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; Nothing is written in between.
define i32 @unchanged_source(ptr %p, i64 %i) {
  ; not: alloca
  ; check: %at = getelementptr [4 x i8], ptr %p
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 %p, i64 16, i1 false)
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; The store may change the original.
define i32 @changed_source(ptr %p, ptr %q, i64 %i) {
  ; unchanged
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 %p, i64 16, i1 false)
  store i32 0, ptr %q
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; The copy is written too.
define i32 @changed_copy(i64 %i) {
  ; unchanged
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 @table, i64 16, i1 false)
  store i32 0, ptr %copy
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; Its address can be told from that of the original.
define i32 @escapes(i64 %i) {
  ; unchanged
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 @table, i64 16, i1 false)
  call void (...) @use(ptr %copy)
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; The original may end sooner than the slot.
define i32 @in_part(ptr %p, i64 %i) {
  ; unchanged
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 %p, i64 8, i1 false)
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; The load relies on the alignment of the slot.
define i32 @misaligned(ptr %p, i64 %i) {
  ; unchanged
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 1 %p, i64 16, i1 false)
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; A result that was returned by value: the original lives on.
define i32 @result(i64 %j, i64 %i) {
  ; check: %built = alloca
  ; not: alloca
  ; not: @llvm.lifetime.end.p0
  %copy = alloca [4 x i32]
  %built = alloca [4 x i32]
  call void @llvm.lifetime.start.p0(ptr %built)
  %to = getelementptr i32, ptr %built, i64 %j
  store i32 7, ptr %to
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 %built, i64 16, i1 false)
  call void @llvm.lifetime.end.p0(ptr %built)
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}
