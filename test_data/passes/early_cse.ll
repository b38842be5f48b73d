; run: opt -passes=early-cse -S

declare void @use(...)
declare i32 @pure(i32) memory(none) willreturn nounwind
declare i32 @reads(i32) memory(read) willreturn nounwind

; Operands may be swapped, and only the flag that both have survives.
define void @flags_are_intersected(i32 %x, i32 %y) {
  ; check: %a = add nuw i32 %x, %y
  ; next: @use(i32 %a, i32 %a)
  %a = add nuw nsw i32 %x, %y
  %b = add nuw i32 %y, %x
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; Subtraction does not commute.
define void @swapped_difference(i32 %x, i32 %y) {
  ; unchanged
  %a = sub i32 %x, %y
  %b = sub i32 %y, %x
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; A comparison is swapped with its predicate.
define void @swapped_comparison(i32 %x, i32 %y) {
  ; check: @use(i1 %a, i1 %a, i1 %c)
  %a = icmp slt i32 %x, %y
  %b = icmp sgt i32 %y, %x
  %c = icmp slt i32 %y, %x
  call void (...) @use(i1 %a, i1 %b, i1 %c)
  ret void
}

; The operands agree, but not the type, the scale, the member or the axis.
define void @details_differ(i8 %x, ptr %p, i64 %i, { i32, i32 } %pair) {
  ; unchanged
  %a = zext i8 %x to i16
  %b = zext i8 %x to i32
  %c = sext i8 %x to i32
  %d = getelementptr i16, ptr %p, i64 %i
  %e = getelementptr i32, ptr %p, i64 %i
  %f = extractvalue { i32, i32 } %pair, 0
  %g = extractvalue { i32, i32 } %pair, 1
  %h = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %j = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  ret void
}

; The first user gave no leave to fuse.
define void @fast_math_is_intersected(float %x) {
  ; check: %a = fmul nnan float
  ; next: @use(float %a, float %a)
  %a = fmul nnan contract float %x, %x
  %b = fmul nnan float %x, %x
  call void (...) @use(float %a, float %b)
  ret void
}

; A division that may fault has already run.
define i32 @dominating_division(i32 %x, i32 %y, i1 %c) {
entry:
  ; check: then:
  ; next: ret i32 %a
  %a = udiv i32 %x, %y
  br i1 %c, label %then, label %else
then:
  %b = udiv i32 %x, %y
  ret i32 %b
else:
  ret i32 0
}

; Neither arm dominates the other.
define i32 @siblings(i32 %x, i32 %y, i1 %c) {
entry:
  ; unchanged
  br i1 %c, label %then, label %else
then:
  %a = udiv i32 %x, %y
  ret i32 %a
else:
  %b = udiv i32 %x, %y
  ret i32 %b
}

; The range was promised of the first read alone.
define void @range_is_intersected() {
  ; check: %a = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ; next: @use(i32 %a, i32 %a)
  %a = call range(i32 0, 8) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %b = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; A pure call is an expression.
define void @pure_calls(i32 %x) {
  ; check: @use(i32 %a, i32 %a)
  %a = call i32 @pure(i32 %x)
  %b = call i32 @pure(i32 %x)
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; These depend on memory, on time or on other lanes, or give a new slot.
define void @not_repeatable(i32 %x, ptr %p) {
  ; unchanged
  %a = call i32 @reads(i32 %x)
  %b = call i32 @reads(i32 %x)
  %c = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  %d = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  %e = call i32 @llvm.nvvm.activemask()
  %f = call i32 @llvm.nvvm.activemask()
  %g = alloca i32
  %h = alloca i32
  %i = load i32, ptr %p
  %j = load i32, ptr %p
  ret void
}
