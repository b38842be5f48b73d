// What C++ leaves undefined and nvcc does not, and overloads that clang chooses otherwise.
// has: sqrt.rn.f32
// has: add.rn.f32
// has: %clock64
// has: dp4a.s32.s32

__device__ __noinline__ float punned(float *number, int *bits) {
  *number = 1;
  *bits = 0x40000000;
  return *number;
}

__device__ int forgets_to_return(int *p) { *p = 7; }

__device__ float cell;
__device__ volatile float two = 2, tenth = 0.1f;

extern "C" __global__ void check() {
  assert(punned(&cell, (int *)&cell) == 2);
  int written = 0;
  forgets_to_return(&written);
  assert(written == 7);

  assert((int)3e10f == INT_MAX && (int)-INFINITY == INT_MIN && (unsigned)-1.5f == 0);
  assert((unsigned char)(150 * two) == 44 && (short)(20000 * two) == -25536);

  static_assert(sizeof(pow(1.0f, 2)) == 8 && sizeof(std::pow(1.0f, 2)) == 8, "");
  static_assert(sizeof(pow(1.0f, 2.0f)) == 4 && sizeof(clock()) == 8, "");
  assert(scalbln(0.0 * two, 1L << 40) == 0 && isnan(nanf("")));
  assert(__float_as_int(sqrtf(two)) == 0x3fb504f3 && __fadd_rn(tenth * 10, -1) == 0);
  assert(__reduce_add_sync(1, -1) < 0 && clock() >= 0);
  assert(__dp4a(0x01ff0203, 0x02020202, 1) == 11 && __dp2a_hi(0x00020003u, 0x04050000u, 0u) == 23);
  assert(__nv_bswap32(0x01020304) == 0x04030201);
}
