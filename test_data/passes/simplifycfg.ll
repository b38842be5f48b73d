; run: opt -passes=simplifycfg -S

declare void @effect(i32)
declare i32 @pure(i32) speculatable memory(none) willreturn nounwind

; The arm goes, with its value in the phi, and the rest is one block.
define i32 @decided(i32 %x) {
entry:
  ; check: entry:
  ; next: ret i32 %x
  br i1 false, label %never, label %join
never:
  call void @effect(i32 0)
  br label %join
join:
  %result = phi i32 [ 1, %never ], [ %x, %entry ]
  ret i32 %result
}

; The first switch finds its case, and the second its default.
define i32 @decided_switches() {
entry:
  ; check: entry:
  ; next: ret i32 20
  switch i32 2, label %wrong [ i32 1, label %wrong  i32 2, label %next ]
next:
  switch i32 3, label %right [ i32 1, label %wrong  i32 2, label %wrong ]
wrong:
  ret i32 10
right:
  ret i32 20
}

; A switch of one case is a branch.
define i32 @one_case(i32 %x) {
entry:
  ; check: $test = icmp eq i32 %x, 4
  ; next: br i1 $test, label %four, label %other
  switch i32 %x, label %other [ i32 4, label %four ]
four:
  ret i32 1
other:
  ret i32 0
}

; A defined program goes the other way.
define void @into_unreachable(i1 %c) {
entry:
  ; check: entry:
  ; next: ret void
  br i1 %c, label %never, label %done
never:
  unreachable
done:
  ret void
}

; The call need not return.
define void @effect_before_unreachable(i1 %c) {
entry:
  ; unchanged
  br i1 %c, label %fail, label %done
fail:
  call void @effect(i32 0)
  unreachable
done:
  ret void
}

; The flag stays, for the `select` still guards the result.
define i32 @triangle(i1 %c, i32 %x) {
entry:
  ; check: %y = add nsw i32 %x, 1
  ; next: select i1 %c, i32 %y, i32 %x
  br i1 %c, label %then, label %join
then:
  %y = add nsw i32 %x, 1
  br label %join
join:
  %result = phi i32 [ %y, %then ], [ %x, %entry ]
  ret i32 %result
}

; The arm is on the false side, and its call may now be given poison.
define i32 @mirrored_triangle(i1 %c, i32 %x) {
entry:
  ; check: %y = call i32 @pure(i32 %x)
  ; next: select i1 %c, i32 %x, i32 %y
  br i1 %c, label %join, label %else
else:
  %y = call noundef i32 @pure(i32 noundef %x)
  br label %join
join:
  %result = phi i32 [ %y, %else ], [ %x, %entry ]
  ret i32 %result
}

; Three instructions and a `select` are just affordable.
define i32 @diamond(i1 %c, i32 %x) {
entry:
  ; not: br
  ; check: select i1 %c, i32 %b, i32 %d
  br i1 %c, label %then, label %else
then:
  %a = add i32 %x, 1
  %b = mul i32 %a, %x
  br label %join
else:
  %d = xor i32 %x, 2
  br label %join
join:
  %result = phi i32 [ %b, %then ], [ %d, %else ]
  ret i32 %result
}

; A second `select` is too much.
define i32 @dear_diamond(i1 %c, i32 %x) {
entry:
  ; unchanged
  br i1 %c, label %then, label %else
then:
  %a = add i32 %x, 1
  %b = mul i32 %a, %x
  br label %join
else:
  %d = xor i32 %x, 2
  br label %join
join:
  %result = phi i32 [ %b, %then ], [ %d, %else ]
  %other = phi i32 [ %a, %then ], [ 0, %else ]
  %sum = add i32 %result, %other
  ret i32 %sum
}

; A load may fault.
define i32 @load_keeps_its_guard(i1 %c, ptr %p) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %x = load i32, ptr %p
  br label %join
join:
  %result = phi i32 [ %x, %then ], [ 0, %entry ]
  ret i32 %result
}

; More threads would take part.
define i32 @convergent_keeps_its_guard(i1 %c) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %x = call i32 @llvm.nvvm.activemask()
  br label %join
join:
  %result = phi i32 [ %x, %then ], [ 0, %entry ]
  ret i32 %result
}

; The phi takes the empty block's value from the branch.
define i32 @empty_block(i1 %c) {
entry:
  ; check: br i1 %c, label %join, label %busy
  ; check: [ 1, %entry ]
  br i1 %c, label %empty, label %busy
empty:
  br label %join
busy:
  call void @effect(i32 0)
  br label %join
join:
  %result = phi i32 [ 1, %empty ], [ 2, %busy ]
  ret i32 %result
}

; Without the empty block, the phi could not tell two cases apart.
define i32 @empty_block_tells_edges_apart(i32 %x) {
entry:
  ; unchanged
  switch i32 %x, label %join [ i32 1, label %empty  i32 2, label %other ]
other:
  ret i32 0
empty:
  br label %join
join:
  %result = phi i32 [ 1, %empty ], [ 2, %entry ]
  ret i32 %result
}

; The empty latch hands the loop's hint to the new one.
define void @hinted_latch(ptr %flag) {
entry:
  ; check: br i1 %again, label %loop, label %done, !llvm.loop
  br label %loop
loop:
  %again = load volatile i1, ptr %flag
  br i1 %again, label %latch, label %done
latch:
  br label %loop, !llvm.loop !0
done:
  ret void
}

; The second test runs in any case, and the `select` keeps its poison in.
define void @both_conditions(i1 %a, i32 %x) {
entry:
  ; check: $both = select i1 %a, i1 %b, i1 false
  ; next: br i1 $both, label %then, label %join
  br i1 %a, label %second, label %join
second:
  %b = icmp slt i32 %x, 5
  br i1 %b, label %then, label %inner.join
then:
  call void @effect(i32 0)
  br label %inner.join
inner.join:
  br label %join
join:
  ret void
}

; The common arm is told which test led there.
define void @either_condition(i1 %a, i1 %b) {
entry:
  ; check: $why = select i1 %a, i32 1, i32 2
  ; next: $either = select i1 %a, i1 true, i1 %b
  ; next: br i1 $either, label %then, label %done
  br i1 %a, label %then, label %second
second:
  br i1 %b, label %then, label %done
then:
  %why = phi i32 [ 1, %entry ], [ 2, %second ]
  call void @effect(i32 %why)
  br label %done
done:
  ret void
}

; Each exit of a loop keeps its own test.
define void @two_exits(i1 %stop) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, 2
  br i1 %more, label %second, label %done
second:
  br i1 %stop, label %done, label %body
body:
  call void @effect(i32 %i)
  %next = add i32 %i, 1
  br label %loop
done:
  ret void
}

; The inner diamond goes first, and then the outer one.
define i32 @nested_diamonds(i1 %a, i1 %b, i32 %x) {
entry:
  ; check: $inner = select i1 %b, i32 %x, i32 1
  ; next: select i1 %a, i32 $inner, i32 2
  br i1 %a, label %outer, label %join
outer:
  br i1 %b, label %inner, label %inner.join
inner:
  br label %inner.join
inner.join:
  %first = phi i32 [ %x, %inner ], [ 1, %outer ]
  br label %join
join:
  %result = phi i32 [ %first, %inner.join ], [ 2, %entry ]
  ret i32 %result
}

; The outer phi takes over the inputs of the inner one.
define i32 @empty_join(i1 %a, i1 %b, ptr %p) {
entry:
  ; check: phi i32 [ 2, %entry ], [ 1, %outer ], [ %x, %inner ]
  br i1 %a, label %outer, label %join
outer:
  call void @effect(i32 0)
  br i1 %b, label %inner, label %inner.join
inner:
  %x = load i32, ptr %p
  br label %inner.join
inner.join:
  %first = phi i32 [ %x, %inner ], [ 1, %outer ]
  br label %join
join:
  %result = phi i32 [ %first, %inner.join ], [ 2, %entry ]
  ret i32 %result
}

; The loop would have two back edges.
define void @empty_latch_is_a_join(i1 %a, i1 %b) {
entry:
  ; unchanged
  br label %loop
loop:
  br i1 %a, label %body, label %done
body:
  call void @effect(i32 0)
  br i1 %b, label %then, label %latch
then:
  call void @effect(i32 1)
  br label %latch
latch:
  br label %loop
done:
  ret void
}

; The address and the load go up, the store goes down, and little is left to select.
define void @common_code(i1 %c, ptr %p, i64 %i) {
entry:
  ; check: %old = load i32, ptr %a
  ; check: $new = select i1 %c, i32 %more, i32 %less
  ; next: store i32 $new, ptr %a
  br i1 %c, label %then, label %else
then:
  %a = getelementptr i32, ptr %p, i64 %i
  %old = load i32, ptr %a
  %more = add i32 %old, 1
  store i32 %more, ptr %a
  br label %join
else:
  %b = getelementptr i32, ptr %p, i64 %i
  %same = load i32, ptr %b
  %less = add i32 %same, -1
  store i32 %less, ptr %b
  br label %join
join:
  ret void
}

; One load follows a write, and the stores are to two addresses.
define void @nothing_in_common(i1 %c, ptr %p, ptr %q) {
entry:
  ; unchanged
  br i1 %c, label %then, label %else
then:
  %a = load i32, ptr %p
  store i32 %a, ptr %q
  br label %join
else:
  store i32 0, ptr %q
  %b = load i32, ptr %p
  store i32 %b, ptr %p
  br label %join
join:
  ret void
}

; A case that is undefined goes, and the last one serves as the default.
define i32 @exhaustive_switch(i32 %x) {
entry:
  ; check: $test = icmp eq i32 %x, 0
  ; next: br i1 $test, label %zero, label %two
  switch i32 %x, label %never [ i32 0, label %zero  i32 1, label %nearly  i32 2, label %two ]
nearly:
  br label %never
never:
  unreachable
zero:
  ret i32 1
two:
  ret i32 0
}

; Consecutive cases with one target are a range.
define i32 @range_of_cases(i32 %x) {
entry:
  ; check: $position = add i32 %x, -3
  ; next: icmp ule i32 $position, 2
  switch i32 %x, label %no [ i32 4, label %yes  i32 3, label %yes  i32 5, label %yes  i32 9, label %no ]
yes:
  ret i32 1
no:
  ret i32 0
}

; 5 is missing.
define i32 @gap_in_cases(i32 %x) {
entry:
  ; unchanged
  switch i32 %x, label %no [ i32 4, label %yes  i32 3, label %yes  i32 6, label %yes ]
yes:
  ret i32 1
no:
  ret i32 0
}

; The switch only chooses a value.
define i32 @switch_of_values(i32 %x, i32 %y) {
entry:
  ; check: $first = select i1 $one, i32 10, i32 0
  ; check: select i1 $five, i32 %y, i32 $first
  switch i32 %x, label %join [ i32 1, label %one  i32 5, label %five ]
one:
  br label %join
five:
  br label %join
join:
  %result = phi i32 [ 0, %entry ], [ 10, %one ], [ %y, %five ]
  ret i32 %result
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}
