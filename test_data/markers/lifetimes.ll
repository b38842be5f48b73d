; Promotion takes a slot's markers with it, and lowering removes the rest.
; run: opt -passes=sroa -S
; run: opt -passes=strip-markers -S

declare void @use(ptr)

define i32 @slots(i32 %x) {
  %promoted = alloca i32
  %escapes = alloca i32
  %unused = alloca i32
  call void @llvm.lifetime.start.p0(ptr %promoted)
  call void @llvm.lifetime.start.p0(ptr %escapes)
  call void @llvm.lifetime.start.p0(ptr %unused)
  store i32 %x, ptr %promoted
  call void @use(ptr %escapes)
  %y = load i32, ptr %promoted
  call void @llvm.lifetime.end.p0(ptr %escapes)
  call void @llvm.lifetime.end.p0(ptr %promoted)
  ret i32 %y
}
