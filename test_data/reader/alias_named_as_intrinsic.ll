; Only a function is an intrinsic. This call reaches `@seven`, and takes no minimum.
; run: build --emit llvm

@llvm.smin.i32 = internal alias i32 (i32, i32), ptr @seven

define i32 @seven(i32 %a, i32 %b) noinline {
  ret i32 7
}

define i32 @caller(i32 %a, i32 %b) {
  %x = call i32 @llvm.smin.i32(i32 %a, i32 %b)
  ret i32 %x
}
