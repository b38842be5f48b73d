; None of these calls may be inlined, but for one of the two in the cycle.
; run: opt -passes=inline -S

define internal void @even() alwaysinline {
  call void @odd()
  ret void
}

define internal void @odd() alwaysinline {
  call void @even()
  ret void
}

define weak void @replaceable() {
  ret void
}

define internal void @forbidden() noinline {
  ret void
}

define internal void @grows_the_stack(i32 %n) alwaysinline {
  %buffer = alloca i8, i32 %n
  ret void
}

define internal void @variadic(...) {
  ret void
}

define internal float @flushes(float %x) "denormal-fp-math-f32"="preserve-sign" {
  %square = fmul float %x, %x
  ret float %square
}

define void @caller(i32 %n, float %x) {
  call void @even()
  call void @replaceable()
  call void @forbidden()
  call void @grows_the_stack(i32 %n)
  call void (...) @variadic(i32 %n)
  call float @flushes(float %x)
  ret void
}
