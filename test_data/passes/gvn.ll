; run: opt -passes=gvn -S

define i32 @past_another_object(ptr noalias %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %y = load i32, ptr %p
  ret i32 %y
}

define i32 @may_overlap(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %y = load i32, ptr %p
  ret i32 %y
}

define i32 @another_thread_may_write(ptr addrspace(3) %p, i32 %x) {
  store i32 %x, ptr addrspace(3) %p
  call void @llvm.nvvm.barrier0()
  %y = load i32, ptr addrspace(3) %p
  ret i32 %y
}

declare void @llvm.nvvm.barrier0()
