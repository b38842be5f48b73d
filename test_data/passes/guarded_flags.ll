; A flag that holds only under a guard must not reach an address that is used outside the guard.
; run: opt -passes=separate-const-offset-from-gep -S

; `%near` is poison where the bits overlap, and there `%far` is not.
define i32 @disjoint_under_guard(ptr %base, i64 %row, i64 %column, i1 %inside) {
entry:
  %or = or disjoint i64 %row, %column
  %near = getelementptr i32, ptr %base, i64 %or
  br i1 %inside, label %write, label %join
write:
  store i32 0, ptr %near
  br label %join
join:
  %sum = add i64 %row, %column
  %far = getelementptr i32, ptr %base, i64 %sum
  %value = load i32, ptr %far
  ret i32 %value
}

; `%same` may wrap where `%next` is not computed.
define void @nsw_under_guard(ptr %base, i32 %i, i1 %inside) {
entry:
  %first = getelementptr i32, ptr %base, i32 %i
  store i32 0, ptr %first
  br i1 %inside, label %write, label %join
write:
  %next = add nsw i32 %i, 1
  %guarded = getelementptr i32, ptr %base, i32 %next
  store i32 1, ptr %guarded
  br label %join
join:
  %same = add i32 %i, 1
  %unguarded = getelementptr i32, ptr %base, i32 %same
  store i32 2, ptr %unguarded
  ret void
}
