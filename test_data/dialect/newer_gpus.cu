// flags: --arch sm_100a
// has: fma.rz.f32x2
// has: barrier.cluster.arrive
#include <cooperative_groups.h>

static_assert(__CUDA_ARCH_SPECIFIC__ == 1000 && __CUDA_ARCH_FAMILY_SPECIFIC__ == 1000, "");
static_assert(__CUDA_API_VER_MAJOR__ == CUDART_VERSION / 1000, "");

extern "C" __global__ void pairs(float2 *p) {
  p[0] = __ffma2_rz(p[1], p[2], p[3]);
  cooperative_groups::this_cluster().sync();
}
