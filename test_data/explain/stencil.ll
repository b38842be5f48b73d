; Rewrites and refusals with their places, a loop's recurrences, an inlined callee, and names as
; the source has them: mangled, quoted or numbered.
; run: explain --no-ptxas
; run: explain --no-ptxas --function rows( -O1
; run: explain --no-ptxas --function twice

define internal i32 @twice(i32 %x) {
  %doubled = shl i32 %x, 1
  ret i32 %doubled
}

define ptx_kernel void @_Z4rowsPiS_ii(ptr %in, ptr %out, i32 %pitch, i32 %count) {
  %1 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop

loop:
  %row = phi i32 [ 0, %0 ], [ %next, %loop ]
  %"<first>" = load i32, ptr %in
  %start = mul nsw i32 %row, %pitch
  %index = add nsw i32 %start, %1
  %from = getelementptr inbounds i32, ptr %in, i32 %index
  %value = load i32, ptr %from
  %scale = call i32 @twice(i32 %pitch)
  %scaled = mul i32 %value, %scale
  %sum = add i32 %scaled, %"<first>"
  %wrapping = add i32 %start, 7
  %to = getelementptr inbounds i32, ptr %out, i32 %wrapping
  store i32 %sum, ptr %to
  %next = add nsw i32 %row, 1
  %more = icmp ne i32 %next, %count
  br i1 %more, label %loop, label %done

done:
  ret void
}
