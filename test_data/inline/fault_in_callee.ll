; The error is where the instruction was written, and comes once.
; run: build --arch sm_75

define internal void @wait() {
  call void @llvm.nvvm.cp.async.wait.all()
  ret void
}

define ptx_kernel void @first() {
  call void @wait()
  ret void
}

define ptx_kernel void @second() {
  call void @wait()
  ret void
}
