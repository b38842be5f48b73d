; run: opt -passes=simplifycfg -S

define i32 @decided(i32 %x) {
entry:
  br i1 false, label %never, label %join
never:
  br label %join
join:
  %result = phi i32 [ 1, %never ], [ %x, %entry ]
  ret i32 %result
}

define i32 @triangle(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  %result = phi i32 [ %y, %then ], [ %x, %entry ]
  ret i32 %result
}

define i32 @division_keeps_its_guard(i32 %x, i32 %d) {
entry:
  %safe = icmp ne i32 %d, 0
  br i1 %safe, label %then, label %join
then:
  %q = udiv i32 %x, %d
  br label %join
join:
  %result = phi i32 [ %q, %then ], [ 0, %entry ]
  ret i32 %result
}
