; run: opt -passes=correlated-propagation -S

declare void @use(...)

; The range reaches through the division to the second test.
define void @below_a_bound(i32 %i) {
entry:
  ; check: %q = udiv i32 %i, 3
  ; next: @use(i32 %q, i1 true)
  %inside = icmp ult i32 %i, 100
  br i1 %inside, label %then, label %done
then:
  %q = sdiv i32 %i, 3
  %small = icmp slt i32 %q, 34
  call void (...) @use(i32 %q, i1 %small)
  br label %done
done:
  ret void
}

; It may be negative, and the quotient may be 33.
define void @not_far_enough(i32 %i) {
entry:
  ; unchanged
  %inside = icmp slt i32 %i, 100
  br i1 %inside, label %then, label %done
then:
  %q = sdiv i32 %i, 3
  %small = icmp slt i32 %q, 33
  call void (...) @use(i32 %q, i1 %small)
  br label %done
done:
  ret void
}

; Both ways lead to the join.
define i1 @after_the_join(i32 %i) {
entry:
  ; unchanged
  %inside = icmp ult i32 %i, 100
  br i1 %inside, label %then, label %done
then:
  call void (...) @use()
  br label %done
done:
  %again = icmp ult i32 %i, 100
  ret i1 %again
}

; Each part of the condition holds.
define void @both_parts(i32 %i, i32 %j) {
entry:
  ; check: %sum = add nuw nsw i32 %i, %j
  %a = icmp ult i32 %i, 100
  %b = icmp ult i32 %j, 100
  %both = select i1 %a, i1 %b, i1 false
  br i1 %both, label %then, label %done
then:
  %sum = add i32 %i, %j
  call void (...) @use(i32 %sum)
  br label %done
done:
  ret void
}

; Either part may be the one that fails.
define void @either_part(i32 %i, i32 %j) {
entry:
  ; unchanged
  %a = icmp ugt i32 %i, 100
  %b = icmp ugt i32 %j, 100
  %both = select i1 %a, i1 %b, i1 false
  br i1 %both, label %done, label %else
else:
  %sum = add i32 %i, %j
  call void (...) @use(i32 %sum)
  br label %done
done:
  ret void
}

; A case is known in its own block, but not in one that it shares.
define void @cases(i32 %i) {
entry:
  ; check: @use(i32 4)
  ; check: @use(i32 %i)
  switch i32 %i, label %done [ i32 4, label %four  i32 5, label %more  i32 6, label %more ]
four:
  call void (...) @use(i32 %i)
  ret void
more:
  call void (...) @use(i32 %i)
  ret void
done:
  ret void
}

; An assumption speaks of what follows it, and of the source of an extension.
define void @assumed(i32 %i) {
  ; check: %before = srem i32 %i, 7
  ; check: %after = urem i32 %i, 7
  %before = srem i32 %i, 7
  call void (...) @use(i32 %before)
  %wide = sext i32 %i to i64
  %positive = icmp sgt i64 %wide, 0
  call void @llvm.assume(i1 %positive)
  %after = srem i32 %i, 7
  call void (...) @use(i32 %after)
  ret void
}

; Only the nearer elements are sure to be inside, and the unsigned order is another matter.
define void @related(i32 %i, i32 %n) {
entry:
  ; check: @use(i1 true, i1 false, i1 %further, i1 %unsigned, i1 %wrapping)
  %last = add nsw i32 %i, 3
  %inside = icmp slt i32 %last, %n
  br i1 %inside, label %then, label %done
then:
  %second = add nsw i32 %i, 1
  %nearer = icmp sgt i32 %n, %second
  %same = icmp eq i32 %i, %n
  %next = add nsw i32 %i, 4
  %further = icmp slt i32 %next, %n
  %unsigned = icmp ult i32 %last, %n
  %previous = add i32 %i, -1
  %wrapping = icmp slt i32 %previous, %n
  call void (...) @use(i1 %nearer, i1 %same, i1 %further, i1 %unsigned, i1 %wrapping)
  br label %done
done:
  ret void
}

; The loop's own test makes the check of bounds needless.
define void @bounds_check(i64 %len) {
entry:
  ; check: @use(i1 true)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i64 %i, %len
  br i1 %more, label %body, label %done
body:
  %inside = icmp ult i64 %i, %len
  call void (...) @use(i1 %inside)
  %next = add i64 %i, 1
  br label %loop
done:
  ret void
}

; Only the guard shows that neither end of the search is ever negative.
define void @binary_search(i32 %n, ptr %p) {
entry:
  ; check: %middle = udiv i32 %sum, 2
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %low = phi i32 [ 0, %entry ], [ %new.low, %loop ]
  %high = phi i32 [ %n, %entry ], [ %new.high, %loop ]
  %sum = add nsw i32 %low, %high
  %middle = sdiv i32 %sum, 2
  %less = load volatile i1, ptr %p
  %above = add nsw i32 %middle, 1
  %new.low = select i1 %less, i32 %above, i32 %low
  %new.high = select i1 %less, i32 %high, i32 %middle
  %more = icmp slt i32 %new.low, %new.high
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The sum may wrap.
define void @wrapping_search(i32 %n, ptr %p) {
entry:
  ; unchanged
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %high = phi i32 [ %n, %entry ], [ %middle, %loop ]
  %sum = add i32 %high, %n
  %middle = sdiv i32 %sum, 2
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Past the branch, the selection is known to have taken its second arm.
define void @taken_arm(ptr %begin, ptr %end) {
  ; check: %p = phi ptr [ %begin, %entry ], [ %step, %body ]
  ; check: store i32 0, ptr %step
entry:
  br label %head
head:
  %p = phi ptr [ %begin, %entry ], [ %next, %body ]
  %ended = icmp eq ptr %p, %end
  %step = getelementptr i32, ptr %p, i64 1
  %next = select i1 %ended, ptr %p, ptr %step
  br i1 %ended, label %exit, label %body
body:
  store i32 0, ptr %next
  br label %head
exit:
  ret void
}
