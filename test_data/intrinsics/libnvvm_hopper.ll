; run: build -O0 --arch sm_90

define void @cluster() {
  call void @llvm.nvvm.cluster.barrier(i32 0)
  call void @llvm.nvvm.cluster.barrier(i32 16)
  call void @llvm.nvvm.cluster.barrier(i32 1)
  call void @llvm.nvvm.membar(i32 4)
  ret void
}

define i1 @spaces(i8* %p) {
  %is_parameter = call i1 @llvm.nvvm.isspacep.grid_const(i8* %p)
  %is_in_cluster = call i1 @llvm.nvvm.isspacep.cluster_shared(i8* %p)
  %either = or i1 %is_parameter, %is_in_cluster
  ret i1 %either
}

; The layout moves into the opcode, and a store's stride goes last.
define void @matrices(i32 addrspace(3)* %from, i32* %to, i32 %a, i32 %b) {
  %c = call { i32, i32, i32, i32 } @llvm.nvvm.hmma.m32n8k16.ld.c.f16.p3i32(i32 addrspace(3)* %from, i32 8, i32 1)
  %c0 = extractvalue { i32, i32, i32, i32 } %c, 0
  %d = call { i32, i32, i32, i32 } @llvm.nvvm.hmma.m32n8k16.mma.f16.f16(i32 2, i32 0,
      i32 %a, i32 %a, i32 %a, i32 %a, i32 %a, i32 %a, i32 %a, i32 %a,
      i32 %b, i32 %b, i32 %b, i32 %b, i32 %b, i32 %b, i32 %b, i32 %b,
      i32 %c0, i32 %c0, i32 %c0, i32 %c0)
  %d3 = extractvalue { i32, i32, i32, i32 } %d, 3
  call void @llvm.nvvm.hmma.m32n8k16.st.c.f16.p0i32(i32* %to, i32 16, i32 0, i32 %a, i32 %b, i32 %c0, i32 %d3)
  ret void
}

; The system's scope came to 128 bits a version later than the others.
define void @wide(i128 addrspace(1)* %p, i128 %x) {
  %old = atomicrmw xchg i128 addrspace(1)* %p, i128 %x monotonic
  ret void
}
