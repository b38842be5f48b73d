; A result that is not used may be declared with any type, as Numba does for `__nv_sincos`.
; run: build --link unused_result.lib

declare ptr @clear(ptr)
declare void @count(ptr)

define void @caller(ptr %p, ptr %q) {
  %unused = call nonnull ptr @clear(ptr %p)
  call void @count(ptr %q)
  ret void
}
