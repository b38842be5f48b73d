// Each of the family is one relaxed instruction at its scope.
// has: atom.relaxed.gpu.global.add.f32
// has: atom.relaxed.cta.global.max.u32
// has: atom.relaxed.sys.global.min.s64
// has: atom.relaxed.gpu.global.inc.u32
// has: atom.relaxed.gpu.global.exch.b128
// has: atom.relaxed.cta.global.add.v4.f32
// has: atom.add.noftz.bf16x2
// lacks: fence
// lacks: membar
#include <cuda_bf16.h>

// Programs add overloads for the types that CUDA leaves out.
__device__ long long atomicAdd(long long *p, long long x) {
  return atomicAdd((unsigned long long *)p, (unsigned long long)x);
}

__device__ unsigned word;
__device__ long long wide;
__device__ float total;

extern "C" __global__ void check() {
  assert(atomicMax_block(&word, 0x80000000) == 0 && atomicMax_block(&word, 1) == 0x80000000);
  assert(atomicExch(&word, 2) == 0x80000000 && atomicInc(&word, 2) == 2 && word == 0);
  assert(atomicDec(&word, 7) == 0 && atomicSub(&word, 2) == 7 && atomicCAS(&word, 5, 6) == 5);
  assert(atomicAnd(&word, 3) == 6 && atomicOr(&word, 8) == 2 && atomicXor(&word, 3) == 10);
  assert(atomicMin_system(&wide, -5) == 0 && atomicAdd(&wide, 1) == -5 && wide == -4);
  assert(atomicAdd(&total, 1.5f) == 0 && atomicExch(&total, 4) == 1.5f && total == 4);
}

// Nothing uses the results, and the instructions must stay.
extern "C" __global__ void vectors(float4 *sums, int4 *pairs, __nv_bfloat162 *halves) {
  atomicAdd_block(sums, make_float4(1, 2, 3, 4));
  atomicExch(pairs, make_int4(1, 2, 3, 4));
  atomicAdd(halves, halves[1]);
}
