; The constant folder, as `instcombine` uses it.
; run: opt -passes=instcombine -S

@array = global [8 x i32] zeroinitializer

declare void @use(...)

; What would be poison by its flags folds to the wrapped value.
define void @integers() {
  ; check: @use(i8 -128, i8 -3, i8 -1, i8 124, i8 -4, i1 false, i1 true)
  %a = add nsw i8 127, 1
  %b = sdiv i8 -7, 2
  %c = srem i8 -7, 2
  %d = lshr i8 -7, 1
  %e = ashr i8 -7, 1
  %f = icmp ult i8 -1, 0
  %g = icmp slt i8 -1, 0
  call void (...) @use(i8 %a, i8 %b, i8 %c, i8 %d, i8 %e, i1 %f, i1 %g)
  ret void
}

; These have no value.
define void @undefined_integers() {
  ; unchanged
  %a = shl i8 1, 8
  %b = udiv i8 1, 0
  %c = sdiv i8 -128, -1
  call void (...) @use(i8 %a, i8 %b, i8 %c)
  ret void
}

; Bits are counted within the type's width.
define void @bit_counts() {
  ; check: @use(i8 7, i8 8, i8 8, i8 -128, i8 5)
  %a = call i8 @llvm.ctlz.i8(i8 1, i1 false)
  %b = call i8 @llvm.cttz.i8(i8 0, i1 false)
  %c = call i8 @llvm.ctpop.i8(i8 -1)
  %d = call i8 @llvm.abs.i8(i8 -128, i1 false)
  %e = call i8 @llvm.abs.i8(i8 -5, i1 false)
  call void (...) @use(i8 %a, i8 %b, i8 %c, i8 %d, i8 %e)
  ret void
}

; Each is rounded in its own format: the sum is a tie in `float`, and exact in `double`.
define void @floats() {
  ; check: @use(float 16777216.0, double 16777217.0, float -1.5, float -0.0, float 2.0)
  %a = fadd float 16777216.0, 1.0
  %b = fadd double 16777216.0, 1.0
  %c = frem float -5.5, 2.0
  %d = fneg float 0.0
  %e = call float @llvm.fabs.f32(float -2.0)
  call void (...) @use(float %a, double %b, float %c, float %d, float %e)
  ret void
}

; Rounding the product first would give zero.
define float @fused() {
  ; check: ret float 1.0
  %x = call float @llvm.fma.f32(float 4097.0, float 4097.0, float -16785408.0)
  ret float %x
}

; The two zeros are equal.
define void @float_comparisons() {
  ; check: @use(i1 true, i1 true, i1 false, i1 false)
  %a = fcmp oeq float 0.0, -0.0
  %b = fcmp ult float 1.0, 2.0
  %c = fcmp oge float 1.0, 2.0
  %d = fcmp uno float 1.0, 2.0
  call void (...) @use(i1 %a, i1 %b, i1 %c, i1 %d)
  ret void
}

; The bits of a NaN are the GPU's to choose.
define void @nan() {
  ; unchanged
  %a = fdiv float 0.0, 0.0
  %b = fadd float 0x7FF8000000000000, 1.0
  %c = fpext float 0x7FF8000000000000 to double
  call void (...) @use(float %a, float %b, double %c)
  ret void
}

; Half of the smallest normal number.
define i32 @subnormal() {
  ; check: ret i32 4194304
  %x = fmul float 0x3810000000000000, 0.5
  %bits = bitcast float %x to i32
  ret i32 %bits
}

; The GPU may flush such a result or operand, or one that only rounds up to a normal number.
define void @flushed() "denormal-fp-math-f32"="preserve-sign" {
  ; unchanged
  %a = fmul float 0x3820000000000000, 0.25
  %b = fcmp oeq float 0x3800000000000000, 0.0
  %c = fptrunc double 0x380FFFFFFFFFFFFF to float
  call void (...) @use(float %a, i1 %b, float %c)
  ret void
}

; It never flushes a `double`.
define i64 @double_is_not_flushed() "denormal-fp-math-f32"="preserve-sign" {
  ; check: ret i64 2
  %x = fadd double 0x0000000000000001, 0x0000000000000001
  %bits = bitcast double %x to i64
  ret i64 %bits
}

; Each cast reads the sign in its own way.
define void @casts() {
  ; check: @use(i16 255, i16 -1, i8 1, float -1.0, float 255.0, i8 -2, i8 -56, double 0.5)
  %a = zext i8 -1 to i16
  %b = sext i8 -1 to i16
  %c = trunc i16 257 to i8
  %d = sitofp i8 -1 to float
  %e = uitofp i8 -1 to float
  %f = fptosi float -2.75 to i8
  %g = fptoui float 200.5 to i8
  %h = fpext half 0.5 to double
  call void (...) @use(i16 %a, i16 %b, i8 %c, float %d, float %e, i8 %f, i8 %g, double %h)
  ret void
}

; The integers cannot hold these, and an address is known only at run time.
define void @casts_without_a_value() {
  ; unchanged
  %a = fptosi float 128.0 to i8
  %b = fptoui float -1.0 to i8
  %c = ptrtoint ptr @array to i64
  %d = addrspacecast ptr addrspace(3) null to ptr
  call void (...) @use(i8 %a, i8 %b, i64 %c, ptr %d)
  ret void
}

; Vectors are folded lane by lane.
define void @vectors() {
  ; check: @use(<2 x i8> <i8 -1, i8 -2>, <2 x i1> <i1 true, i1 false>, <2 x i16> <i16 1, i16 -1>)
  %a = sub <2 x i8> zeroinitializer, <i8 1, i8 2>
  %b = fcmp olt <2 x float> <float 1.0, float 3.0>, <float 2.0, float 2.0>
  %c = sext <2 x i8> <i8 1, i8 -1> to <2 x i16>
  call void (...) @use(<2 x i8> %a, <2 x i1> %b, <2 x i16> %c)
  ret void
}

; One lane has no value, or the lanes are regrouped.
define void @vectors_left_alone() {
  ; unchanged
  %a = add <2 x i8> <i8 1, i8 undef>, <i8 1, i8 2>
  %b = bitcast <4 x i8> <i8 1, i8 2, i8 3, i8 4> to <2 x i16>
  %c = bitcast <2 x i8> <i8 1, i8 2> to i16
  %d = extractelement <2 x i8> <i8 1, i8 2>, i32 2
  call void (...) @use(<2 x i8> %a, <2 x i16> %b, i16 %c, i8 %d)
  ret void
}

; Members of constants, however deep, and a choice by a constant.
define void @members(i8 %x, i8 %y) {
  ; check: @use(i8 2, i8 3, i8 %y)
  %a = extractelement <2 x i8> <i8 1, i8 2>, i32 1
  %b = extractvalue { i8, [2 x i8] } { i8 1, [2 x i8] [i8 2, i8 3] }, 1, 1
  %c = select i1 false, i8 %x, i8 %y
  call void (...) @use(i8 %a, i8 %b, i8 %c)
  ret void
}

; A vector with one lane of `undef` still needs its `freeze`.
define void @frozen() {
  ; check: @use(i8 0, i8 0, i8 7, <2 x i8> %d)
  %a = freeze i8 undef
  %b = freeze i8 poison
  %c = freeze i8 7
  %d = freeze <2 x i8> <i8 1, i8 undef>
  call void (...) @use(i8 %a, i8 %b, i8 %c, <2 x i8> %d)
  ret void
}

; Constant steps from a variable make a constant address.
define ptr @address() {
  ; check: ret ptr getelementptr (i8, ptr @array, i64 12)
  %i = add i64 1, 2
  %p = getelementptr i32, ptr @array, i64 %i
  ret ptr %p
}

; Bits are moved within the type's width.
define void @bit_moves() {
  ; check: @use(i16 13330, i8 -128, i8 35, i8 52, i8 18)
  %a = call i16 @llvm.bswap.i16(i16 u0x1234)
  %b = call i8 @llvm.bitreverse.i8(i8 1)
  %c = call i8 @llvm.fshl.i8(i8 u0x12, i8 u0x34, i8 12)
  %d = call i8 @llvm.fshr.i8(i8 u0x12, i8 u0x34, i8 0)
  %e = call i8 @llvm.fshl.i8(i8 u0x12, i8 u0x34, i8 0)
  call void (...) @use(i16 %a, i8 %b, i8 %c, i8 %d, i8 %e)
  ret void
}

; A vector is put together from constants.
define <2 x i32> @inserted_constants() {
  ; check: ret <2 x i32> <i32 1, i32 2>
  %a = insertelement <2 x i32> poison, i32 1, i32 0
  %b = insertelement <2 x i32> %a, i32 2, i32 1
  ret <2 x i32> %b
}
