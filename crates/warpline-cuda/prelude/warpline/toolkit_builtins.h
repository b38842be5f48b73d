// The functions that the toolkit's headers call and expect nvcc to have built in.
#pragma once

#define __WARPLINE_BUILTIN extern "C" inline __device__ __attribute__((always_inline, nodebug))

__WARPLINE_BUILTIN unsigned short __nv_bswap16_impl(unsigned short __x) {
  return __builtin_bswap16(__x);
}
__WARPLINE_BUILTIN unsigned __nv_bswap32_impl(unsigned __x) { return __builtin_bswap32(__x); }
__WARPLINE_BUILTIN unsigned long long __nv_bswap64_impl(unsigned long long __x) {
  return __builtin_bswap64(__x);
}

// Behind __dp4a and __dp2a_lo and __dp2a_hi.
#define __WARPLINE_DOT_PRODUCTS(__s, _Int)                                                         \
  namespace __warpline {                                                                           \
  __device__ _Int __dot4(_Int, _Int, _Int) __asm__("llvm.nvvm.idp4a." #__s "." #__s);              \
  __device__ _Int __dot2(_Int, _Int, bool, _Int) __asm__("llvm.nvvm.idp2a." #__s "." #__s);        \
  }                                                                                                \
  __WARPLINE_BUILTIN _Int __nv_idp4a_##__s##_##__s##_impl(_Int __a, _Int __b, _Int __c) {          \
    return __warpline::__dot4(__a, __b, __c);                                                      \
  }                                                                                                \
  __WARPLINE_BUILTIN _Int __nv_idp2a_lo_##__s##_##__s##_impl(_Int __a, _Int __b, _Int __c) {       \
    return __warpline::__dot2(__a, __b, false, __c);                                               \
  }                                                                                                \
  __WARPLINE_BUILTIN _Int __nv_idp2a_hi_##__s##_##__s##_impl(_Int __a, _Int __b, _Int __c) {       \
    return __warpline::__dot2(__a, __b, true, __c);                                                \
  }

__WARPLINE_DOT_PRODUCTS(s, int)
__WARPLINE_DOT_PRODUCTS(u, unsigned)

// Behind __isGridConstant and the conversions of its addresses.
__WARPLINE_BUILTIN unsigned __nv_isGridConstant_impl(const void *__pointer) {
  unsigned __is;
  __asm__("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }"
          : "=r"(__is)
          : "l"(__pointer));
  return __is;
}
__WARPLINE_BUILTIN size_t __nv_cvta_generic_to_param_impl(const void *__pointer) {
  size_t __offset;
  __asm__("cvta.to.param.u64 %0, %1;" : "=l"(__offset) : "l"(__pointer));
  return __offset;
}
__WARPLINE_BUILTIN void *__nv_cvta_param_to_generic_impl(size_t __offset) {
  void *__pointer;
  __asm__("cvta.param.u64 %0, %1;" : "=l"(__pointer) : "l"(__offset));
  return __pointer;
}

#undef __WARPLINE_BUILTIN
#undef __WARPLINE_DOT_PRODUCTS
