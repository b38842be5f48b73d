; run: opt -passes=inline -S

define internal i32 @straight(i32 %x) {
  %double = add i32 %x, %x
  ret i32 %double
}

define internal i32 @two_returns(i32 %x) {
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %flip, label %keep
flip:
  %double = call i32 @straight(i32 %x)
  ret i32 %double
keep:
  ret i32 %x
}

define internal i32 @never_returns() {
  call void @llvm.trap()
  unreachable
}

; The caller must not see the callee's store.
define internal i32 @by_value(ptr byval([2 x i32]) align 8 %pair) {
  %slot = alloca i32
  store i32 0, ptr %pair
  %first = load i32, ptr %slot
  ret i32 %first
}

; The loop's phi comes to take its value from the tail, and the slots leave the loop.
define i32 @in_a_loop(ptr %pair, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %step = call i32 @by_value(ptr byval([2 x i32]) align 8 %pair)
  %next = call i32 @two_returns(i32 %step)
  %more = icmp slt i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  %result = call i32 @never_returns()
  ret i32 %result
}

define internal void @scoped(ptr %to, ptr %from) {
  %value = load i32, ptr %from, !alias.scope !0
  store i32 %value, ptr %to, !noalias !0
  ret void
}

; The store of one copy may well overlap the load of the other.
define void @scopes_stay_apart(ptr %a, ptr %b) {
  call void @scoped(ptr %a, ptr %b)
  call void @scoped(ptr %b, ptr %a)
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
