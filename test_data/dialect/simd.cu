// The intrinsics on packed lanes, against their definitions on one lane at a time.
// lacks: vset
// lacks: vsub

template <int Lanes, bool Signed, class Scalar>
__device__ __noinline__ unsigned lanewise(unsigned a, unsigned b, Scalar scalar) {
  const int bits = 32 / Lanes, mask = (1 << bits) - 1, low = Signed ? -(1 << (bits - 1)) : 0;
  unsigned result = 0;
  for (int at = 0; at < 32; at += bits) {
    int x = (((a >> at) - low) & mask) + low, y = (((b >> at) - low) & mask) + low;
    result |= unsigned(scalar(x, y, low, low + mask) & mask) << at;
  }
  return result;
}

#define SAME(call, lanes, is_signed, scalar)                                                       \
  assert(call == (lanewise<lanes, is_signed>(a, b, [](int x, int y, int low, int high) {           \
           return scalar;                                                                          \
         })))
#define BOTH(name, is_signed, scalar)                                                              \
  SAME(name##2(a, b), 2, is_signed, scalar);                                                       \
  SAME(name##4(a, b), 4, is_signed, scalar)

__device__ __noinline__ void compare(unsigned a, unsigned b) {
  BOTH(__vadd, false, x + y);
  BOTH(__vsub, false, x - y);
  BOTH(__vaddss, true, max(low, min(x + y, high)));
  BOTH(__vsubss, true, max(low, min(x - y, high)));
  BOTH(__vaddus, false, min(x + y, high));
  BOTH(__vsubus, false, max(x - y, low));
  BOTH(__vavgs, true, (x + y + (x + y >= 0)) >> 1);
  BOTH(__vmaxs, true, max(x, y));
  BOTH(__vminu, false, min(x, y));
  BOTH(__vcmpne, false, -(x != y));
  BOTH(__vcmplts, true, -(x < y));
  BOTH(__vsetleu, false, int(x <= y));
  SAME(__vabsss4(a), 4, true, min(abs(x), high));
  SAME(__vabsdiffs2(a, b), 2, true, abs(x - y));
}

extern "C" __global__ void check() {
  const unsigned words[] = {0, 0x7fff8000, 0x80007f80, 0xffff0001, 0x01fe81ff, 0x9c3a55d7};
  for (unsigned a : words)
    for (unsigned b : words)
      compare(a, b);
}
