// With fast math each of these is its intrinsic, which has no branch and no fused sum.
// flags: --clang-arg=-fgpu-approx-transcendentals
// has: tanh.approx.f32
// has: sin.approx
// lacks: fma
// lacks: bra

extern "C" __global__ void fast(float *x) {
  x[0] = expf(x[0]), x[1] = exp10f(x[1]), x[2] = logf(x[2]), x[3] = log10f(x[3]);
  x[4] = powf(x[4], x[5]), x[6] = tanf(x[6]), x[7] = tanhf(x[7]), x[8] = sin(x[8]);
}
