target datalayout = "e-p2:128:128:128:32-i64:64"

define void @f(ptr %p, float %x) {
  %kept = atomicrmw fadd ptr %p, float %x monotonic
  %flushed = atomicrmw fadd ptr %p, float %x monotonic, !atomic.ignore.denormal.mode !0
  ret void
}

!0 = !{}
