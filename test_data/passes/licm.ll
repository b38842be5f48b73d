; run: opt -passes=licm -S

declare void @may_spin() memory(none)
declare i32 @pure(i32) speculatable memory(none) willreturn nounwind
declare void @use(...)

; The header is sure to run, so even what may fault moves. The sum varies.
define void @from_the_header(ptr noalias %in, ptr %out, i32 %d) {
entry:
  ; check: %x = load
  ; next: %q = udiv
  ; next: br label %loop
  ; check: %next = add
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = load i32, ptr %in
  %q = udiv i32 %x, %d
  %next = add i32 %i, %q
  store i32 %next, ptr %out
  %again = icmp ult i32 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Without `noalias` the store may change what is loaded.
define void @clobbered(ptr %in, ptr %out, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %x = load i32, ptr %in
  store i32 0, ptr %out
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Scopes say nothing of the iteration before.
define void @scoped(ptr %in, ptr %out, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %x = load i32, ptr %in, !alias.scope !0
  store i32 0, ptr %out, !noalias !0
  br i1 %again, label %loop, label %done
done:
  ret void
}

; So a load that leaves the loop loses them.
define void @scopes_are_dropped(ptr %in, i1 %again) {
entry:
  ; not: !alias.scope
  ; check: br label %loop
  ; not: load
  br label %loop
loop:
  %x = load i32, ptr %in, !alias.scope !0
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Another thread may write it.
define void @barrier(ptr addrspace(3) %in, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %x = load i32, ptr addrspace(3) %in
  call void @llvm.nvvm.barrier0()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; No thread writes a kernel's `noalias readonly` parameter.
define ptx_kernel void @read_only(ptr noalias readonly %in, i1 %again) {
entry:
  ; check: load
  ; next: br label %loop
  br label %loop
loop:
  %x = load i32, ptr %in
  call void @llvm.nvvm.barrier0()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Each execution of these counts.
define void @effects(ptr %p, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %now = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  %slot = alloca i32
  br i1 %again, label %loop, label %done
done:
  ret void
}

; What follows the call may never run.
define void @after_a_call(ptr %p, i32 %x, i32 %d, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  call void @may_spin()
  %y = load i32, ptr %p
  %q = udiv i32 %x, %d
  br i1 %again, label %loop, label %done
done:
  ret void
}

; From under a guard, only what cannot fault moves, and without `noundef`.
define void @guarded(ptr %p, i32 %x, i32 %d, i1 %again) {
entry:
  ; check: udiv i32 %x, 3
  ; next: call i32 @pure(i32 %x)
  ; next: br label %loop
  ; check: body:
  ; next: udiv i32 %x, %d
  ; next: sdiv i32 %x, -1
  ; next: load
  br label %loop
loop:
  br i1 %again, label %body, label %done
body:
  %a = udiv i32 %x, 3
  %b = call i32 @pure(i32 noundef %x)
  %c = udiv i32 %x, %d
  %e = sdiv i32 %x, -1
  %f = load i32, ptr %p
  br label %loop
done:
  ret void
}

; These were sure to run only in the inner loop. The call leaves both, without `noundef`.
define void @nest(i32 %x, i32 %d, i1 %c, i1 %again) {
entry:
  ; check: call i32 @pure(i32 %x)
  ; next: br label %outer
  ; check: br i1 %c, label $preheader,
  ; check: udiv
  ; next: br label %inner
  br label %outer
outer:
  br i1 %c, label %inner, label %done
inner:
  %a = call i32 @pure(i32 noundef %x)
  %q = udiv i32 %a, %d
  br i1 %again, label %inner, label %outer
done:
  ret void
}

; There is no one place before the loop.
define void @two_entries(i32 %x, i1 %c, i1 %again) {
entry:
  ; unchanged
  br i1 %c, label %side, label %loop
side:
  br label %loop
loop:
  %a = mul i32 %x, %x
  br i1 %again, label %loop, label %done
done:
  ret void
}

; With its registers full, a loop keeps a sum but not a division.
define void @short_of_registers(<64 x i32> %live, i32 %x, i1 %again) {
entry:
  ; check: udiv
  ; next: br label %loop
  ; check: add
  br label %loop
loop:
  %cheap = add i32 %x, 1
  %dear = udiv i32 %x, 3
  call void (...) @use(<64 x i32> %live, i32 %cheap, i32 %dear)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Both arms lead to the load.
define void @after_a_diamond(ptr noalias %in, ptr %out, i1 %c, i1 %again) {
entry:
  ; check: %x = load
  ; next: br label %loop
  br label %loop
loop:
  br i1 %c, label %then, label %join
then:
  store i32 0, ptr %out
  br label %join
join:
  %x = load i32, ptr %in
  store i32 %x, ptr %out
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Only the first of these cannot fault.
define void @dereferenceable(ptr noalias align 4 dereferenceable(4) %in, ptr %out, i1 %c, i1 %again) {
entry:
  ; check: %x = load
  ; check: br label %loop
  ; check: %y = load
  br label %loop
loop:
  br i1 %c, label %then, label %join
then:
  %x = load i32, ptr %in
  %beyond = getelementptr i8, ptr %in, i64 4
  %y = load i32, ptr %beyond
  %sum = add i32 %x, %y
  store i32 %sum, ptr %out
  br label %join
join:
  br i1 %again, label %loop, label %done
done:
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
