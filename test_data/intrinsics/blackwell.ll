; Each operand is a different number, to show where it goes.
; run: build -O0 --arch sm_100a
; run: build -O0 --arch sm_110a

define void @tensor_cores(ptr addrspace(6) %d, ptr addrspace(6) %a, ptr addrspace(6) %sparsity, i1 %accumulate) {
  call void @llvm.nvvm.tcgen05.mma.sp.tensor.scale_d.disable_output_lane.cg1.ashift(ptr addrspace(6) %d, ptr addrspace(6) %a, i64 2, i32 3, i1 %accumulate, ptr addrspace(6) %sparsity, i64 6, <4 x i32> <i32 70, i32 71, i32 72, i32 73>, i32 1, i32 1)
  call void @llvm.nvvm.tcgen05.mma.ws.shared.zero_col_mask(ptr addrspace(6) %d, i64 1, i64 2, i32 3, i1 %accumulate, i64 5, i32 2, i32 3, i32 2)
  ret void
}

define void @tensor_maps(ptr addrspace(3) %map, ptr %generic) {
  call void @llvm.nvvm.tensormap.replace.global.stride.p3(ptr addrspace(3) %map, i32 1, i64 2)
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.im2col.w.128.3d(ptr %generic, i32 1, i32 2, i32 3, i16 4, i16 5, i64 6, i1 true)
  ret void
}
