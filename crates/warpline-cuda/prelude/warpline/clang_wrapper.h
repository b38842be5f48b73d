// Includes clang's wrapper of the toolkit, without the parts that the prelude replaces.
#pragma once

// The toolkit's atomic functions, which clang makes sequentially consistent across the system.
#define __DEVICE_ATOMIC_FUNCTIONS_H__
#define __SM_20_ATOMIC_FUNCTIONS_HPP__
#define __SM_32_ATOMIC_FUNCTIONS_HPP__
#define __SM_60_ATOMIC_FUNCTIONS_HPP__
#define __DEVICE_ATOMIC_FUNCTIONS_HPP__
#define atomicCAS __clang_atomicCAS

// clang's own versions of these are assembly that is not volatile. An addition would be dropped if
// its result is unused, and a load could pass a store.
#define atomicAdd __clang_atomicAdd
#define atomicAdd_block __clang_atomicAdd_block
#define atomicAdd_system __clang_atomicAdd_system
#define __ldcg __clang_ldcg
#define __ldcs __clang_ldcs
#define __ldcv __clang_ldcv
#define __stwt __clang_stwt

// Fast math swaps these for their intrinsics too, besides those that clang swaps.
#ifdef __CLANG_GPU_APPROX_TRANSCENDENTALS__
#define __nv_exp10f __nv_fast_exp10f
#define __nv_expf __nv_fast_expf
#define __nv_log10f __nv_fast_log10f
#define __nv_powf __nv_fast_powf
#define __nv_tanf __nv_fast_tanf
#if __WARPLINE_SINCE(75)
#define __nv_tanhf __warpline_tanh_approx
#endif
#endif

#include <__clang_cuda_runtime_wrapper.h>

#undef atomicCAS
#undef atomicAdd
#undef atomicAdd_block
#undef atomicAdd_system
#undef __ldcg
#undef __ldcs
#undef __ldcv
#undef __stwt
#undef __nv_exp10f
#undef __nv_expf
#undef __nv_log10f
#undef __nv_powf
#undef __nv_tanf
#undef __nv_tanhf
