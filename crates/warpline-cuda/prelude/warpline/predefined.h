// The macros that nvcc predefines, but for the version of the toolkit, which comes in flags.
//
// __NVCC__ stays undefined: libraries take it as leave to use extensions that clang cannot parse.
#pragma once

#define __CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__
#define __CUDACC_DEVICE_ATOMIC_BUILTINS__ 1

// Cooperative groups offers clusters only to nvcc, or to a compiler that claims their intrinsics.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE 1

// For a target such as sm_90a, clang defines only the older macro.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(__CUDA_ARCH_FEAT_SM100_ALL) ||                   \
    defined(__CUDA_ARCH_FEAT_SM101_ALL) || defined(__CUDA_ARCH_FEAT_SM103_ALL) ||                  \
    defined(__CUDA_ARCH_FEAT_SM110_ALL) || defined(__CUDA_ARCH_FEAT_SM120_ALL) ||                  \
    defined(__CUDA_ARCH_FEAT_SM121_ALL)
#ifndef __CUDA_ARCH_SPECIFIC__
#define __CUDA_ARCH_SPECIFIC__ __CUDA_ARCH__
#endif
#ifndef __CUDA_ARCH_FAMILY_SPECIFIC__
#define __CUDA_ARCH_FAMILY_SPECIFIC__ __CUDA_ARCH__
#endif
#endif

// Whether a GPU's functions are declared. The host side parses device code too, and sees them all.
#ifdef __CUDA_ARCH__
#define __WARPLINE_SINCE(__sm) (__CUDA_ARCH__ >= (__sm) * 10)
#else
#define __WARPLINE_SINCE(__sm) 1
#endif
