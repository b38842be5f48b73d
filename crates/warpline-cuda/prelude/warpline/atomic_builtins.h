// nvcc's __nv_atomic_* functions, which take an ordering and a scope.
#pragma once

#include "atomic_operations.h"

namespace __warpline {

// An operation needs constants. These two branch to the right ones, and fold away when inlined.
template <class _Operation, int _Order, class... _Args>
__WARPLINE_DEVICE auto __in_scope(int __scope, _Args... __args)
    -> decltype(_Operation::__run(__args..., 0, 0)) {
  if (__scope <= __NV_THREAD_SCOPE_BLOCK)
    return _Operation::__run(__args..., _Order, __NV_THREAD_SCOPE_BLOCK);
#if __WARPLINE_SINCE(90)
  if (__scope == __NV_THREAD_SCOPE_CLUSTER)
    return _Operation::__run(__args..., _Order, __NV_THREAD_SCOPE_CLUSTER);
#endif
  if (__scope <= __NV_THREAD_SCOPE_DEVICE)
    return _Operation::__run(__args..., _Order, __NV_THREAD_SCOPE_DEVICE);
  return _Operation::__run(__args..., _Order, __NV_THREAD_SCOPE_SYSTEM);
}

template <class _Operation, class... _Args>
__WARPLINE_DEVICE auto __atomically(int __order, int __scope, _Args... __args)
    -> decltype(_Operation::__run(__args..., 0, 0)) {
  if (__order == __NV_ATOMIC_RELAXED)
    return __in_scope<_Operation, __NV_ATOMIC_RELAXED>(__scope, __args...);
  if (__order <= __NV_ATOMIC_ACQUIRE)
    return __in_scope<_Operation, __NV_ATOMIC_ACQUIRE>(__scope, __args...);
  if (__order == __NV_ATOMIC_RELEASE)
    return __in_scope<_Operation, __NV_ATOMIC_RELEASE>(__scope, __args...);
  if (__order == __NV_ATOMIC_ACQ_REL)
    return __in_scope<_Operation, __NV_ATOMIC_ACQ_REL>(__scope, __args...);
  return __in_scope<_Operation, __NV_ATOMIC_SEQ_CST>(__scope, __args...);
}

// One instruction serves a swap that succeeds and one that fails, so it needs both orderings.
__WARPLINE_DEVICE int __join(int __success, int __failure) {
  if (__success == __NV_ATOMIC_RELEASE && __failure != __NV_ATOMIC_RELAXED &&
      __failure <= __NV_ATOMIC_ACQUIRE)
    return __NV_ATOMIC_ACQ_REL;
  return __success > __failure ? __success : __failure;
}

} // namespace __warpline

#define __WARPLINE_ORDER int __order, int __scope = __NV_THREAD_SCOPE_SYSTEM
#define __WARPLINE_VALUE __warpline::__plain<_Type>

#define __WARPLINE_UPDATE(__name, _Operation)                                                      \
  template <class _Type>                                                                           \
  __WARPLINE_DEVICE __WARPLINE_VALUE __nv_atomic_fetch_##__name(                                   \
      _Type *__address, __WARPLINE_VALUE __value, __WARPLINE_ORDER) {                              \
    return __warpline::__atomically<__warpline::_Operation>(                                       \
        __order, __scope, (__WARPLINE_VALUE *)__address, __value);                                 \
  }                                                                                                \
  template <class _Type>                                                                           \
  __WARPLINE_DEVICE void __nv_atomic_##__name(_Type *__address, __WARPLINE_VALUE __value,          \
                                              __WARPLINE_ORDER) {                                  \
    __nv_atomic_fetch_##__name(__address, __value, __order, __scope);                              \
  }

__WARPLINE_UPDATE(add, __add)
__WARPLINE_UPDATE(sub, __sub)
__WARPLINE_UPDATE(min, __minimum)
__WARPLINE_UPDATE(max, __maximum)
__WARPLINE_UPDATE(and, __and)
__WARPLINE_UPDATE(or, __or)
__WARPLINE_UPDATE(xor, __xor)

template <class _Type>
__WARPLINE_DEVICE __WARPLINE_VALUE __nv_atomic_load_n(_Type *__address, __WARPLINE_ORDER) {
  using namespace __warpline;
  return __builtin_bit_cast(__plain<_Type>,
                            __atomically<__load>(__order, __scope, __as_bits(__address)));
}

template <class _Type>
__WARPLINE_DEVICE void __nv_atomic_store_n(_Type *__address, __WARPLINE_VALUE __value,
                                           __WARPLINE_ORDER) {
  using namespace __warpline;
  __atomically<__store>(__order, __scope, __as_bits(__address), __to_bits(__value));
}

template <class _Type>
__WARPLINE_DEVICE __WARPLINE_VALUE __nv_atomic_exchange_n(_Type *__address,
                                                          __WARPLINE_VALUE __value,
                                                          __WARPLINE_ORDER) {
  using namespace __warpline;
  auto __old = __atomically<__exchange>(__order, __scope, __as_bits(__address), __to_bits(__value));
  return __builtin_bit_cast(__plain<_Type>, __old);
}

// A swap never fails spuriously, so a weak one is a strong one.
template <class _Type>
__WARPLINE_DEVICE bool __nv_atomic_compare_exchange_n(_Type *__address,
                                                      __WARPLINE_VALUE *__expected,
                                                      __WARPLINE_VALUE __value, bool /* weak */,
                                                      int __success, int __failure,
                                                      int __scope = __NV_THREAD_SCOPE_SYSTEM) {
  using namespace __warpline;
  auto __wanted = __to_bits(*__expected);
  auto __found = __atomically<__compare_and_swap>(
      __join(__success, __failure), __scope, __as_bits(__address), __wanted, __to_bits(__value));
  if (__found != __wanted)
    __builtin_memcpy((void *)__expected, &__found, sizeof(_Type));
  return __found == __wanted;
}

// The same four, with values that are passed by their addresses.

template <class _Type>
__WARPLINE_DEVICE void __nv_atomic_load(_Type *__address, __WARPLINE_VALUE *__result,
                                        __WARPLINE_ORDER) {
  *__result = __nv_atomic_load_n(__address, __order, __scope);
}

template <class _Type>
__WARPLINE_DEVICE void __nv_atomic_store(_Type *__address, const __WARPLINE_VALUE *__value,
                                         __WARPLINE_ORDER) {
  __nv_atomic_store_n(__address, *__value, __order, __scope);
}

template <class _Type>
__WARPLINE_DEVICE void __nv_atomic_exchange(_Type *__address, const __WARPLINE_VALUE *__value,
                                            __WARPLINE_VALUE *__result, __WARPLINE_ORDER) {
  *__result = __nv_atomic_exchange_n(__address, *__value, __order, __scope);
}

template <class _Type>
__WARPLINE_DEVICE bool __nv_atomic_compare_exchange(_Type *__address, __WARPLINE_VALUE *__expected,
                                                    const __WARPLINE_VALUE *__value, bool __weak_ok,
                                                    int __success, int __failure,
                                                    int __scope = __NV_THREAD_SCOPE_SYSTEM) {
  return __nv_atomic_compare_exchange_n(__address, __expected, *__value, __weak_ok, __success,
                                        __failure, __scope);
}

__WARPLINE_DEVICE void __nv_atomic_thread_fence(__WARPLINE_ORDER) {
  if (__order != __NV_ATOMIC_RELAXED)
    __warpline::__atomically<__warpline::__fence>(__order, __scope);
}

#undef __WARPLINE_ORDER
#undef __WARPLINE_VALUE
#undef __WARPLINE_UPDATE
