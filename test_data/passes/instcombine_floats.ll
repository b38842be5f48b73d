; run: opt -passes=instcombine -S

declare void @use(...)

; Each gives its operand back.
define float @neutral(float %x) {
  ; check: ret float %x
  %a = fmul float 1.0, %x
  %b = fdiv float %a, 1.0
  %c = fadd float %b, -0.0
  %d = fsub float %c, 0.0
  %e = fadd nsz float %d, 0.0
  %wide = fpext float %e to double
  %f = fptrunc double %wide to float
  ret float %f
}

; Each of these flushes a subnormal number.
define void @flushing(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  ; unchanged
  %a = fmul float %x, 1.0
  %wide = fpext float %x to double
  %b = fptrunc double %wide to float
  call void (...) @use(float %a, float %b)
  ret void
}

; Two negations cancel, and one goes into a sum.
define void @negations(float %x, float %y) {
  ; check: %c = fsub contract float %y, %x
  ; next: @use(float %x, float %c)
  %a = fsub float -0.0, %x
  %b = fmul float %a, -1.0
  %c = fadd contract float %a, %y
  call void (...) @use(float %b, float %c)
  ret void
}

; The first reciprocal is exact, and the second is allowed.
define void @reciprocals(float %x, double %y) {
  ; check: %a = fmul float %x, 0.25
  ; next: %b = fmul arcp double %y
  %a = fdiv float %x, 4.0
  %b = fdiv arcp double %y, 3.0
  call void (...) @use(float %a, double %b)
  ret void
}

; The first reciprocal is rounded, and the second is subnormal.
define void @no_reciprocals(float %x) {
  ; unchanged
  %a = fdiv float %x, 3.0
  %b = fdiv float %x, 0x47E0000000000000
  call void (...) @use(float %a, float %b)
  ret void
}

; Only the second may ignore infinity and the sign.
define void @times_zero(float %x) {
  ; check: @use(float %a, float 0.0)
  %a = fmul nsz float %x, 0.0
  %b = fmul nnan nsz float %x, 0.0
  call void (...) @use(float %a, float %b)
  ret void
}

; 0.5 is a `float`.
define void @needless_doubles(float %x) {
  ; check: %a = fmul float %x, 0.5
  ; next: %b = fcmp uge float %x, 0.5
  %wide = fpext float %x to double
  %half = fmul double %wide, 0.5
  %a = fptrunc double %half to float
  %less = fcmp olt double %wide, 0.5
  %b = xor i1 %less, true
  call void (...) @use(float %a, i1 %b)
  ret void
}

; 0.1 is not.
define void @needed_doubles(float %x) {
  ; unchanged
  %wide = fpext float %x to double
  %tenth = fmul double %wide, 0.1
  %a = fptrunc double %tenth to float
  %b = fcmp olt double %wide, 0.1
  call void (...) @use(float %a, i1 %b)
  ret void
}

; A negative number that is extended is another unsigned one.
define void @conversions(i32 %x) {
  ; check: %a = uitofp i32 %x to float
  ; next: %b = sitofp i32 %x to float
  ; next: %c = uitofp i64 %signed to float
  %unsigned = zext i32 %x to i64
  %signed = sext i32 %x to i64
  %a = sitofp i64 %unsigned to float
  %b = sitofp i64 %signed to float
  %c = uitofp i64 %signed to float
  call void (...) @use(float %a, float %b, float %c)
  ret void
}

; The last tells the two infinities apart.
define void @classes(float %x) {
  ; check: %nan = fcmp uno float $a, 0x7FF0000000000000
  ; check: %finite = fcmp olt float $b, 0x7FF0000000000000
  ; next: %top = call i1 @llvm.is.fpclass.f32(float %x, i32 512)
  %nan = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  %finite = call i1 @llvm.is.fpclass.f32(float %x, i32 504)
  %top = call i1 @llvm.is.fpclass.f32(float %x, i32 512)
  call void (...) @use(i1 %nan, i1 %finite, i1 %top)
  ret void
}
