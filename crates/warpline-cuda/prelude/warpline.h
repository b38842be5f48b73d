// Included before every CUDA file, on the host and the device side, so that it means under clang
// what it means under nvcc. clang's own wrapper does most of that; the headers after it add what
// it lacks, and replace what it gets wrong.
//
// Every name here that is not CUDA's is reserved, since a -D flag may define any other.
#pragma once

#include "warpline/predefined.h"

#include "warpline/clang_wrapper.h"

// nvcc's users get these without asking. <math.h> makes the overloads of <cmath> global.
#include <assert.h>
#include <math.h>
#include <new>
#include <stdio.h>
#include <time.h>

// Without a line of its own, the code of such a function counts as part of its call.
#define __WARPLINE_INLINE static inline __attribute__((always_inline, nodebug, unused))
#define __WARPLINE_DEVICE __WARPLINE_INLINE __device__
// Replaces a function of clang's: of two with the same parameters, this attribute wins.
#define __WARPLINE_PREFERRED __WARPLINE_DEVICE __attribute__((enable_if(true, "")))

#include "warpline/traits.h"

#include "warpline/atomic_builtins.h"
#include "warpline/atomic_functions.h"
#include "warpline/attributes.h"
#include "warpline/cache_hints.h"
#include "warpline/intrinsics.h"
#include "warpline/math_overloads.h"
#include "warpline/runtime.h"
#include "warpline/simd.h"
#include "warpline/toolkit_builtins.h"
