; run: opt -O0 -S

; Stand-ins for libdevice.
define float @__nv_sinf(float %x) {
  ; unchanged
  ret float %x
}

define double @__nv_exp2(double %x) {
  ; unchanged
  ret double %x
}

define float @__nv_ldexpf(float %x, i32 %exponent) {
  ; unchanged
  ret float %x
}

define float @__nv_frexpf(float %x, ptr %exponent) {
  ; unchanged
  ret float %x
}

define void @__nv_sincosf(float %x, ptr %sine, ptr %cosine) {
  ; unchanged
  ret void
}

; The hardware's sine serves only with `afn`.
define float @sine(float %x) {
  ; check: %rough = call afn float @llvm.sin.f32
  ; next: call float @__nv_sinf(float %rough)
  %rough = call afn float @llvm.sin.f32(float %x)
  %exact = call float @llvm.sin.f32(float %rough)
  ret float %exact
}

; Its `ex2` serves for any `float`, and for no `double`.
define double @power_of_two(float %x, double %y) {
  ; check: call float @llvm.exp2.f32
  ; next: call double @__nv_exp2(double %y)
  %single = call float @llvm.exp2.f32(float %x)
  %double = call afn double @llvm.exp2.f64(double %y)
  ret double %double
}

; Lane by lane, and by way of `float`.
define <2 x half> @halves(<2 x half> %v) {
  ; check: $lane = extractelement <2 x half> %v, i32 1
  ; next: $wide = fpext half $lane to float
  ; next: $sine = call float @__nv_sinf(float $wide)
  ; next: $narrow = fptrunc float $sine to half
  ; next: half $narrow, i32 1
  %sines = call <2 x half> @llvm.sin.v2f16(<2 x half> %v)
  ret <2 x half> %sines
}

; A wide exponent is clamped before it is cut, and a narrow one keeps its sign.
define float @exponents(float %x, i64 %wide, i8 %narrow) {
  ; check: @llvm.smin.i64(i64 %wide, i64 2147483647)
  ; next: @llvm.smax.i64(i64 $clamped, i64 -2147483648)
  ; next: trunc
  ; check: sext i8 %narrow to i32
  %y = call float @llvm.ldexp.f32.i64(float %x, i64 %wide)
  %z = call float @llvm.ldexp.f32.i8(float %y, i8 %narrow)
  ret float %z
}

; The slot for the second result is allocated once, outside the loop.
define void @second_result(float %x, i1 %again) {
entry:
  ; check: $slot = alloca
  ; next: br label %loop
  ; check: @__nv_frexpf(float %x, ptr $slot)
  ; next: load i32, ptr $slot
  br label %loop
loop:
  %parts = call { float, i32 } @llvm.frexp.f32.i32(float %x)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The sine comes first.
define { float, float } @two_results(float %x) {
  ; check: @__nv_sincosf(float %x, ptr $first, ptr $second)
  ; next: $sine = load float, ptr $first
  ; check: float $sine, 0
  %both = call { float, float } @llvm.sincos.f32(float %x)
  ret { float, float } %both
}
