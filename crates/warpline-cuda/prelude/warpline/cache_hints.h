// Loads and stores of global memory with a cache operator, such as __ldcs and __stcg.
//
// The headers of half and bfloat16 bring overloads of their own.
#pragma once

namespace __warpline {

template <class _Type, class... _Types> struct __is_one_of { static const bool __value = false; };
template <class _Type, class _First, class... _Rest>
struct __is_one_of<_Type, _First, _Rest...> {
  static const bool __value = __is_same(_Type, _First) || __is_one_of<_Type, _Rest...>::__value;
};

// CUDA's types for these. Each is aligned to its size, so one instruction moves it.
template <class _Type>
using __hinted =
    __if<__is_one_of<_Type, float, float4, int4, uint4, int, unsigned, float2, int2, uint2, double,
                     double2, char, signed char, unsigned char, short, unsigned short, long,
                     unsigned long, long long, unsigned long long, char2, char4, uchar2, uchar4,
                     short2, short4, ushort2, ushort4, longlong2, ulonglong2>::__value,
         _Type>;

// A value in the registers that an instruction names: one word, a pair of them, or four.
union __registers {
  unsigned __words[4];
  unsigned long long __pair;
};

} // namespace __warpline

#define __WARPLINE_LOAD(__hint)                                                                    \
  template <class _Type>                                                                           \
  __WARPLINE_DEVICE __warpline::__hinted<_Type> __ld##__hint(const _Type *__address) {             \
    __warpline::__registers __r;                                                                   \
    if (sizeof(_Type) == 16)                                                                       \
      __asm__ volatile("ld.global." #__hint ".v4.b32 {%0, %1, %2, %3}, [%4];"                      \
                       : "=r"(__r.__words[0]), "=r"(__r.__words[1]), "=r"(__r.__words[2]),         \
                         "=r"(__r.__words[3])                                                      \
                       : "l"(__cvta_generic_to_global(__address))                                  \
                       : "memory");                                                                \
    else if (sizeof(_Type) == 8)                                                                   \
      __asm__ volatile("ld.global." #__hint ".b64 %0, [%1];"                                       \
                       : "=l"(__r.__pair)                                                          \
                       : "l"(__cvta_generic_to_global(__address))                                  \
                       : "memory");                                                                \
    else                                                                                           \
      __asm__ volatile("ld.global." #__hint ".u%2 %0, [%1];"                                       \
                       : "=r"(__r.__words[0])                                                      \
                       : "l"(__cvta_generic_to_global(__address)), "n"(8 * sizeof(_Type))          \
                       : "memory");                                                                \
    _Type __value;                                                                                 \
    __builtin_memcpy(&__value, &__r, sizeof(_Type));                                               \
    return __value;                                                                                \
  }

#define __WARPLINE_STORE(__hint)                                                                   \
  template <class _Type>                                                                           \
  __WARPLINE_DEVICE void __st##__hint(_Type *__address, __warpline::__hinted<_Type> __value) {     \
    __warpline::__registers __r = {};                                                              \
    __builtin_memcpy(&__r, &__value, sizeof(_Type));                                               \
    if (sizeof(_Type) == 16)                                                                       \
      __asm__ volatile("st.global." #__hint ".v4.b32 [%0], {%1, %2, %3, %4};"                      \
                       :                                                                           \
                       : "l"(__cvta_generic_to_global(__address)), "r"(__r.__words[0]),            \
                         "r"(__r.__words[1]), "r"(__r.__words[2]), "r"(__r.__words[3])             \
                       : "memory");                                                                \
    else if (sizeof(_Type) == 8)                                                                   \
      __asm__ volatile("st.global." #__hint ".b64 [%0], %1;"                                       \
                       :                                                                           \
                       : "l"(__cvta_generic_to_global(__address)), "l"(__r.__pair)                 \
                       : "memory");                                                                \
    else                                                                                           \
      __asm__ volatile("st.global." #__hint ".u%2 [%0], %1;"                                       \
                       :                                                                           \
                       : "l"(__cvta_generic_to_global(__address)), "r"(__r.__words[0]),            \
                         "n"(8 * sizeof(_Type))                                                    \
                       : "memory");                                                                \
  }

__WARPLINE_LOAD(ca)
__WARPLINE_LOAD(cg)
__WARPLINE_LOAD(cs)
__WARPLINE_LOAD(lu)
__WARPLINE_LOAD(cv)
__WARPLINE_STORE(wb)
__WARPLINE_STORE(cg)
__WARPLINE_STORE(cs)
__WARPLINE_STORE(wt)

#undef __WARPLINE_LOAD
#undef __WARPLINE_STORE
