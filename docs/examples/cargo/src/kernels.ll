target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @scale(ptr %value) {
  %old = load i32, ptr %value
  %new = mul i32 %old, 1001
  store i32 %new, ptr %value
  ret void
}

define ptx_kernel void @clear(ptr %value) {
  store i32 0, ptr %value
  ret void
}
