; Only llc has these flags, so the PTX shows what they do.
; run: llc -O0 -o - -fp-contract=off -nvptx-prec-divf32=2 -nvptx-prec-sqrtf32=1 -nvptx-approx-log2f32
; run: llc -O0 -o - -nvptx-prec-divf32=1 -nvptx-prec-sqrtf32=0 -nvptx-approx-log2f32

; A flag on the command line takes away what the function grants.
define float @overruled(float %x) "unsafe-fp-math"="true" {
  %sum = call float @llvm.fmuladd.f32(float %x, float %x, float %x)
  %quotient = fdiv float %sum, %x
  %root = call float @llvm.sqrt.f32(float %quotient)
  ret float %root
}

; The approximations are for `float` alone.
define double @double(double %x) {
  %quotient = fdiv double 3.0, %x
  %root = call double @llvm.sqrt.f64(double %quotient)
  ret double %root
}

; It needs no libdevice.
define float @logarithm(float %x) {
  %y = call float @llvm.log2.f32(float %x)
  ret float %y
}
