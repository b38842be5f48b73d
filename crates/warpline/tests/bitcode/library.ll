target triple = "nvptx64-nvidia-cuda"

define i32 @twice(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}

define i32 @unused(i32 %x) {
  ret i32 %x
}

define void @refused(ptr addrspace(4) %p) {
  store i32 0, ptr addrspace(4) %p
  ret void
}
