; An assumption stays until lowering unless it says nothing, and gives no code at any level.
; run: opt -passes=instcombine -S
; run: opt -passes=strip-markers -S
; run: build -O0 -o -

define i32 @bounded(i32 %n) {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  %small = icmp ult i32 %n, 64
  call void @llvm.assume(i1 %small)
  call void @llvm.assume(i1 true)
  ret i32 %n
}
