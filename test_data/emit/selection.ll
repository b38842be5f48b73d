; run: build --arch sm_90 -o -

; One `mul.wide` serves both arrays, and only the one that nothing writes is read with `.nc`.
define ptx_kernel void @axpy(ptr noalias readonly %x, ptr %y, float %a, i32 %i) {
  %px = getelementptr float, ptr %x, i32 %i
  %py = getelementptr float, ptr %y, i32 %i
  %vx = load float, ptr %px
  %vy = load float, ptr %py
  %product = fmul contract float %a, %vx
  %sum = fadd contract float %product, %vy
  store float %sum, ptr %py
  ret void
}

; Without `.rn`, ptxas would fuse these.
define float @not_contracted(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}

define i32 @field(i32 %x) {
  %shifted = lshr i32 %x, 5
  %field = and i32 %shifted, 63
  ret i32 %field
}

define i64 @by_ten(i64 %x) {
  %q = udiv i64 %x, 10
  ret i64 %q
}

define void @orderings(ptr addrspace(1) %p) {
  %a = atomicrmw add ptr addrspace(1) %p, i32 1 syncscope("device") monotonic
  %b = atomicrmw add ptr addrspace(1) %p, i32 %a seq_cst
  ret void
}

; A round of a random number generator, as a vectoriser leaves it: each lane is one `mul.hi`.
define <2 x i32> @high_halves(<2 x i32> %x) {
  %wide = zext <2 x i32> %x to <2 x i64>
  %product = mul nuw <2 x i64> %wide, splat (i64 3528531795)
  %shifted = lshr <2 x i64> %product, splat (i64 32)
  %high = trunc <2 x i64> %shifted to <2 x i32>
  ret <2 x i32> %high
}
