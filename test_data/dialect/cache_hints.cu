// A hinted load sees the stores before it, whatever the size of its type.
// has: ld.global.ca.u8
// has: ld.global.cg.u16
// has: ld.global.cs.u32
// has: ld.global.lu.b64
// has: ld.global.cv.v4.b32
// has: st.global.wb.u8
// has: st.global.cg.v4.b32
// has: st.global.cs.b16
// has: st.global.wt.b64
#include <cuda_fp16.h>

__device__ signed char byte;
__device__ char2 bytes;
__device__ float number;
__device__ short4 shorts;
__device__ double2 doubles;
__device__ half halves[2];

extern "C" __global__ void check() {
  __stwb(&byte, -3);
  assert(__ldca(&byte) == -3);
  __stcs(&bytes, make_char2(1, -2));
  assert(__ldcg(&bytes).y == -2);
  for (int round = 1; round < 3; ++round) {
    number = round;
    assert(__ldcs(&number) == round);
  }
  __stwt(&shorts, make_short4(1, 2, 3, -4));
  assert(__ldlu(&shorts).w == -4);
  __stcg(&doubles, make_double2(0.5, 0.25));
  assert(__ldcv(&doubles).y == 0.25);
  __stcs(halves, __ldcs(halves + 1));
}
