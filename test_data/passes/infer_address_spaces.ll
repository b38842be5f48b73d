; run: opt -passes=infer-address-spaces -S

@tile = internal addrspace(3) global [64 x i32] undef

declare void @use(...)

; The host can pass only pointers to global memory.
define ptx_kernel void @shared_and_global(ptr %out, i64 %i) {
  ; check: load i32, ptr addrspace(3)
  ; check: store i32 %x, ptr addrspace(1)
  %from = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %i
  %x = load i32, ptr %from
  store i32 %x, ptr %out
  ret void
}

; A caller can pass any.
define void @device_parameter(ptr %out) {
  ; unchanged
  store i32 0, ptr %out
  ret void
}

; And memory can hold any.
define ptx_kernel void @loaded_pointer(ptr addrspace(1) %table) {
  ; unchanged
  %out = load ptr, ptr addrspace(1) %table
  store i32 0, ptr %out
  ret void
}

; Both choices are global.
define ptx_kernel void @one_space(ptr %a, ptr %b, i1 %c) {
  ; check: select i1 %c, ptr addrspace(1)
  %either = select i1 %c, ptr %a, ptr %b
  store i32 0, ptr %either
  ret void
}

; One is shared.
define ptx_kernel void @two_spaces(ptr %a, i1 %c) {
  ; unchanged
  %either = select i1 %c, ptr %a, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  store i32 0, ptr %either
  ret void
}

; Null is in no space: it is not the address zero of shared memory.
define void @or_null(ptr addrspace(3) %s, i1 %c) {
  ; unchanged
  %a = addrspacecast ptr addrspace(3) %s to ptr
  %either = select i1 %c, ptr %a, ptr null
  store i32 0, ptr %either
  ret void
}

; A pointer keeps its space round a loop, and is compared in it.
define void @stepping(ptr addrspace(3) %s) {
entry:
  ; check: phi ptr addrspace(3) [ %s, %entry ]
  ; check: icmp ne ptr addrspace(3)
  %first = addrspacecast ptr addrspace(3) %s to ptr
  %end = getelementptr i8, ptr %first, i64 8
  br label %loop
loop:
  %p = phi ptr [ %first, %entry ], [ %next, %loop ]
  store i32 0, ptr %p
  %next = getelementptr i8, ptr %p, i64 4
  %again = icmp ne ptr %next, %end
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The back edge brings another space.
define void @changes_in_a_loop(ptr addrspace(3) %s, ptr %other, i1 %again) {
entry:
  ; unchanged
  %first = addrspacecast ptr addrspace(3) %s to ptr
  br label %loop
loop:
  %p = phi ptr [ %first, %entry ], [ %next, %loop ]
  %field = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %field
  %next = getelementptr i8, ptr %other, i64 4
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Equal offsets in two spaces are different addresses.
define i1 @compared_across_spaces(ptr addrspace(3) %s, ptr addrspace(1) %g) {
  ; unchanged
  %a = addrspacecast ptr addrspace(3) %s to ptr
  %b = addrspacecast ptr addrspace(1) %g to ptr
  %same = icmp eq ptr %a, %b
  ret i1 %same
}

; Atomics and both sides of a copy name their space; the call still gets a generic pointer.
define void @other_accesses(ptr addrspace(3) %s) {
  ; check: atomicrmw add ptr addrspace(3) %s
  ; next: cmpxchg ptr addrspace(3) %s
  ; next: @llvm.memcpy.p5.p3.i64
  ; next: @use(ptr %p)
  %slot = alloca i32
  %p = addrspacecast ptr addrspace(3) %s to ptr
  %a = atomicrmw add ptr %p, i32 1 monotonic
  %b = cmpxchg ptr %p, i32 0, i32 1 monotonic monotonic
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %p, i64 4, i1 false)
  call void (...) @use(ptr %p)
  ret void
}

; PTX has no atomics in local memory and no stores to constant memory.
define void @space_lacks_the_access(ptr addrspace(4) %constant) {
  ; unchanged
  %slot = alloca i32
  %a = atomicrmw add ptr %slot, i32 1 monotonic
  %p = addrspacecast ptr addrspace(4) %constant to ptr
  store i32 0, ptr %p
  ret void
}

; A known space answers questions, and needs no cast back.
define void @questions(ptr addrspace(3) %s) {
  ; check: $q = getelementptr i8, ptr addrspace(3) %s, i64 4
  ; next: @use(i1 true, i1 false, ptr addrspace(3) $q)
  %p = addrspacecast ptr addrspace(3) %s to ptr
  %q = getelementptr i8, ptr %p, i64 4
  %a = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  %b = call i1 @llvm.nvvm.isspacep.global(ptr %p)
  %back = addrspacecast ptr %q to ptr addrspace(3)
  call void (...) @use(i1 %a, i1 %b, ptr addrspace(3) %back)
  ret void
}

; The window of constant memory lies within the global one.
define i1 @constant_may_be_global(ptr addrspace(4) %constant) {
  ; unchanged
  %p = addrspacecast ptr addrspace(4) %constant to ptr
  %a = call i1 @llvm.nvvm.isspacep.global(ptr %p)
  ret i1 %a
}

; It needs no copy, and the pointers in it come from the host too.
define ptx_kernel void @read_in_place(ptr byval([2 x ptr]) %outs, i64 %i) {
  ; check: load ptr, ptr addrspace(101)
  ; check: store i32 0, ptr addrspace(1)
  %at = getelementptr ptr, ptr %outs, i64 %i
  %out = load ptr, ptr %at
  store i32 0, ptr %out
  ret void
}

; A copy reads one parameter in place, and needs the other to be writable.
define ptx_kernel void @copied_parameters(ptr byval(i64) %to, ptr byval(i64) %from) {
  ; check: @llvm.memcpy.p5.p101.i64
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 8, i1 false)
  ret void
}

; A callee may write it, and put any pointer there.
define ptx_kernel void @parameter_escapes(ptr byval(ptr) %outs) {
  ; check: load ptr, ptr addrspace(5)
  ; next: store i32 0, ptr %out
  call void (...) @use(ptr %outs)
  %out = load ptr, ptr %outs
  store i32 0, ptr %out
  ret void
}

; Not if it is a grid constant.
define ptx_kernel void @grid_constant(ptr byval(i32) "nvvm.grid_constant" %n) {
  ; check: load i32, ptr addrspace(101)
  %x = load i32, ptr %n
  call void (...) @use(ptr %n, i32 %x)
  ret void
}

; Only a kernel can index its parameters with a register.
define i32 @device_parameter_is_indexed(ptr byval([2 x i32]) %pair, i64 %i) {
  ; check: load i32, ptr addrspace(5)
  %at = getelementptr i32, ptr %pair, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; A pointer that walks through a kernel's parameter reads it in place too.
define ptx_kernel void @walks_a_parameter(ptr byval([8 x i32]) align 4 %all, ptr %out) {
entry:
  ; check: load i32, ptr addrspace(101)
  ; check: icmp ne ptr addrspace(101)
  %end = getelementptr i8, ptr %all, i64 32
  br label %loop
loop:
  %at = phi ptr [ %all, %entry ], [ %next, %loop ]
  %x = load i32, ptr %at
  store volatile i32 %x, ptr %out
  %next = getelementptr i8, ptr %at, i64 4
  %again = icmp ne ptr %next, %end
  br i1 %again, label %loop, label %done
done:
  ret void
}
