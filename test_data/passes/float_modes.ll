; run: opt -O0 -S

; The attribute becomes flags on float arithmetic, which can be inlined.
define float @unsafe(float %x, i32 %n) "unsafe-fp-math"="true" {
  ; not: "unsafe-fp-math"="true"
  ; check: fmul nnan contract afn float
  ; next: call contract afn float @llvm.sqrt.f32
  ; next: add i32
  %square = fmul nnan float %x, %x
  %root = call float @llvm.sqrt.f32(float %square)
  %m = add i32 %n, 1
  ret float %root
}

; Without it nothing is granted.
define float @safe(float %x) "unsafe-fp-math"="false" {
  ; check: fmul nnan float
  %square = fmul nnan float %x, %x
  ret float %square
}
