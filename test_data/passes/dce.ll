; run: opt -passes=dce -S

declare i32 @pure(i32) memory(none) willreturn nounwind
declare i32 @may_spin(i32) memory(none)
declare i32 @may_write(i32) willreturn nounwind

; The phi and its increment only use each other.
define void @counter_that_only_counts(ptr %flag) {
entry:
  ; not: phi
  ; not: add
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = load volatile i1, ptr %flag
  br i1 %again, label %loop, label %done
done:
  ret void
}

; That they might fault is no reason to keep them.
define void @unused_chain(ptr %p, i32 %d) {
  ; check: 0:
  ; next: ret void
  %slot = alloca i32
  %x = load i32, ptr %p
  %q = udiv i32 %x, %d
  %y = call i32 @pure(i32 %q)
  ret void
}

; Each of these has an effect besides its result.
define void @unused_effects(ptr %p) {
  ; unchanged
  %a = load volatile i32, ptr %p
  %b = load atomic i32, ptr %p acquire, align 4
  %c = atomicrmw add ptr %p, i32 1 monotonic
  %d = call i32 @may_spin(i32 0)
  %e = call i32 @may_write(i32 0)
  %f = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 0, i32 0, i32 31)
  %g = call i32 asm sideeffect "mov.u32 $0, %clock;", "=r"()
  ret void
}
