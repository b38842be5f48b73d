// The attributes that clang ignores on this target. Each becomes an annotation under the name of
// LLVM's attribute, which warpline applies to the kernel or the variable.
#pragma once

namespace __warpline {

struct __extent { unsigned __x, __y, __z; };

// Without arguments, a size that is chosen at the launch.
constexpr __extent __extent_of(unsigned __x = 0, unsigned __y = 1, unsigned __z = 1) {
  return {__x, __y, __z};
}

} // namespace __warpline

#undef __cluster_dims__
#define __cluster_dims__(...)                                                                      \
  __attribute__((annotate("nvvm.cluster_dim", ::__warpline::__extent_of(__VA_ARGS__))))

#undef __maxnreg__
#define __maxnreg__(...) __attribute__((annotate("nvvm.maxnreg", (unsigned)(__VA_ARGS__))))

// __block_size__((x, y, z)), with the size of a cluster as a second triple.
#undef __block_size__
#define __block_size__(...) __WARPLINE_BLOCK_SIZE(__VA_ARGS__, (1), )
#define __WARPLINE_BLOCK_SIZE(__block_size, __cluster_size, ...)                                   \
  __attribute__((annotate("nvvm.reqntid", ::__warpline::__extent_of __block_size),                 \
                 annotate("nvvm.cluster_dim", ::__warpline::__extent_of __cluster_size),           \
                 annotate("nvvm.blocksareclusters")))

// Host code would have to reach the variable through a pointer that the runtime fills in. clang
// gives it a copy of its own instead.
#undef __managed__
#ifdef __CUDA_ARCH__
#define __managed__ __attribute__((device, annotate("nvvm.managed")))
#else
#define __managed__                                                                                \
  _Pragma("GCC error \"warpline cannot compile host code with a __managed__ variable: use \
cudaMallocManaged, or compile this file with nvcc\"") __device__
#endif

// Hints that change no result.
#undef __inline_hint__
#define __inline_hint__
#undef __nv_pure__
#define __nv_pure__ __attribute__((pure))
