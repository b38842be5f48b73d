; What older versions write differently: typed pointers, more constant expressions, annotations.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

; The table lists `%owner`, which contains `%node`, before `%node`.
%node = type { i32, %owner* }
%owner = type { i8, %node }

@root = addrspace(1) global %node { i32 1, %owner* null }
@holder = addrspace(1) global %owner { i8 2, %node { i32 3, %owner* addrspacecast (%owner addrspace(1)* @holder to %owner*) } }
@text = private constant [4 x i8] c"%d\0A\00"
@start = global i8* getelementptr inbounds ([4 x i8], [4 x i8]* @text, i64 0, i64 1)
@weak = extern_weak global i32

define void @kernel(i32* noalias %p, float* %q, i32 %n) #0 {
entry:
  %slot = alloca %owner, align 8
  %bytes = bitcast i32* %p to i8*
  %field = getelementptr inbounds %owner, %owner* %slot, i32 0, i32 1, i32 0
  %x = load i32, i32* %p, align 4, !range !2
  store i32 select (i1 icmp eq (i32* @weak, i32* null), i32 1, i32 2), i32* %field, align 4
  %f = load float, float* %q, align 4
  %g = fmul fast float %f, %f
  %old = atomicrmw add i32* %p, i32 %x seq_cst
  %swapped = cmpxchg i32* %p, i32 %old, i32 %n acq_rel monotonic
  %lane = call i32 asm sideeffect "mov.u32 $0, %laneid;", "=r"()
  %pure = call signext i16 @pure(i8* getelementptr ([4 x i8], [4 x i8]* @text, i64 0, i64 0))
  call void bitcast (i16 (i8*)* @pure to void (i32)*)(i32 %n)
  ret void
}

declare signext i16 @pure(i8* readonly) #1

attributes #0 = { convergent "target-cpu"="sm_70" }
attributes #1 = { readnone speculatable }

!nvvm.annotations = !{!0, !1}

!0 = !{void (i32*, float*, i32)* @kernel, !"kernel", i32 1}
!1 = !{void (i32*, float*, i32)* @kernel, !"maxntidx", i32 256}
!2 = !{i32 0, i32 10}
