; An address may be stored in fewer bytes than a pointer has, or in more.
; run: opt -S
; run: build -o -

@g = addrspace(1) global [4 x i32] zeroinitializer
@low = addrspace(1) global { i32, i32 } { i32 ptrtoint (ptr addrspace(1) @g to i32), i32 7 }
@moved = addrspace(1) global i16 add (i16 trunc (i64 ptrtoint (ptr addrspace(1) @g to i64) to i16), i16 4)
@wide = addrspace(1) global i128 ptrtoint (ptr addrspace(1) @g to i128)
