; run: build --arch sm_80

define void @unknown_mode(i32 %mode) {
  %r = call { i32, i1 } @llvm.nvvm.shfl.sync.i32(i32 -1, i32 %mode, i32 0, i32 1, i32 31)
  ret void
}

define void @negative_mode() {
  call void @llvm.nvvm.membar(i32 -1)
  ret void
}

define void @needs_clusters() {
  call void @llvm.nvvm.membar(i32 4)
  ret void
}
