; run: opt -passes=separate-const-offset-from-gep -S

@tile = internal addrspace(3) global [64 x i32] undef

; The first address is sure to be used, so it can serve the second.
define void @neighbours(ptr %p, i32 %i) {
  ; check: getelementptr i8, ptr %here, i64 4
  %here = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %here
  %j = add nsw i32 %i, 1
  %next = getelementptr i32, ptr %p, i32 %j
  store i32 %x, ptr %next
  ret void
}

; Without `nsw`, the second element may be 16 GiB before the first.
define void @may_wrap(ptr %p, i32 %i) {
  ; unchanged
  %here = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %here
  %j = add i32 %i, 1
  %next = getelementptr i32, ptr %p, i32 %j
  store i32 %x, ptr %next
  ret void
}

; `nsw` says nothing of a zero extension.
define void @wrong_flag(ptr %p, i32 %i) {
  ; unchanged
  %j = add nsw i32 %i, 1
  %wide = zext i32 %j to i64
  %next = getelementptr i32, ptr %p, i64 %wide
  store i32 0, ptr %next
  ret void
}

; `nuw` does. Even a lone address gives up its constant, which saves the addition.
define void @lone_address(ptr %p, i32 %i) {
  ; check: zext i32 %i to i64
  ; check: getelementptr i8, ptr $base, i64 4
  %j = add nuw i32 %i, 1
  %wide = zext i32 %j to i64
  %next = getelementptr i32, ptr %p, i64 %wide
  store i32 0, ptr %next
  ret void
}

; Here the addition would stay.
define void @sum_is_used(ptr %p, i32 %i) {
  ; unchanged
  %j = add nsw i32 %i, 1
  %next = getelementptr i32, ptr %p, i32 %j
  store i32 %j, ptr %next
  ret void
}

; No instruction holds an offset of 2 GiB.
define void @huge_offset(ptr %p, i64 %i) {
  ; unchanged
  %j = add i64 %i, 536870912
  %far = getelementptr i32, ptr %p, i64 %j
  store i32 0, ptr %far
  ret void
}

; The constant may be in the base.
define void @rows_of_one_array(i64 %i) {
  ; check: getelementptr i8, ptr addrspace(3) %first, i64 128
  %first = getelementptr i32, ptr addrspace(3) @tile, i64 %i
  %x = load i32, ptr addrspace(3) %first
  %second = getelementptr i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 128), i64 %i
  store i32 %x, ptr addrspace(3) %second
  ret void
}

; Neither arm dominates the other, so the common part goes above both.
define void @two_arms(ptr %p, i32 %i, i1 %c) {
entry:
  ; check: $base = getelementptr [4 x i8], ptr %p,
  ; next: br i1 %c
  ; check: getelementptr i8, ptr $base, i64 4
  ; check: getelementptr i8, ptr $base, i64 -4
  br i1 %c, label %right, label %left
right:
  %j = add nsw i32 %i, 1
  %after = getelementptr i32, ptr %p, i32 %j
  store i32 0, ptr %after
  ret void
left:
  %k = add nsw i32 %i, -1
  %before = getelementptr i32, ptr %p, i32 %k
  store i32 0, ptr %before
  ret void
}

; A lane number is below 32, so the sum cannot wrap.
define void @lane_number(ptr %p) {
  ; check: getelementptr i8, ptr $base, i64 128
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  %next = add i32 %lane, 32
  %at = getelementptr i32, ptr %p, i32 %next
  store i32 1, ptr %at
  ret void
}

; Nothing is known of another register.
define void @lane_mask(ptr %p) {
  ; unchanged
  %mask = call i32 asm "mov.u32 $0, %lanemask_lt;", "=r"()
  %next = add i32 %mask, 32
  %at = getelementptr i32, ptr %p, i32 %next
  store i32 1, ptr %at
  ret void
}

; `%near` is poison where the bits overlap, and there `%far` is not: neither may rest on the `or`.
define i32 @disjoint_under_guard(ptr %base, i64 %row, i64 %column, i1 %inside) {
entry:
  ; not: or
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
  ; check: getelementptr i8, ptr %first, i64 4
  ; check: %unguarded = getelementptr [4 x i8], ptr %base, i32 %same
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
