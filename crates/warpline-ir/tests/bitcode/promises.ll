; Each promise that the IR keeps. A type that one function alone uses is in that function's block.
declare void @arguments(ptr captures(none) writeonly, ptr readnone nonnull dereferenceable(12)) memory(argmem: write)
declare ptr @returns(ptr captures(ret: address, provenance), ptr captures(address_is_null), ptr captures(read_provenance, ret: none)) memory(read, argmem: readwrite)

define i32 @accesses(ptr %p) {
  %q = load ptr, ptr %p, !nonnull !0, !noundef !0, !dereferenceable !1
  %x = load i32, ptr %q, !tbaa !5
  store float 0.0, ptr %p, !tbaa !8
  ret i32 %x
}

define void @markers(i1 %holds, ptr %unknown) {
  %slot = alloca [3 x i32]
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.assume(i1 %holds)
  store i32 0, ptr %slot, !tbaa !5
  call void @arguments(ptr %slot, ptr %slot)
  call void %unknown(ptr captures(none) %slot) memory(argmem: read, inaccessiblemem: readwrite)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

define void @loops(i1 %more, i32 %case) {
  br label %disable
disable:
  br i1 %more, label %disable, label %enable, !llvm.loop !10
enable:
  br i1 %more, label %enable, label %full, !llvm.loop !11
full:
  switch i32 %case, label %full [ i32 0, label %count ], !llvm.loop !12
count:
  br label %count, !llvm.loop !13
}

!0 = !{}
!1 = !{i64 16}
!2 = !{!"C++"}
!3 = !{!"char", !2, i64 0}
!4 = !{!"int", !3, i64 0}
!5 = !{!4, !4, i64 0}
!6 = !{!"float", !3, i64 0}
!7 = !{!"Pair", !4, i64 0, !6, i64 4}
!8 = !{!7, !6, i64 4}
!10 = distinct !{!10, !{!"llvm.loop.unroll.count", i32 1}}
!11 = distinct !{!11, !{!"llvm.loop.mustprogress"}, !{!"llvm.loop.unroll.enable"}}
!12 = distinct !{!12, !{!"llvm.loop.unroll.full"}}
!13 = distinct !{!13, !{!"llvm.loop.unroll.count", i32 4}, !{!"llvm.loop.unroll.runtime.disable"}}
