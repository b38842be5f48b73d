; A layout may describe pointers that we cannot represent, if the module has none.
; run: build -o -

target datalayout = "e-p2:128:128:128:32-pe8:64:64-p270:32:32-p3:32:32-i64:64"

define ptx_kernel void @k(ptr addrspace(3) %p) {
  store ptr addrspace(3) %p, ptr addrspace(3) %p
  ret void
}
