; run: opt -passes=print<domtree>,print<loops>,print<scalar-evolution> -disable-output

define void @matrix(ptr %p, i32 %rows, i32 %width) {
entry:
  br label %outer
outer:
  %y = phi i32 [ 0, %entry ], [ %y.next, %latch ]
  %row = mul nsw i32 %y, %width
  br label %inner
inner:
  %x = phi i32 [ 0, %outer ], [ %x.next, %inner ]
  %exact = add nsw i32 %row, %x
  %a = getelementptr float, ptr %p, i32 %exact
  %wrapping = add i32 %row, %x
  %b = getelementptr float, ptr %p, i32 %wrapping
  %x.next = add nsw i32 %x, 2
  %more = icmp ne i32 %x.next, 16
  br i1 %more, label %inner, label %latch
latch:
  %y.next = add nsw i32 %y, 1
  %last = icmp eq i32 %y.next, %rows
  br i1 %last, label %done, label %outer
done:
  ret void
}
