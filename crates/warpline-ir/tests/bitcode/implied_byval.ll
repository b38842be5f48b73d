; Before LLVM 9, what `byval` copies is what the pointer points to.
define void @takes({ i8, i64 }* byval align 8 %p) {
  call void @takes({ i8, i64 }* byval align 8 %p)
  ret void
}
