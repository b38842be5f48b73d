// Atomic operations with any ordering and scope.
//
// clang has no way to give an atomic instruction a scope on this target. So these are calls of
// `llvm.warpline.atomic.*`, which warpline reads as the instructions that they name. The last two
// arguments are constants: the ordering and the scope, as CUDA numbers them.
#pragma once

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};

enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};

namespace __warpline {

#define __WARPLINE_CALL(__name, _Result, ...)                                                      \
  static __device__ _Result __run(__VA_ARGS__, int, int) __asm__("llvm.warpline.atomic." __name);

#define __WARPLINE_UPDATE(__name, _Type) __WARPLINE_CALL(__name, _Type, _Type *, _Type)
#define __WARPLINE_LOAD(__name, _Type) __WARPLINE_CALL(__name, _Type, _Type *)
#define __WARPLINE_STORE(__name, _Type) __WARPLINE_CALL(__name, void, _Type *, _Type)
#define __WARPLINE_SWAP(__name, _Type) __WARPLINE_CALL(__name, _Type, _Type *, _Type, _Type)

#define __WARPLINE_INTEGERS(__signed_name, __unsigned_name)                                        \
  __WARPLINE_UPDATE(__signed_name ".i32", int)                                                     \
  __WARPLINE_UPDATE(__signed_name ".i64", long)                                                    \
  __WARPLINE_UPDATE(__signed_name ".i64", long long)                                               \
  __WARPLINE_UPDATE(__unsigned_name ".i32", unsigned)                                              \
  __WARPLINE_UPDATE(__unsigned_name ".i64", unsigned long)                                         \
  __WARPLINE_UPDATE(__unsigned_name ".i64", unsigned long long)

#define __WARPLINE_ANY_SIZE(_Form, __name)                                                         \
  _Form(__name ".i8", __unsigned<1>::__type)                                                       \
  _Form(__name ".i16", __unsigned<2>::__type)                                                      \
  _Form(__name ".i32", __unsigned<4>::__type)                                                      \
  _Form(__name ".i64", __unsigned<8>::__type)                                                      \
  _Form(__name ".i128", __unsigned<16>::__type)

struct __add {
  __WARPLINE_INTEGERS("add", "add")
  __WARPLINE_UPDATE("fadd.f32", float)
  __WARPLINE_UPDATE("fadd.f64", double)
};
struct __sub {
  __WARPLINE_INTEGERS("sub", "sub")
  __WARPLINE_UPDATE("fsub.f32", float)
  __WARPLINE_UPDATE("fsub.f64", double)
};
struct __minimum { __WARPLINE_INTEGERS("min", "umin") };
struct __maximum { __WARPLINE_INTEGERS("max", "umax") };
struct __and { __WARPLINE_INTEGERS("and", "and") };
struct __or { __WARPLINE_INTEGERS("or", "or") };
struct __xor { __WARPLINE_INTEGERS("xor", "xor") };
struct __increment { __WARPLINE_UPDATE("uinc_wrap.i32", unsigned) };
struct __decrement { __WARPLINE_UPDATE("udec_wrap.i32", unsigned) };

// These work on the bits of any type.
struct __load { __WARPLINE_ANY_SIZE(__WARPLINE_LOAD, "load") };
struct __store { __WARPLINE_ANY_SIZE(__WARPLINE_STORE, "store") };
struct __exchange { __WARPLINE_ANY_SIZE(__WARPLINE_UPDATE, "xchg") };
struct __compare_and_swap { __WARPLINE_ANY_SIZE(__WARPLINE_SWAP, "cmpxchg") };

struct __fence {
  static __device__ void __run(int, int) __asm__("llvm.warpline.atomic.fence");
};

#undef __WARPLINE_CALL
#undef __WARPLINE_UPDATE
#undef __WARPLINE_LOAD
#undef __WARPLINE_STORE
#undef __WARPLINE_SWAP
#undef __WARPLINE_INTEGERS
#undef __WARPLINE_ANY_SIZE

} // namespace __warpline
