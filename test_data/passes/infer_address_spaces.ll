; run: opt -passes=infer-address-spaces -S

@tile = internal addrspace(3) global [64 x float] undef

define ptx_kernel void @shared_and_global(ptr %out, i64 %i) {
  %from = getelementptr float, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %i
  %x = load float, ptr %from
  %to = getelementptr float, ptr %out, i64 %i
  store float %x, ptr %to
  ret void
}

define ptx_kernel void @mixed_stays_generic(ptr %out, i1 %c) {
  %either = select i1 %c, ptr %out, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  store float 1.0, ptr %either
  ret void
}

define ptx_kernel void @parameter_read_in_place(ptr byval({ ptr, i32 }) align 8 %arguments) {
  %out = load ptr, ptr %arguments
  %field = getelementptr i8, ptr %arguments, i64 8
  %n = load i32, ptr %field
  store i32 %n, ptr %out
  ret void
}
