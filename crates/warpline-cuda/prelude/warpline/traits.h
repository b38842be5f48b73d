// What the prelude needs of <type_traits>, which would take longer to parse than all the rest.
#pragma once

namespace __warpline {

template <bool, class _Type> struct __enable_if {};
template <class _Type> struct __enable_if<true, _Type> { typedef _Type __type; };

// `_Type`, if the condition holds. As the type of a parameter it takes no part in deduction.
template <bool _Condition, class _Type>
using __if = typename __enable_if<_Condition, _Type>::__type;

template <class _Type> struct __unqualified { typedef _Type __type; };
template <class _Type> struct __unqualified<const _Type> : __unqualified<_Type> {};
template <class _Type> struct __unqualified<volatile _Type> : __unqualified<_Type> {};
template <class _Type> struct __unqualified<const volatile _Type> : __unqualified<_Type> {};
template <class _Type> using __plain = typename __unqualified<_Type>::__type;

template <int _Bytes> struct __unsigned;
template <> struct __unsigned<1> { typedef unsigned char __type; };
template <> struct __unsigned<2> { typedef unsigned short __type; };
template <> struct __unsigned<4> { typedef unsigned __type; };
template <> struct __unsigned<8> { typedef unsigned long long __type; };
template <> struct __unsigned<16> { __extension__ typedef unsigned __int128 __type; };

// The unsigned integer of the same size.
template <class _Type> using __bits = typename __unsigned<sizeof(_Type)>::__type;

template <class _Type> __WARPLINE_DEVICE __bits<_Type> __to_bits(const _Type &__value) {
  return __builtin_bit_cast(__bits<_Type>, __value);
}

template <class _Type> __WARPLINE_DEVICE __bits<_Type> *__as_bits(_Type *__address) {
  return (__bits<_Type> *)__address;
}

} // namespace __warpline
