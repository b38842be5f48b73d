; run: opt -passes=inline,gvn -S

define i32 @restricted(ptr noalias %p, ptr %q) {
  ; check: ret i32 1
  store i32 1, ptr %p
  store i32 2, ptr %q
  %x = load i32, ptr %p
  ret i32 %x
}

; The promise holds within the copy.
define i32 @within_a_call(ptr %a, ptr %b) {
  ; check: ret i32 1
  %x = call i32 @restricted(ptr %a, ptr %b)
  ret i32 %x
}

define void @stores(ptr noalias %p, ptr %q) {
  ; unchanged
  store i32 2, ptr %q
  ret void
}

define i32 @loads(ptr noalias %p, ptr %q) {
  ; unchanged
  %x = load i32, ptr %p
  store i8 0, ptr %q
  ret i32 %x
}

; It says nothing of another call's pointers.
define i32 @across_calls(ptr %a, ptr %b, ptr %c, ptr noalias %d) {
  ; check: load i32, ptr %a
  ; check: store i32 2, ptr %b
  ; check: load i32, ptr %a
  %x = call i32 @loads(ptr %a, ptr %d)
  call void @stores(ptr %c, ptr %b)
  %y = call i32 @loads(ptr %a, ptr %d)
  %sum = add i32 %x, %y
  ret i32 %sum
}

define i32 @leaks(ptr noalias %p, ptr %cell) {
  ; unchanged
  store i32 1, ptr %p
  store volatile ptr %p, ptr %cell
  %same = load ptr, ptr %cell
  store i32 1, ptr %p
  store i32 2, ptr %same
  %x = load i32, ptr %p
  ret i32 %x
}

; A pointer that was loaded may be the parameter, once that has escaped.
define i32 @escaped(ptr %a, ptr %cell) {
  ; not: call
  ; check: store i32 2
  ; next: load i32, ptr %a
  %x = call i32 @leaks(ptr %a, ptr %cell)
  ret i32 %x
}

define i32 @second(ptr align 16 %p) {
  ; unchanged
  %at = getelementptr i8, ptr %p, i64 8
  %x = load i32, ptr %at
  ret i32 %x
}

define i32 @alignment_is_kept(ptr %a) {
  ; check: load i32, ptr $at, align 8
  %x = call i32 @second(ptr %a)
  ret i32 %x
}
