; The callee's liberties come along, and go no further.
; run: opt -passes=inline -S

define internal float @rough(float %x) "unsafe-fp-math"="true" {
  %sine = call float @llvm.sin.f32(float %x)
  ret float %sine
}

define float @exact(float %x) {
  %sine = call float @rough(float %x)
  %third = fdiv float %sine, 3.0
  ret float %third
}
