; run: build -o -

target datalayout = "e-p2:128:128:128:32"

define ptx_kernel void @k(ptr %p) {
  store ptr addrspace(2) null, ptr %p
  ret void
}
