; run: opt -passes=separate-const-offset-from-gep -S

@tile = internal addrspace(3) global [64 x i32] undef

define void @neighbours(ptr %p, i32 %i) {
  %here = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %here
  %j = add nsw i32 %i, 1
  %next = getelementptr i32, ptr %p, i32 %j
  store i32 %x, ptr %next
  ret void
}

; Without `nsw`, the second element may be 16 GiB before the first.
define void @may_wrap(ptr %p, i32 %i) {
  %here = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %here
  %j = add i32 %i, 1
  %next = getelementptr i32, ptr %p, i32 %j
  store i32 %x, ptr %next
  ret void
}

define void @rows_of_one_array(i64 %i) {
  %first = getelementptr i32, ptr addrspace(3) @tile, i64 %i
  %x = load i32, ptr addrspace(3) %first
  %second = getelementptr i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 128), i64 %i
  store i32 %x, ptr addrspace(3) %second
  ret void
}

; A lane number is below 32, so the first sum cannot wrap. Nothing is known of another register.
define void @lanes(ptr %p, ptr %q) {
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  %next = add i32 %lane, 32
  %a = getelementptr i32, ptr %p, i32 %lane
  store i32 0, ptr %a
  %b = getelementptr i32, ptr %p, i32 %next
  store i32 1, ptr %b
  %mask = call i32 asm "mov.u32 $0, %lanemask_lt;", "=r"()
  %past = add i32 %mask, 32
  %c = getelementptr i32, ptr %q, i32 %mask
  store i32 0, ptr %c
  %d = getelementptr i32, ptr %q, i32 %past
  store i32 1, ptr %d
  ret void
}
