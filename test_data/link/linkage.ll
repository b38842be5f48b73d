; A strong definition beats a weak one and the first weak one beats the second. Local names that
; clash are told apart, and lists with appending linkage are joined.
; run: build -O0 --emit llvm linkage.first

@count = weak addrspace(1) global i32 2
@pool = common addrspace(1) global [8 x i32] zeroinitializer
@table = internal addrspace(1) global ptr @helper
@llvm.used = appending global [1 x ptr] [ptr @kept]

define i32 @overridden() {
  ret i32 2
}

define linkonce_odr i32 @shared() {
  ret i32 2
}

define internal i32 @helper() {
  ret i32 2
}

define internal void @kept() {
  ret void
}

define i32 @elsewhere(ptr byval([2 x i32]) align 16 %pair) {
  %own = call i32 @helper()
  ret i32 %own
}
