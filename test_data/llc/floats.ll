; run: llc -O0 -o -
; run: llc -O0 -o - -fp-contract=fast -nvptx-prec-divf32=0 -nvptx-prec-sqrtf32=0
; run: llc -O0 -o - -nvptx-fma-level=0 -nvptx-prec-divf32=1 -denormal-fp-math-f32=preserve-sign

define float @mixed(float %a, float %b) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %a
  %either = call float @llvm.fmuladd.f32(float %sum, float %a, float %b)
  %quotient = fdiv float %either, %b
  %root = call float @llvm.sqrt.f32(float %quotient)
  ret float %root
}
