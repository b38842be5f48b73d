// The device functions that clang lacks.
#pragma once

// clang's has only 32 bits.
__WARPLINE_PREFERRED clock_t clock() { return clock64(); }

#if __WARPLINE_SINCE(75)
// With fast math, clang's tanhf has been made to call this.
extern "C" inline __device__ __attribute__((always_inline, nodebug)) float
__warpline_tanh_approx(float __x) {
  float __result;
  __asm__("tanh.approx.f32 %0, %1;" : "=f"(__result) : "f"(__x));
  return __result;
}

__WARPLINE_DEVICE float __tanhf(float __x) { return __warpline_tanh_approx(__x); }
#endif

#if __WARPLINE_SINCE(80)
// clang has only the unsigned one, which would turn a negative sum into a large number.
__WARPLINE_DEVICE int __reduce_add_sync(unsigned __mask, int __value) {
  return __nvvm_redux_sync_add(__value, __mask);
}
#endif

// The driver supplies it, as it does malloc.
extern "C" __device__ void *__cuda_syscall_aligned_malloc(size_t, size_t);

__WARPLINE_DEVICE void *__nv_aligned_device_malloc(size_t __size, size_t __alignment) {
  return __cuda_syscall_aligned_malloc(__size, __alignment);
}

#if __WARPLINE_SINCE(100)

// Arithmetic on both lanes of a float2 in one instruction.
#define __WARPLINE_PACKED(__opcode, __operands, ...)                                               \
  unsigned long long __result;                                                                     \
  if (__nvvm_reflect("__CUDA_FTZ"))                                                                \
    __asm__(__opcode ".ftz.f32x2 %0, " __operands ";" : "=l"(__result) : __VA_ARGS__);             \
  else                                                                                             \
    __asm__(__opcode ".f32x2 %0, " __operands ";" : "=l"(__result) : __VA_ARGS__);                 \
  return __builtin_bit_cast(float2, __result);

#define __WARPLINE_PAIR(__value) "l"(__warpline::__to_bits(__value))

#define __WARPLINE_ROUNDED(__mode, __rounding)                                                     \
  __WARPLINE_DEVICE float2 __fadd2_##__mode(float2 __x, float2 __y) {                              \
    __WARPLINE_PACKED("add" __rounding, "%1, %2", __WARPLINE_PAIR(__x), __WARPLINE_PAIR(__y))      \
  }                                                                                                \
  __WARPLINE_DEVICE float2 __fmul2_##__mode(float2 __x, float2 __y) {                              \
    __WARPLINE_PACKED("mul" __rounding, "%1, %2", __WARPLINE_PAIR(__x), __WARPLINE_PAIR(__y))      \
  }                                                                                                \
  __WARPLINE_DEVICE float2 __ffma2_##__mode(float2 __x, float2 __y, float2 __z) {                  \
    __WARPLINE_PACKED("fma" __rounding, "%1, %2, %3", __WARPLINE_PAIR(__x), __WARPLINE_PAIR(__y),  \
                      __WARPLINE_PAIR(__z))                                                        \
  }

__WARPLINE_ROUNDED(rn, ".rn")
__WARPLINE_ROUNDED(rz, ".rz")
__WARPLINE_ROUNDED(rd, ".rm")
__WARPLINE_ROUNDED(ru, ".rp")

#undef __WARPLINE_PACKED
#undef __WARPLINE_PAIR
#undef __WARPLINE_ROUNDED
#endif
