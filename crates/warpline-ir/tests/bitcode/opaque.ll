; Every kind of record that LLVM 22 writes and we read.
target datalayout = "e-p3:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

module asm ".global .b32 first;"
module asm ".global .b32 second;"

%pair = type { i8, double }
%packed = type <{ i8, i32 }>

@text = private constant [6 x i8] c"hello\00"
@raw = addrspace(4) constant [3 x i8] c"a\00\FF", align 4
@halves = global [3 x half] [half 0xH3C00, half 0xHFC00, half 0xH0000]
@odd = global [2 x i24] [i24 -1, i24 5]
@wide = global { i128, i200, fp128 } { i128 -170141183460469231731687303715884105727, i200 -2, fp128 0xL00000000000000013FFF000000000000 }
@smallest = weak global i64 -9223372036854775808
@nested = internal addrspace(1) externally_initialized global [2 x %pair] [%pair { i8 1, double 2.5 }, %pair zeroinitializer]
@tight = linkonce_odr global %packed <{ i8 7, i32 -2 }>
@lanes = global { <4 x i1>, <3 x i32> } { <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <3 x i32> <i32 1, i32 2, i32 3> }
@table = global [3 x ptr] [ptr @callee, ptr addrspacecast (ptr addrspace(1) getelementptr inbounds nuw (i8, ptr addrspace(1) @nested, i64 8) to ptr), ptr getelementptr inrange(-1, 2) (i8, ptr @text, i64 1)]
@shifted = global i64 add (i64 ptrtoint (ptr @text to i64), i64 3)
@tile = internal addrspace(3) global [64 x float] poison, align 16
@dynamic = external addrspace(3) global [0 x i8], align 1024
@0 = internal global i32 9
@managed = addrspace(1) global i32 0

define i32 @integers(i32 signext %a, i32 range(i32 -5, 10) %b, i128 range(i128 1, 36893488147419103232) %c) #0 {
entry:
  %add = add nuw i32 %a, %b
  %sub = sub nsw i32 %add, -7
  %mul = mul nuw nsw i32 %sub, %a
  %udiv = udiv exact i32 %mul, %b
  %sdiv = sdiv i32 %udiv, %b
  %urem = urem i32 %sdiv, %b
  %srem = srem i32 %urem, %b
  %shl = shl nsw i32 %srem, 1
  %lshr = lshr exact i32 %shl, 2
  %ashr = ashr i32 %lshr, 3
  %and = and i32 %ashr, 255
  %or = or disjoint i32 %and, 256
  %xor = xor i32 %or, ptrtoint (ptr @0 to i32)
  %narrow = trunc nuw i32 %xor to i8
  %narrower = trunc nsw i8 %narrow to i1
  %zext = zext nneg i8 %narrow to i64
  %sext = sext i8 %narrow to i128
  %big = add i128 %sext, 18446744073709551616
  %eq = icmp eq i32 %a, %b
  %ne = icmp ne i32 %a, %b
  %ugt = icmp samesign ugt i32 %a, %b
  %uge = icmp uge i32 %a, %b
  %ult = icmp ult i32 %a, %b
  %ule = icmp ule i32 %a, %b
  %sgt = icmp sgt i32 %a, %b
  %sge = icmp sge i32 %a, %b
  %slt = icmp slt i32 %a, %b
  %sle = icmp sle i32 %a, %b
  %chosen = select i1 %sle, i32 undef, i32 poison
  %frozen = freeze i32 %chosen
  ret i32 %frozen
}

define double @floats(float %a, bfloat %b, i32 %n) #1 {
entry:
  %add = fadd nnan float %a, 1.5
  %sub = fsub ninf float %add, %a
  %mul = fmul nsz float %sub, %a
  %div = fdiv arcp float %mul, %a
  %rem = frem contract float %div, %a
  %neg = fneg afn float %rem
  %less = fcmp reassoc olt float %neg, 0x7FF8000000000000
  %unequal = fcmp une bfloat %b, 0xR3F80
  %chosen = select fast i1 %less, float %a, float -0.0
  %half = fptrunc nsz float %chosen to half
  %signed = fptosi half %half to i32
  %unsigned = fptoui half %half to i32
  %from.signed = sitofp i32 %n to float
  %from.unsigned = uitofp nneg i32 %n to float
  %bits = bitcast float %a to <2 x i16>
  %root = tail call afn float @llvm.sqrt.f32(float %a)
  %rounded = call half @llvm.fptrunc.round.f16.f32(float %a, metadata !"round.upward")
  %double = fpext float %root to double
  ret double %double
}

define <4 x float> @composites(<4 x float> %v, { i32, [2 x i8] } %s, <2 x ptr> %ps) {
entry:
  %lane = extractelement <4 x float> %v, i64 2
  %put = insertelement <4 x float> splat (float 2.0), float %lane, i32 0
  %mixed = shufflevector <4 x float> %put, <4 x float> zeroinitializer, <4 x i32> <i32 0, i32 poison, i32 7, i32 1>
  %byte = extractvalue { i32, [2 x i8] } %s, 1, 1
  %whole = insertvalue { i32, [2 x i8] } { i32 4, [2 x i8] c"ok" }, i8 %byte, 1, 0
  %qs = getelementptr i32, <2 x ptr> %ps, <2 x i64> <i64 1, i64 2>
  ret <4 x float> %mixed
}

define void @memory(ptr noalias readonly align 16 %p, i64 %i) #2 {
entry:
  %slot = alloca %pair, align 8
  %many = alloca i32, i64 %i, align 4294967296, addrspace(5)
  %field = getelementptr inbounds %pair, ptr %p, i64 %i, i32 1
  %unsigned = getelementptr nuw i8, ptr %p, i64 %i
  %signed = getelementptr nusw i8, ptr %p, i64 %i
  %global = addrspacecast ptr %p to ptr addrspace(1)
  %number = ptrtoint ptr %p to i64
  %address = ptrtoaddr ptr %p to i64
  %back = inttoptr i64 %number to ptr
  %x = load i32, ptr %p, align 2, !range !3, !invariant.load !4, !alias.scope !5
  %y = load atomic volatile i32, ptr %p syncscope("block") acquire, align 4
  store volatile i32 %x, ptr addrspace(3) getelementptr inbounds (i8, ptr addrspace(3) @tile, i32 12), align 4, !noalias !5
  store atomic i32 %y, ptr %p syncscope("singlethread") release, align 8
  %nand = atomicrmw nand ptr %p, i32 1 monotonic, align 4
  %umin = atomicrmw volatile umin ptr %p, i32 1 syncscope("device") acq_rel, align 16
  %inc = atomicrmw uinc_wrap ptr %p, i32 1 seq_cst, align 4
  %sat = atomicrmw usub_sat ptr %p, i32 1 monotonic, align 4
  %fmax = atomicrmw fmax ptr %p, float 1.0 monotonic, align 4
  %fminimum = atomicrmw fminimum ptr %p, float 1.0 monotonic, align 4
  %swapped = cmpxchg weak ptr %p, i64 %i, i64 0 syncscope("cluster") release acquire, align 8
  fence seq_cst
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %slot, ptr align 4 %p, i64 16, i1 false)
  %next = va_arg ptr %p, i16
  ret void
}

; `%late` is used above its definition.
define ptx_kernel void @control(ptr byval(%pair) align 8 "nvvm.grid_constant" %in, ptr %f, i32 %n) #3 {
entry:
  switch i32 %n, label %never [
    i32 -1, label %first
    i32 4, label %first
  ]

loop:
  %i = phi i32 [ %late, %first ], [ %next, %loop ]
  %sum = phi nnan float [ 0.0, %first ], [ %sum, %loop ]
  %next = add i32 %late, %i
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !8

first:
  %late = call range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop

exit:
  %direct = call zeroext i8 @callee(ptr byval(%pair) align 8 %in) #4
  %indirect = call i32 %f(i32 alignstack(8) %n)
  %printed = call i32 (ptr, ...) @variadic(ptr @text, i32 %n, double 1.0)
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  call void asm sideeffect "bar.sync $0;", "r,~{memory}"(i32 %lane)
  call void @llvm.assume(i1 true) [ "align"(ptr %f, i64 8) ]
  ret void

never:
  unreachable
}

declare zeroext i8 @callee(ptr byval(%pair) align 8) #5
declare i32 @variadic(ptr initializes((0, 4), (8, 12)), ...) #6
declare float @llvm.sqrt.f32(float) speculatable memory(none)
declare half @llvm.fptrunc.round.f16.f32(float, metadata) willreturn memory(none)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias, ptr noalias readonly, i64, i1) willreturn memory(argmem: readwrite)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() speculatable memory(none)
declare void @llvm.assume(i1 noundef) willreturn memory(inaccessiblemem: write)

@other_name = weak_odr alias i32 (i32, i32, i128), ptr @integers

attributes #0 = { alwaysinline willreturn memory(none) }
attributes #1 = { noinline optnone "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
attributes #2 = { "target-cpu"="sm_90" "target-features"="+ptx87,+sm_90" }
attributes #3 = { convergent "nvvm.maxntid"="128,2" "nvvm.maxnreg"="40" }
attributes #4 = { convergent }
attributes #5 = { memory(argmem: read, inaccessiblemem: readwrite) }
attributes #6 = { noreturn memory(write, argmem: none, inaccessiblemem: none) }

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!1}

!0 = !{ptr addrspace(1) @managed, !"managed", i32 1}
!1 = !{i32 4, !"nvvm-reflect-ftz", i32 1}
!3 = !{i32 0, i32 4, i32 8, i32 12}
!4 = !{}
!5 = !{!6}
!6 = distinct !{!6, !7}
!7 = distinct !{!7}
!8 = distinct !{!8, !9}
!9 = !{!"llvm.loop.unroll.disable"}
