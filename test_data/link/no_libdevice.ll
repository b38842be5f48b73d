; run: build

define float @power(float %x, float %y) {
  %power = call float @llvm.pow.f32(float %x, float %y)
  ret float %power
}
