; An address keeps its number, and is not converted, when it is given another type.
; run: opt -S
; run: build -o -

@g = addrspace(1) global i32 0
@pointer = global ptr inttoptr (i64 ptrtoint (ptr addrspace(1) @g to i64) to ptr)
@float = global double bitcast (i64 ptrtoint (ptr addrspace(1) @g to i64) to double)
