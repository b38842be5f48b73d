; What atomic accesses may say of their lanes and of subnormal numbers, and NVVM's names for them.
; run: opt -S -O0

define void @f(ptr %p, <4 x float> %v, <2 x i8> %bytes, float %x) {
  %1 = atomicrmw volatile elementwise fadd ptr %p, <4 x float> %v monotonic, align 4
  %2 = load atomic elementwise <4 x float>, ptr %p acquire, align 4
  store atomic elementwise <4 x float> %2, ptr %p release, align 4
  %3 = atomicrmw add ptr %p, <2 x i8> %bytes monotonic
  %4 = atomicrmw fadd ptr %p, float %x monotonic, !atomic.ignore.denormal.mode !0
  %5 = call float @llvm.nvvm.atomic.load.add.f32.p0(ptr %p, float %x)
  %6 = call i32 @llvm.nvvm.atomic.inc.gen.i.cta.i32.p0(ptr %p, i32 9)
  ret void
}

!0 = !{}
