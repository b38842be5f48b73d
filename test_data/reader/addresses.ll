; An address is computed one index at a time, and constant steps in one direction are summed.
; run: opt -S
%pair = type { i32, [4 x i16] }
@tile = internal addrspace(3) global [8 x %pair] undef

define ptr @nested(ptr %p, i32 %i, i64 %j) {
  %field = getelementptr inbounds %pair, ptr %p, i32 %i, i32 1, i64 %j
  %constant = getelementptr %pair, ptr %field, i64 2, i32 1, i64 1
  %back_and_forth = getelementptr inbounds %pair, ptr %constant, i64 -1, i32 1
  ret ptr %back_and_forth
}

define ptr @of_symbol() {
  ret ptr getelementptr ([8 x %pair], ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 0, i64 2, i32 1)
}
