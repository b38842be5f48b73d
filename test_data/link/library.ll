; A library gives only what is used and not defined here, and none of it is visible.
; run: build --link library.lib

declare i32 @lookup(i32)

define i32 @offset() noinline {
  ret i32 7
}

define ptx_kernel void @main(ptr addrspace(1) %out, i32 %i) {
  %found = call i32 @lookup(i32 %i)
  store i32 %found, ptr addrspace(1) %out
  ret void
}
