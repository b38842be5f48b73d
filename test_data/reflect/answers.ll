; The side not taken goes even at -O0, where sm_75 could not compile it.
; run: build -O0 --arch sm_75 --emit llvm
; run: build -O0 --arch sm_80 --emit llvm --reflect MODE=2

@arch = private constant [12 x i8] c"__CUDA_ARCH\00"
@ftz = private addrspace(4) constant [11 x i8] c"__CUDA_FTZ\00"
@mode = private constant [5 x i8] c"MODE\00"

declare i32 @__nvvm_reflect(ptr)

define i32 @by_target() {
entry:
  %sm = call i32 @__nvvm_reflect(ptr @arch)
  %is_new = icmp uge i32 %sm, 800
  br i1 %is_new, label %new, label %join
new:
  call void @llvm.nvvm.cp.async.wait.all()
  br label %join
join:
  %which = phi i32 [ 1, %new ], [ 0, %entry ]
  ret i32 %which
}

define i32 @by_module_flag() {
  %name = call ptr @llvm.nvvm.ptr.constant.to.gen.p0.p4(ptr addrspace(4) @ftz)
  %flushes = call i32 @llvm.nvvm.reflect(ptr %name)
  ret i32 %flushes
}

define i32 @by_option() {
  %mode = call i32 @__nvvm_reflect(ptr @mode)
  switch i32 %mode, label %other [ i32 2, label %two ]
two:
  ret i32 20
other:
  ret i32 -1
}

!llvm.module.flags = !{!0}
!0 = !{i32 4, !"nvvm-reflect-ftz", i32 1}
