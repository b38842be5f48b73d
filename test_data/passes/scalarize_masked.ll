; run: opt -O0 -S

; Each lane has its guard and its own alignment, and one that is off keeps the other value.
define <2 x i16> @load(ptr %p, <2 x i1> %mask, <2 x i16> %other) {
  ; check: $on = extractelement <2 x i1> %mask, i32 0
  ; next: br i1 $on
  ; check: load i16, ptr $first, align 4
  ; check: phi <2 x i16> [ %other,
  ; check: $second = getelementptr [2 x i8], ptr %p, i32 1
  ; next: load i16, ptr $second, align 2
  %v = call <2 x i16> @llvm.masked.load.v2i16.p0(ptr align 4 %p, <2 x i1> %mask, <2 x i16> %other)
  ret <2 x i16> %v
}

; Before LLVM 22 the alignment was an argument.
define void @old_store(ptr %p, <2 x i1> %mask, <2 x i32> %v) {
  ; check: store i32 $x, ptr $first, align 8
  ; check: $y = extractelement <2 x i32> %v, i32 1
  ; next: store i32 $y, ptr $second, align 4
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %v, ptr %p, i32 8, <2 x i1> %mask)
  ret void
}

; The alignment is that of every pointer.
define <2 x i16> @gather(<2 x ptr> %p, <2 x i1> %mask) {
  ; check: $second = extractelement <2 x ptr> %p, i32 1
  ; next: load i16, ptr $second, align 4
  %v = call <2 x i16> @llvm.masked.gather.v2i16.v2p0(<2 x ptr> align 4 %p, <2 x i1> %mask, <2 x i16> poison)
  ret <2 x i16> %v
}

; Two lanes may have one address, and then the later wins.
define void @scatter(<2 x ptr> %p, <2 x i1> %mask) {
  ; check: store i8 1
  ; check: store i8 2
  call void @llvm.masked.scatter.v2i8.v2p0(<2 x i8> <i8 1, i8 2>, <2 x ptr> %p, <2 x i1> %mask)
  ret void
}

; The pointer advances only past a lane that is on. With no alignment stated, none is assumed.
define <2 x i32> @expand(ptr %p, <2 x i1> %mask) {
  ; check: load i32, ptr %p, align 1
  ; check: $at = phi ptr [ %p,
  ; check: load i32, ptr $at, align 1
  %v = call <2 x i32> @llvm.masked.expandload.v2i32(ptr %p, <2 x i1> %mask, <2 x i32> zeroinitializer)
  ret <2 x i32> %v
}

; So a later lane is only as aligned as one element.
define void @compress(ptr %p, <2 x i1> %mask) {
  ; check: $at = phi ptr [ %p,
  ; check: store i32 2, ptr $at, align 4
  call void @llvm.masked.compressstore.v2i32(<2 x i32> <i32 1, i32 2>, ptr align 8 %p, <2 x i1> %mask)
  ret void
}

; Lanes that share a byte have no addresses.
define void @packed_lanes(ptr %p, <2 x i1> %mask, <2 x i4> %v) {
  ; check: @llvm.masked.store.v2i4.p0
  call void @llvm.masked.store.v2i4.p0(<2 x i4> %v, ptr %p, <2 x i1> %mask)
  ret void
}
