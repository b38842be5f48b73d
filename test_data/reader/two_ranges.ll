; A call's own range counts where it is narrower than its declaration's.
; run: opt -S

declare range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define i32 @f() {
  %narrower = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !{i32 0, i32 256}
  %wider = call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !{i32 0, i32 4096}
  %sum = add i32 %narrower, %wider
  ret i32 %sum
}
