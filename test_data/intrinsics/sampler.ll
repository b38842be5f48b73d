; A sampler counts only in the independent texture mode.
; run: build -O0

define { float, float, float, float } @sample(i64 %texture, i64 %sampler, i32 %layer, float %x, float %dx, float %dy) {
  %texel = call { float, float, float, float } @llvm.nvvm.tex.1d.array.grad.v4f32.f32(i64 %texture, i64 %sampler, i32 %layer, float %x, float %dx, float %dy)
  ret { float, float, float, float } %texel
}
