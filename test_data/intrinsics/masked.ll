; run: opt -passes=dce -S

define <2 x i16> @load(ptr %p, <2 x i1> %mask, <2 x i16> %other) {
  %v = call <2 x i16> @llvm.masked.load.v2i16.p0(ptr align 4 %p, <2 x i1> %mask, <2 x i16> %other)
  ret <2 x i16> %v
}

define void @old_scatter(<1 x ptr> %p, <1 x i1> %mask, <1 x i32> %v) {
  call void @llvm.masked.scatter.v1i32.v1p0(<1 x i32> %v, <1 x ptr> %p, i32 4, <1 x i1> %mask)
  ret void
}
