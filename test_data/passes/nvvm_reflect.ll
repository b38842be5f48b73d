; run: build -O0 --arch sm_80 --emit llvm --reflect MODE=2

@arch = private constant [12 x i8] c"__CUDA_ARCH\00"
@mode = private constant [5 x i8] c"MODE\00"
@unknown = private constant [6 x i8] c"OTHER\00"

declare i32 @__nvvm_reflect(ptr)
declare void @effect(i32)

; Arithmetic on answers is folded, and an unknown name is zero.
define i32 @answers() {
  ; check: ret i32 802
  %sm = call i32 @__nvvm_reflect(ptr @arch)
  %mode = call i32 @__nvvm_reflect(ptr @mode)
  %other = call i32 @__nvvm_reflect(ptr @unknown)
  %sum = add i32 %sm, %mode
  %all = add i32 %sum, %other
  ret i32 %all
}

; The first branch leaves the phi one value, which decides the second.
define void @through_a_phi() {
entry:
  ; not: @effect(i32 1)
  ; check: @effect(i32 2)
  %sm = call i32 @__nvvm_reflect(ptr @arch)
  %is_old = icmp ult i32 %sm, 700
  br i1 %is_old, label %old, label %join
old:
  br label %join
join:
  %was_old = phi i1 [ true, %old ], [ false, %entry ]
  br i1 %was_old, label %slow, label %done
slow:
  call void @effect(i32 1)
  br label %done
done:
  call void @effect(i32 2)
  ret void
}

; A loop on the side not taken goes, though it is its own predecessor.
define void @dead_loop(i1 %again) {
entry:
  ; not: @effect
  %other = call i32 @__nvvm_reflect(ptr @unknown)
  switch i32 %other, label %loop [ i32 0, label %done ]
loop:
  call void @effect(i32 1)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Past such a loop, the phi is left with one value too.
define void @through_a_phi_after_a_dead_loop(i1 %again) {
entry:
  ; not: @effect
  %sm = call i32 @__nvvm_reflect(ptr @arch)
  %is_new = icmp uge i32 %sm, 900
  br i1 %is_new, label %loop, label %join
loop:
  br i1 %again, label %loop, label %join
join:
  %was_new = phi i1 [ true, %loop ], [ false, %entry ]
  br i1 %was_new, label %fast, label %done
fast:
  call void @effect(i32 1)
  br label %done
done:
  ret void
}

; The answer alone does not decide this branch.
define void @undecided(i32 %least) {
entry:
  ; check: icmp uge i32 800, %least
  ; check: @effect
  %sm = call i32 @__nvvm_reflect(ptr @arch)
  %is_new = icmp uge i32 %sm, %least
  br i1 %is_new, label %new, label %done
new:
  call void @effect(i32 1)
  br label %done
done:
  ret void
}
