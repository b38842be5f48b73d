; Calls that stay learn what their callees do.
; run: opt -passes=inline,gvn,dce -S

define internal i32 @reads(ptr %p) noinline convergent {
  ; unchanged
  %x = load i32, ptr %p
  ret i32 %x
}

; The call writes nothing and returns, so it goes with its result.
define i32 @calls_reads(ptr %p, ptr %q) {
  ; not: call
  ; check: ret i32 1
  store i32 1, ptr %p
  %unused = call i32 @reads(ptr %q)
  %x = load i32, ptr %p
  ret i32 %x
}

; Another module's copy may be linked in its place.
define linkonce_odr i32 @duplicated(ptr %p) noinline {
  ; unchanged
  ret i32 0
}

define i32 @calls_duplicated(ptr %p, ptr %q) {
  ; unchanged
  store i32 1, ptr %p
  %unused = call i32 @duplicated(ptr %q)
  %x = load i32, ptr %p
  ret i32 %x
}

define internal void @spins(i1 %again) noinline {
entry:
  ; unchanged
  br label %loop
loop:
  br i1 %again, label %loop, label %done
done:
  ret void
}

; It may never return.
define i32 @calls_spins(ptr %p, i1 %again) {
  ; check: call void @spins
  ; next: ret i32 1
  store i32 1, ptr %p
  call void @spins(i1 %again)
  %x = load i32, ptr %p
  ret i32 %x
}

define internal void @writes(ptr %p) noinline {
  ; unchanged
  store i32 2, ptr %p
  ret void
}

; It writes only where its argument points.
define i32 @calls_writes(ptr noalias %p, ptr %q) {
  ; check: $y = load i32, ptr %q
  ; next: add i32 1, $y
  store i32 1, ptr %p
  store i32 1, ptr %q
  call void @writes(ptr %q)
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %sum = add i32 %x, %y
  ret i32 %sum
}

define internal void @synchronises() noinline convergent willreturn nounwind {
  ; unchanged
  call void @llvm.nvvm.barrier0()
  ret void
}

define i32 @calls_synchronises(ptr noalias %p) {
  ; unchanged
  store i32 1, ptr %p
  call void @synchronises() convergent
  %x = load i32, ptr %p
  ret i32 %x
}
