// What compiled C++ refers to, and a host gets from its C++ library.
#pragma once

#ifdef __CUDA_ARCH__
// A vtable's entries for pure and deleted functions. They are weak since an inline function would be
// emitted only for a call in the source.
__device__ __attribute__((weak)) void __warpline_pure() __asm__("__cxa_pure_virtual");
__device__ void __warpline_pure() { __builtin_trap(); }
__device__ __attribute__((weak)) void __warpline_deleted() __asm__("__cxa_deleted_virtual");
__device__ void __warpline_deleted() { __builtin_trap(); }
#endif
