// The intrinsics on two 16-bit or four 8-bit lanes of a word, such as __vsubss4.
//
// clang's are PTX's video instructions, which today's GPUs emulate lane by lane. These work on all
// lanes at once: the top bit of each is set aside, so that no carry crosses into the next.
#pragma once

namespace __warpline {

template <int _Lanes> struct __simd {
  static constexpr int __top_bit = 32 / _Lanes - 1;
  static constexpr unsigned __ones = _Lanes == 2 ? 0x00010001 : 0x01010101;
  static constexpr unsigned __tops = __ones << __top_bit;
  static constexpr unsigned __lows = ~__tops;

#define __WARPLINE_ONE(__name) __WARPLINE_DEVICE unsigned __name(unsigned __a)
#define __WARPLINE_TWO(__name) __WARPLINE_DEVICE unsigned __name(unsigned __a, unsigned __b)

  // Each lane filled with its top bit, or set to it.
  __WARPLINE_ONE(__mask) { return __nvvm_prmt(__a, 0, _Lanes == 2 ? 0xbb99 : 0xba98); }
  __WARPLINE_ONE(__flag) { return (__a & __tops) >> __top_bit; }

  __WARPLINE_DEVICE unsigned __select(unsigned __test, unsigned __a, unsigned __b) {
    return (__mask(__test) & __a) | (~__mask(__test) & __b);
  }

  // Comparisons answer in the top bit of each lane.
  __WARPLINE_TWO(__ne) { return (((__a ^ __b) & __lows) + __lows) | (__a ^ __b); }
  __WARPLINE_TWO(__eq) { return ~__ne(__a, __b); }
  __WARPLINE_TWO(__low_difference) { return (__a | __tops) - (__b & __lows); }
  __WARPLINE_TWO(__geu) { return (__a & ~__b) | (~(__a ^ __b) & __low_difference(__a, __b)); }
  __WARPLINE_TWO(__ges) { return (~__a & __b) | (~(__a ^ __b) & __low_difference(__a, __b)); }
  __WARPLINE_TWO(__leu) { return __geu(__b, __a); }
  __WARPLINE_TWO(__les) { return __ges(__b, __a); }
  __WARPLINE_TWO(__ltu) { return ~__geu(__a, __b); }
  __WARPLINE_TWO(__lts) { return ~__ges(__a, __b); }
  __WARPLINE_TWO(__gtu) { return ~__geu(__b, __a); }
  __WARPLINE_TWO(__gts) { return ~__ges(__b, __a); }

  __WARPLINE_TWO(__add) { return ((__a & __lows) + (__b & __lows)) ^ ((__a ^ __b) & __tops); }
  __WARPLINE_TWO(__sub) { return __low_difference(__a, __b) ^ (~(__a ^ __b) & __tops); }
  __WARPLINE_ONE(__neg) { return __sub(0, __a); }

  // A signed result overflows in the direction of the first operand's sign.
  __WARPLINE_TWO(__addus) { return __add(__a, __b) | __mask(__gtu(__a, ~__b)); }
  __WARPLINE_TWO(__subus) { return __sub(__a, __b) & __mask(__geu(__a, __b)); }
  __WARPLINE_TWO(__addss) {
    unsigned __sum = __add(__a, __b);
    return __select(~(__a ^ __b) & (__a ^ __sum), __mask(__a) ^ __lows, __sum);
  }
  __WARPLINE_TWO(__subss) {
    unsigned __difference = __sub(__a, __b);
    return __select((__a ^ __b) & (__a ^ __difference), __mask(__a) ^ __lows, __difference);
  }
  __WARPLINE_ONE(__negss) { return __subss(0, __a); }

  __WARPLINE_TWO(__maxu) { return __select(__geu(__a, __b), __a, __b); }
  __WARPLINE_TWO(__maxs) { return __select(__ges(__a, __b), __a, __b); }
  __WARPLINE_TWO(__minu) { return __select(__geu(__a, __b), __b, __a); }
  __WARPLINE_TWO(__mins) { return __select(__ges(__a, __b), __b, __a); }

  // Flipping the top bit maps signed lanes to unsigned ones, in order and at the same distances.
  __WARPLINE_TWO(__absdiffu) {
    return _Lanes == 4 ? __vabsdiffu4(__a, __b) : __maxu(__a, __b) - __minu(__a, __b);
  }
  __WARPLINE_TWO(__absdiffs) { return __absdiffu(__a ^ __tops, __b ^ __tops); }
  __WARPLINE_TWO(__sadu) {
    unsigned __distances = __absdiffu(__a, __b);
    return _Lanes == 4 ? __vsadu4(__a, __b) : (__distances & 0xffff) + (__distances >> 16);
  }
  __WARPLINE_TWO(__sads) { return __sadu(__a ^ __tops, __b ^ __tops); }
  __WARPLINE_ONE(__abs) { return (__a ^ __mask(__a)) + __flag(__a); }
  __WARPLINE_ONE(__absss) { return __abs(__a) - __flag(__abs(__a)); }

  // Halves are rounded away from zero.
  __WARPLINE_TWO(__avgu) { return (__a | __b) - (((__a ^ __b) >> 1) & __lows); }
  __WARPLINE_TWO(__avgs) {
    unsigned __up = __avgu(__a ^ __tops, __b ^ __tops);
    unsigned __down = __up - ((__a ^ __b) & __ones);
    return __select(__down, __up, __down) ^ __tops;
  }

#undef __WARPLINE_ONE
#undef __WARPLINE_TWO
};

} // namespace __warpline

#define __WARPLINE_UNARY(__name, __n)                                                              \
  __WARPLINE_PREFERRED unsigned __v##__name##__n(unsigned __a) {                                   \
    return __warpline::__simd<__n>::__##__name(__a);                                               \
  }

#define __WARPLINE_BINARY(__name, __n)                                                             \
  __WARPLINE_PREFERRED unsigned __v##__name##__n(unsigned __a, unsigned __b) {                     \
    return __warpline::__simd<__n>::__##__name(__a, __b);                                          \
  }

#define __WARPLINE_COMPARISON(__name, __n)                                                         \
  __WARPLINE_PREFERRED unsigned __vcmp##__name##__n(unsigned __a, unsigned __b) {                  \
    return __warpline::__simd<__n>::__mask(__warpline::__simd<__n>::__##__name(__a, __b));         \
  }                                                                                                \
  __WARPLINE_PREFERRED unsigned __vset##__name##__n(unsigned __a, unsigned __b) {                  \
    return __warpline::__simd<__n>::__flag(__warpline::__simd<__n>::__##__name(__a, __b));         \
  }

__WARPLINE_UNARY(abs, 2) __WARPLINE_UNARY(abs, 4)
__WARPLINE_UNARY(absss, 2) __WARPLINE_UNARY(absss, 4)
__WARPLINE_UNARY(neg, 2) __WARPLINE_UNARY(neg, 4)
__WARPLINE_UNARY(negss, 2) __WARPLINE_UNARY(negss, 4)
__WARPLINE_BINARY(add, 2) __WARPLINE_BINARY(add, 4)
__WARPLINE_BINARY(addss, 2) __WARPLINE_BINARY(addss, 4)
__WARPLINE_BINARY(addus, 2) __WARPLINE_BINARY(addus, 4)
__WARPLINE_BINARY(sub, 2) __WARPLINE_BINARY(sub, 4)
__WARPLINE_BINARY(subss, 2) __WARPLINE_BINARY(subss, 4)
__WARPLINE_BINARY(subus, 2) __WARPLINE_BINARY(subus, 4)
__WARPLINE_BINARY(avgs, 2) __WARPLINE_BINARY(avgs, 4)
__WARPLINE_BINARY(avgu, 2) __WARPLINE_BINARY(avgu, 4)
__WARPLINE_BINARY(maxs, 2) __WARPLINE_BINARY(maxs, 4)
__WARPLINE_BINARY(maxu, 2) __WARPLINE_BINARY(maxu, 4)
__WARPLINE_BINARY(mins, 2) __WARPLINE_BINARY(mins, 4)
__WARPLINE_BINARY(minu, 2) __WARPLINE_BINARY(minu, 4)
__WARPLINE_BINARY(absdiffs, 2) __WARPLINE_BINARY(absdiffs, 4)
__WARPLINE_BINARY(sads, 2) __WARPLINE_BINARY(sads, 4)
__WARPLINE_COMPARISON(eq, 2) __WARPLINE_COMPARISON(eq, 4)
__WARPLINE_COMPARISON(ne, 2) __WARPLINE_COMPARISON(ne, 4)
__WARPLINE_COMPARISON(ges, 2) __WARPLINE_COMPARISON(ges, 4)
__WARPLINE_COMPARISON(geu, 2) __WARPLINE_COMPARISON(geu, 4)
__WARPLINE_COMPARISON(gts, 2) __WARPLINE_COMPARISON(gts, 4)
__WARPLINE_COMPARISON(gtu, 2) __WARPLINE_COMPARISON(gtu, 4)
__WARPLINE_COMPARISON(les, 2) __WARPLINE_COMPARISON(les, 4)
__WARPLINE_COMPARISON(leu, 2) __WARPLINE_COMPARISON(leu, 4)
__WARPLINE_COMPARISON(lts, 2) __WARPLINE_COMPARISON(lts, 4)
__WARPLINE_COMPARISON(ltu, 2) __WARPLINE_COMPARISON(ltu, 4)

// With four lanes these two are instructions of the GPU's, so clang's stay.
__WARPLINE_BINARY(absdiffu, 2)
__WARPLINE_BINARY(sadu, 2)

#undef __WARPLINE_UNARY
#undef __WARPLINE_BINARY
#undef __WARPLINE_COMPARISON
