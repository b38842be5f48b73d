// The overloads of the mathematical functions that differ between clang and nvcc.
#pragma once

// Host code gets min and max too. Mixed arguments are converted as for any other operator.
#define __WARPLINE_INTEGER(__lesser, __greater, _Result, _Left, _Right)                            \
  __WARPLINE_INLINE __host__ _Result __lesser(_Left __a, _Right __b) {                             \
    return (_Result)__a < (_Result)__b ? (_Result)__a : (_Result)__b;                              \
  }                                                                                                \
  __WARPLINE_INLINE __host__ _Result __greater(_Left __a, _Right __b) {                            \
    return (_Result)__a > (_Result)__b ? (_Result)__a : (_Result)__b;                              \
  }

#define __WARPLINE_EITHER_SIGN(_Type)                                                              \
  __WARPLINE_INTEGER(min, max, _Type, _Type, _Type)                                                \
  __WARPLINE_INTEGER(min, max, unsigned _Type, unsigned _Type, unsigned _Type)                     \
  __WARPLINE_INTEGER(min, max, unsigned _Type, _Type, unsigned _Type)                              \
  __WARPLINE_INTEGER(min, max, unsigned _Type, unsigned _Type, _Type)

#define __WARPLINE_FLOAT(_Result, _Left, _Right)                                                   \
  __WARPLINE_INLINE __host__ _Result min(_Left __a, _Right __b) {                                  \
    return fmin((_Result)__a, (_Result)__b);                                                       \
  }                                                                                                \
  __WARPLINE_INLINE __host__ _Result max(_Left __a, _Right __b) {                                  \
    return fmax((_Result)__a, (_Result)__b);                                                       \
  }

__WARPLINE_EITHER_SIGN(int)
__WARPLINE_EITHER_SIGN(long)
__WARPLINE_EITHER_SIGN(long long)
__WARPLINE_INTEGER(umin, umax, unsigned, unsigned, unsigned)
__WARPLINE_INTEGER(llmin, llmax, long long, long long, long long)
__WARPLINE_INTEGER(ullmin, ullmax, unsigned long long, unsigned long long, unsigned long long)
__WARPLINE_FLOAT(float, float, float)
__WARPLINE_FLOAT(double, double, double)
__WARPLINE_FLOAT(double, float, double)
__WARPLINE_FLOAT(double, double, float)

#undef __WARPLINE_INTEGER
#undef __WARPLINE_EITHER_SIGN
#undef __WARPLINE_FLOAT

// clang declares these and never defines them.
__WARPLINE_DEVICE double nan(const char *__tag) { return __nv_nan((const signed char *)__tag); }
__WARPLINE_DEVICE float nanf(const char *__tag) { return __nv_nanf((const signed char *)__tag); }

// An integer exponent makes both arguments doubles. clang multiplies repeatedly instead, which
// rounds at each step, and for a float it stays in floats.
__WARPLINE_PREFERRED double pow(float __x, int __n) { return pow((double)__x, (double)__n); }
__WARPLINE_PREFERRED double pow(double __x, int __n) { return pow(__x, (double)__n); }

// With an exponent beyond int, clang loses NaNs and the sign of zero, and makes zero infinite.
__WARPLINE_PREFERRED double scalbln(double __x, long __n) {
  return scalbn(__x, (int)max(min(__n, (long)INT_MAX), (long)INT_MIN));
}
__WARPLINE_PREFERRED float scalblnf(float __x, long __n) {
  return scalbnf(__x, (int)max(min(__n, (long)INT_MAX), (long)INT_MIN));
}
__WARPLINE_PREFERRED float scalbln(float __x, long __n) { return scalblnf(__x, __n); }

namespace std {
using ::pow;
using ::scalbln;
using ::scalblnf;
}
