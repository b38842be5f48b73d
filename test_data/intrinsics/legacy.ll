; The intrinsics that LLVM has retired are read as what replaced them.
; run: opt -passes=dce -S

define i32 @integers(i32 %x, i32 %y) {
  %least = call i32 @llvm.nvvm.min.ui(i32 %x, i32 %y)
  %most = call i32 @llvm.nvvm.max.i(i32 %least, i32 %y)
  %size = call i32 @llvm.nvvm.abs.i(i32 %most)
  %zeros = call i32 @llvm.nvvm.clz.i(i32 %size)
  %ones = call i32 @llvm.nvvm.popc.i(i32 %zeros)
  %mirrored = call i32 @llvm.nvvm.brev32(i32 %ones)
  ret i32 %mirrored
}

define i32 @memory(float addrspace(1)* %global) {
  %generic = call float* @llvm.nvvm.ptr.global.to.gen.p0f32.p1f32(float addrspace(1)* %global)
  %value = call float @llvm.nvvm.ldg.global.f.f32.p0f32(float* %generic, i32 4)
  %root = call float @llvm.nvvm.sqrt.f(float %value)
  %bits = call i32 @llvm.nvvm.bitcast.f2i(float %root)
  ret i32 %bits
}

define void @without_a_group(ptr addrspace(7) %to, ptr addrspace(3) %barrier, ptr %map) {
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d(ptr addrspace(7) %to, ptr addrspace(3) %barrier, ptr %map, i32 0, i16 3, i64 0, i1 true, i1 false)
  ret void
}
