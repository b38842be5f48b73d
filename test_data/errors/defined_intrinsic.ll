; Calls would ignore this body.
; run: build -o -

define float @llvm.sqrt.f32(float %x) {
  ret float %x
}
