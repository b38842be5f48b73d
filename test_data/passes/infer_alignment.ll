; run: opt -passes=infer-alignment -S

declare void @use(...)

define <2 x i32> @even_index(ptr align 16 %p, i64 %i) {
  ; check: load <2 x i32>, ptr %at, align 8
  %even = shl i64 %i, 1
  %at = getelementptr i32, ptr %p, i64 %even
  %v = load <2 x i32>, ptr %at, align 4
  ret <2 x i32> %v
}

define <2 x i32> @any_index(ptr align 16 %p, i64 %i) {
  ; unchanged
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load <2 x i32>, ptr %at, align 4
  ret <2 x i32> %v
}

; A slot can have any alignment, and a parameter cannot.
define void @copy_to_a_slot(ptr %p) {
  ; check: alloca [32 x i8], align 16
  ; next: (ptr align 16 %slot, ptr align 4 %p,
  %slot = alloca [8 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %slot, ptr align 4 %p, i64 32, i1 false)
  call void (...) @use(ptr %slot)
  ret void
}
