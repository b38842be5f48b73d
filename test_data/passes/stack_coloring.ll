; run: opt -passes=stack-coloring -S

declare void @use(ptr)

; The slot that remains is large and aligned enough for both.
define void @in_turn() {
  ; check: %a = alloca [64 x i8], align 16
  ; next: @use(ptr %a)
  ; next: @use(ptr %a)
  %a = alloca [4 x i32]
  %b = alloca [32 x i16], align 16
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

define void @overlapping() {
  ; unchanged
  %a = alloca [4 x i32]
  %b = alloca [32 x i16], align 16
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @use(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

; A slot without markers is always alive.
define void @unmarked() {
  ; unchanged
  %a = alloca [4 x i32]
  %b = alloca [32 x i16], align 16
  call void @use(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

; The second is still alive when the next iteration starts the first.
define void @round_a_loop(i1 %again) {
entry:
  ; unchanged
  %a = alloca [4 x i32]
  %b = alloca [32 x i16], align 16
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A pointer that has escaped may now be to either type.
define void @types_are_forgotten(ptr %p) {
  ; not: !tbaa
  %a = alloca [4 x i32]
  %b = alloca [32 x i16], align 16
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  %q = load ptr, ptr %p
  store i32 0, ptr %q, !tbaa !2
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

!0 = !{!"C++"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}
