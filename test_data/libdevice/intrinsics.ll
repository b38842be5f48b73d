; libdevice is found through CUDA_HOME, and serves the intrinsics that PTX lacks.
; run: build -O0 --emit llvm

declare float @__nv_erff(float)

define float @by_name(float %x) {
  %y = call float @__nv_erff(float %x)
  ret float %y
}

define <2 x half> @lane_by_lane(<2 x half> %x, <2 x half> %y) {
  %power = call <2 x half> @llvm.pow.v2f16(<2 x half> %x, <2 x half> %y)
  ret <2 x half> %power
}

define double @wide_exponent(double %x, i64 %n) {
  %scaled = call double @llvm.ldexp.f64.i64(double %x, i64 %n)
  ret double %scaled
}

define { float, i32 } @one_through_memory(float %x) {
  %parts = call { float, i32 } @llvm.frexp.f32.i32(float %x)
  ret { float, i32 } %parts
}

define { float, float } @two_through_memory(float %x) {
  %both = call { float, float } @llvm.sincos.f32(float %x)
  ret { float, float } %both
}

define float @only_the_exact_one(float %x) {
  %rough = call afn float @llvm.sin.f32(float %x)
  %exact = call float @llvm.sin.f32(float %rough)
  ret float %exact
}
