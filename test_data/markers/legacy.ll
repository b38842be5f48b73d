; Before LLVM 22 a marker had a size and any pointer.
; run: opt -passes=dce -S

define void @through_a_cast() {
  %slot = alloca i32
  %bytes = bitcast i32* %slot to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %bytes)
  call void @llvm.lifetime.end.p0i8(i64 -1, i8* %bytes)
  ret void
}

; The last marker may be what starts %a again, so none can stay.
define void @unknown_slot(i1 %which) {
  %a = alloca i8
  %b = alloca i8
  call void @llvm.lifetime.end.p0i8(i64 1, i8* %a)
  %either = select i1 %which, i8* %a, i8* %b
  call void @llvm.lifetime.start.p0i8(i64 1, i8* %either)
  store i8 0, i8* %either
  ret void
}

define void @part_of_a_slot() {
  %slot = alloca i8, i32 8
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %slot)
  ret void
}
