; run: opt -passes=sink -S

declare void @use(...)

; A chain moves whole, with its flags, and so does a division.
define i32 @into_an_arm(i1 %c, i32 %x, i32 %y) {
entry:
  ; check: then:
  ; next: %a = mul nsw i32
  ; next: %b = udiv i32
  %a = mul nsw i32 %x, %y
  %b = udiv i32 %a, %y
  br i1 %c, label %then, label %else
then:
  ret i32 %b
else:
  ret i32 0
}

; Both arms need it.
define i32 @used_in_both_arms(i1 %c, i32 %x, i32 %y) {
entry:
  ; unchanged
  %a = mul i32 %x, %y
  br i1 %c, label %then, label %else
then:
  ret i32 %a
else:
  ret i32 %a
}

; The load must come before the store, and the vote needs all its threads.
define void @not_pure(i1 %c, ptr %p) {
entry:
  ; unchanged
  %old = load i32, ptr %p
  store i32 0, ptr %p
  %mask = call i32 @llvm.nvvm.activemask()
  br i1 %c, label %then, label %else
then:
  call void (...) @use(i32 %old, i32 %mask)
  ret void
else:
  ret void
}

; Nothing writes a parameter.
define i32 @parameter_load(i1 %c, ptr addrspace(101) %p) {
entry:
  ; check: then:
  ; next: load
  %x = load i32, ptr addrspace(101) %p
  br i1 %c, label %then, label %else
then:
  ret i32 %x
else:
  ret i32 0
}

; A phi needs its value at the end of the block that it comes from.
define i32 @used_by_a_phi(i1 %c, i32 %x) {
entry:
  ; check: then:
  ; next: %a = mul
  %a = mul i32 %x, %x
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %result = phi i32 [ %a, %then ], [ 0, %entry ]
  ret i32 %result
}

; It stops short of the loop.
define void @not_into_a_loop(i1 %c, i1 %again, i32 %x) {
entry:
  ; check: before:
  ; next: %a = mul
  %a = mul i32 %x, %x
  br i1 %c, label %before, label %done
before:
  br label %loop
loop:
  call void (...) @use(i32 %a)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Only the last iteration's value is used.
define i32 @out_of_a_loop(ptr %p) {
entry:
  ; check: done:
  ; next: %a = mul
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %a = mul i32 %x, %x
  %again = icmp eq i32 %x, 0
  br i1 %again, label %loop, label %done
done:
  ret i32 %a
}

; One operand takes no more registers on the way than the result.
define i32 @far_with_one_operand(i1 %c, i32 %x) {
entry:
  ; check: join:
  ; next: %a = mul
  %a = mul i32 %x, 3
  br i1 %c, label %then, label %join
then:
  call void (...) @use()
  br label %join
join:
  ret i32 %a
}

; Two would.
define i32 @far_with_two_operands(i1 %c, i32 %x, i32 %y) {
entry:
  ; unchanged
  %a = mul i32 %x, %y
  br i1 %c, label %then, label %join
then:
  call void (...) @use()
  br label %join
join:
  ret i32 %a
}

; After the counter's last use, the increment can share its register.
define void @early_increment(i1 %again) {
entry:
  ; check: @use
  ; next: %next = add
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  call void (...) @use(i32 %i)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The call needs the increment too.
define void @increment_is_used(i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  call void (...) @use(i32 %i, i32 %next)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A cycle with two entries is not known as a loop, so nothing moves.
define void @irreducible(i1 %c, i1 %d, i32 %x) {
entry:
  ; unchanged
  %a = mul i32 %x, 3
  br i1 %c, label %left, label %right
left:
  call void (...) @use(i32 %a)
  br i1 %d, label %right, label %done
right:
  br label %left
done:
  ret void
}

; The arm is short enough to be predicated, so in a loop its address stays. Its product goes.
define void @address_of_a_short_arm(ptr %p, i32 %x, i1 %c, i1 %again) {
entry:
  ; check: %a = getelementptr
  ; next: br i1 %c
  ; check: %square = mul
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %a = getelementptr i32, ptr %p, i32 %i
  %square = mul i32 %i, %i
  br i1 %c, label %then, label %latch
then:
  store i32 %square, ptr %a
  br label %latch
latch:
  %next = add i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}
