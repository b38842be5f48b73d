; run: opt -passes=jump-threading,simplifycfg -S

declare void @effect(i32)

; `a && b`, where `b` is not cheap.
define void @logical_and(i1 %a, ptr %p) {
entry:
  ; check: br i1 %a, label %second, label %done
  ; check: br i1 %b, label %then, label %done
  br i1 %a, label %second, label %test
second:
  %b = load i1, ptr %p
  br label %test
test:
  %both = phi i1 [ false, %entry ], [ %b, %second ]
  br i1 %both, label %then, label %done
then:
  call void @effect(i32 0)
  br label %done
done:
  ret void
}

; A scope is left for one of two places, through two clean-ups, with a value that is used later.
define i32 @cleanups(i1 %c, ptr %p) {
entry:
  ; not: switch
  ; check: ret i32 %x
  br i1 %c, label %early, label %normal
early:
  %x = load i32, ptr %p
  br label %inner
normal:
  call void @effect(i32 0)
  br label %inner
inner:
  %to = phi i32 [ 1, %early ], [ 0, %normal ]
  %value = phi i32 [ %x, %early ], [ poison, %normal ]
  switch i32 %to, label %outer [ i32 0, label %rest ]
rest:
  call void @effect(i32 1)
  br label %outer
outer:
  %then = phi i32 [ %to, %inner ], [ 0, %rest ]
  %returns = icmp eq i32 %then, 1
  br i1 %returns, label %return, label %end
return:
  ret i32 %value
end:
  ret i32 0
}

; The same condition is tested twice in a row.
define void @tested_again(i1 %c) {
entry:
  ; check: call void @effect(i32 0)
  ; next: call void @effect(i32 1)
  br i1 %c, label %first, label %between
first:
  call void @effect(i32 0)
  br label %between
between:
  br i1 %c, label %second, label %done
second:
  call void @effect(i32 1)
  br label %done
done:
  ret void
}

; The first round is known to go on, but the loop would get a second way in.
define void @loop_header(ptr %p) {
entry:
  ; unchanged
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ %more, %body ]
  br i1 %again, label %body, label %done
body:
  %more = load volatile i1, ptr %p
  br label %loop
done:
  ret void
}

; It would get a second back edge.
define void @latch(i1 %a, ptr %p) {
entry:
  ; unchanged
  br label %loop
loop:
  br i1 %a, label %test, label %second
second:
  %b = load volatile i1, ptr %p
  br label %test
test:
  %again = phi i1 [ true, %loop ], [ %b, %second ]
  br i1 %again, label %loop, label %done
done:
  ret void
}

; All threads must reach one and the same barrier.
define void @barrier_in_block(i1 %a, ptr %p) {
entry:
  ; unchanged
  br i1 %a, label %second, label %test
second:
  %b = load i1, ptr %p
  br label %test
test:
  %both = phi i1 [ false, %entry ], [ %b, %second ]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br i1 %both, label %then, label %done
then:
  call void @effect(i32 0)
  br label %done
done:
  ret void
}

; Threads from both sides would no longer have met when they ask who is there.
define i32 @convergent_in_arm(i1 %a, ptr %p) {
entry:
  ; unchanged
  br i1 %a, label %test, label %second
second:
  %b = load i1, ptr %p
  br label %test
test:
  %either = phi i1 [ true, %entry ], [ %b, %second ]
  br i1 %either, label %then, label %done
then:
  %mask = call i32 @llvm.nvvm.activemask()
  ret i32 %mask
done:
  ret i32 0
}

; The division would be copied.
define i32 @dear_block(i1 %a, ptr %p, i32 %x) {
entry:
  ; unchanged
  br i1 %a, label %second, label %test
second:
  %b = load i1, ptr %p
  br label %test
test:
  %both = phi i1 [ false, %entry ], [ %b, %second ]
  %q = udiv i32 1000, %x
  br i1 %both, label %then, label %done
then:
  call void @effect(i32 0)
  br label %done
done:
  ret i32 %q
}

; An `Option<&T>` that was just made.
define void @null_or_not(ptr nonnull %p, i1 %c) {
  ; not: icmp
  ; check: store i32 1, ptr %p
entry:
  br i1 %c, label %some, label %test
some:
  store volatile i32 0, ptr %p
  br label %test
test:
  %option = phi ptr [ null, %entry ], [ %p, %some ]
  %is_none = icmp eq ptr %option, null
  br i1 %is_none, label %exit, label %use
use:
  store i32 1, ptr %option
  br label %exit
exit:
  ret void
}
