; Pointers that no GPU has: `build` refuses them, but the passes go by the width of their index.
; run: opt -passes=slsr,nary-reassociate -S

target datalayout = "e-p7:128:128:128:32"

declare void @use(...)

; The sum wraps as the address does, so it needs no flag.
define void @index_as_wide_as_the_offset(ptr addrspace(7) %buffer, i32 %row, i32 noundef %column) {
  ; check: %cell = getelementptr [2 x i8], ptr addrspace(7) %start, i32 %column
  %start = getelementptr i16, ptr addrspace(7) %buffer, i32 %row
  call void (...) @use(ptr addrspace(7) %start)
  %index = add i32 %column, %row
  %cell = getelementptr i16, ptr addrspace(7) %buffer, i32 %index
  call void (...) @use(ptr addrspace(7) %cell)
  ret void
}

; A narrower one does.
define void @narrower_index(ptr addrspace(7) %buffer, i16 %row, i16 %column) {
  ; unchanged
  %start = getelementptr i16, ptr addrspace(7) %buffer, i16 %row
  call void (...) @use(ptr addrspace(7) %start)
  %index = add i16 %column, %row
  %cell = getelementptr i16, ptr addrspace(7) %buffer, i16 %index
  call void (...) @use(ptr addrspace(7) %cell)
  ret void
}
