; run: build -O0 --arch sm_80
; run: build -O0 --arch sm_75

define { i32, i32, i32, i32 } @sparse(i32 %a0, i32 %a1, i32 %b0, i32 %b1, i32 %c, i32 %metadata) {
  %d = call { i32, i32, i32, i32 } @llvm.nvvm.mma.sp.ordered.metadata.m16n8k32.row.col.satfinite.s8.u8(i32 %a0, i32 %a1, i32 %b0, i32 %b1, i32 %c, i32 %c, i32 %c, i32 %c, i32 %metadata, i32 1)
  ret { i32, i32, i32, i32 } %d
}
