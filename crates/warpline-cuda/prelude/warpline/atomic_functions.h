// atomicAdd and its family: each is one relaxed instruction, for the device unless its name ends
// in _block or _system.
//
// The overloads are exactly CUDA's, since programs add their own for the other types.
#pragma once

#include "atomic_operations.h"

namespace __warpline {

template <class _Operation, int _Scope, class _Type, class... _Values>
__WARPLINE_DEVICE _Type __relaxed(_Type *__address, _Values... __values) {
  auto __old = _Operation::__run(__as_bits(__address), __to_bits(__values)..., __NV_ATOMIC_RELAXED,
                                 _Scope);
  return __builtin_bit_cast(_Type, __old);
}

template <class _Type>
using __16_bytes =
    __if<sizeof(_Type) == 16 && alignof(_Type) >= 16 && __is_trivially_copyable(_Type), _Type>;

} // namespace __warpline

#define __WARPLINE_IN_EACH_SCOPE(_Form, __name, ...)                                               \
  _Form(__name, __NV_THREAD_SCOPE_DEVICE, __VA_ARGS__)                                             \
  _Form(__name##_block, __NV_THREAD_SCOPE_BLOCK, __VA_ARGS__)                                      \
  _Form(__name##_system, __NV_THREAD_SCOPE_SYSTEM, __VA_ARGS__)

#define __WARPLINE_UPDATE(__name, __scope, _Operation, _Type)                                      \
  __WARPLINE_DEVICE _Type __name(_Type *__address, _Type __value) {                                \
    return __warpline::_Operation::__run(__address, __value, __NV_ATOMIC_RELAXED, __scope);        \
  }

#define __WARPLINE_EXCHANGE(__name, __scope, _Type)                                                \
  __WARPLINE_DEVICE _Type __name(_Type *__address, _Type __value) {                                \
    return __warpline::__relaxed<__warpline::__exchange, __scope>(__address, __value);             \
  }

#define __WARPLINE_SWAP(__name, __scope, _Type)                                                    \
  __WARPLINE_DEVICE _Type __name(_Type *__address, _Type __expected, _Type __value) {              \
    return __warpline::__relaxed<__warpline::__compare_and_swap, __scope>(__address, __expected,   \
                                                                          __value);                \
  }

#define __WARPLINE_ARITHMETIC(__name, _Operation, _Type)                                           \
  __WARPLINE_IN_EACH_SCOPE(__WARPLINE_UPDATE, __name, _Operation, _Type)

#define __WARPLINE_INTEGERS(__name, _Operation)                                                    \
  __WARPLINE_ARITHMETIC(__name, _Operation, int)                                                   \
  __WARPLINE_ARITHMETIC(__name, _Operation, unsigned)                                              \
  __WARPLINE_ARITHMETIC(__name, _Operation, long long)                                             \
  __WARPLINE_ARITHMETIC(__name, _Operation, unsigned long long)

__WARPLINE_ARITHMETIC(atomicAdd, __add, int)
__WARPLINE_ARITHMETIC(atomicAdd, __add, unsigned)
__WARPLINE_ARITHMETIC(atomicAdd, __add, unsigned long long)
__WARPLINE_ARITHMETIC(atomicAdd, __add, float)
#if __WARPLINE_SINCE(60)
__WARPLINE_ARITHMETIC(atomicAdd, __add, double)
#endif
__WARPLINE_ARITHMETIC(atomicSub, __sub, int)
__WARPLINE_ARITHMETIC(atomicSub, __sub, unsigned)
__WARPLINE_ARITHMETIC(atomicInc, __increment, unsigned)
__WARPLINE_ARITHMETIC(atomicDec, __decrement, unsigned)
__WARPLINE_INTEGERS(atomicMin, __minimum)
__WARPLINE_INTEGERS(atomicMax, __maximum)
__WARPLINE_INTEGERS(atomicAnd, __and)
__WARPLINE_INTEGERS(atomicOr, __or)
__WARPLINE_INTEGERS(atomicXor, __xor)

__WARPLINE_IN_EACH_SCOPE(__WARPLINE_EXCHANGE, atomicExch, int)
__WARPLINE_IN_EACH_SCOPE(__WARPLINE_EXCHANGE, atomicExch, unsigned)
__WARPLINE_IN_EACH_SCOPE(__WARPLINE_EXCHANGE, atomicExch, unsigned long long)
__WARPLINE_IN_EACH_SCOPE(__WARPLINE_EXCHANGE, atomicExch, float)
__WARPLINE_IN_EACH_SCOPE(__WARPLINE_SWAP, atomicCAS, int)
__WARPLINE_IN_EACH_SCOPE(__WARPLINE_SWAP, atomicCAS, unsigned)
__WARPLINE_IN_EACH_SCOPE(__WARPLINE_SWAP, atomicCAS, unsigned long long)
#if __WARPLINE_SINCE(70)
__WARPLINE_IN_EACH_SCOPE(__WARPLINE_SWAP, atomicCAS, unsigned short)
#endif

#if __WARPLINE_SINCE(90)

#define __WARPLINE_WIDE(__exchange_name, __swap_name, __scope)                                     \
  template <class _Type>                                                                           \
  __WARPLINE_DEVICE __warpline::__16_bytes<_Type> __exchange_name(_Type *__address,                \
                                                                  _Type __value) {                 \
    return __warpline::__relaxed<__warpline::__exchange, __scope>(__address, __value);             \
  }                                                                                                \
  template <class _Type>                                                                           \
  __WARPLINE_DEVICE __warpline::__16_bytes<_Type> __swap_name(_Type *__address, _Type __expected,  \
                                                              _Type __value) {                     \
    return __warpline::__relaxed<__warpline::__compare_and_swap, __scope>(__address, __expected,   \
                                                                          __value);                \
  }

__WARPLINE_WIDE(atomicExch, atomicCAS, __NV_THREAD_SCOPE_DEVICE)
__WARPLINE_WIDE(atomicExch_block, atomicCAS_block, __NV_THREAD_SCOPE_BLOCK)
__WARPLINE_WIDE(atomicExch_system, atomicCAS_system, __NV_THREAD_SCOPE_SYSTEM)

// Each lane is atomic by itself, and the address must be in global memory.
#define __WARPLINE_ADD_VECTORS(__name, __scope)                                                    \
  __WARPLINE_DEVICE float2 __name(float2 *__address, float2 __v) {                                 \
    __asm__ volatile("atom.relaxed." __scope ".global.add.v2.f32 {%0, %1}, [%2], {%0, %1};"        \
                     : "+f"(__v.x), "+f"(__v.y)                                                    \
                     : "l"(__cvta_generic_to_global(__address))                                    \
                     : "memory");                                                                  \
    return __v;                                                                                    \
  }                                                                                                \
  __WARPLINE_DEVICE float4 __name(float4 *__address, float4 __v) {                                 \
    __asm__ volatile("atom.relaxed." __scope                                                       \
                     ".global.add.v4.f32 {%0, %1, %2, %3}, [%4], {%0, %1, %2, %3};"                \
                     : "+f"(__v.x), "+f"(__v.y), "+f"(__v.z), "+f"(__v.w)                          \
                     : "l"(__cvta_generic_to_global(__address))                                    \
                     : "memory");                                                                  \
    return __v;                                                                                    \
  }

__WARPLINE_ADD_VECTORS(atomicAdd, "gpu")
__WARPLINE_ADD_VECTORS(atomicAdd_block, "cta")
__WARPLINE_ADD_VECTORS(atomicAdd_system, "sys")

#undef __WARPLINE_WIDE
#undef __WARPLINE_ADD_VECTORS
#endif

#undef __WARPLINE_IN_EACH_SCOPE
#undef __WARPLINE_UPDATE
#undef __WARPLINE_EXCHANGE
#undef __WARPLINE_SWAP
#undef __WARPLINE_ARITHMETIC
#undef __WARPLINE_INTEGERS
