; run: build --arch sm_90 -o -

; The two phis trade places, so one needs a spare register.
define i32 @swap(i32 %a, i32 %b, i32 %n) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %a, %entry ], [ %y, %loop ]
  %y = phi i32 [ %b, %entry ], [ %x, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret i32 %x
}

; Below 2 every value has a case, so no test for equality is needed there.
define i32 @dense_switch(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 0, label %a
                                i32 1, label %b
                                i32 2, label %a
                                i32 7, label %b ]
a:
  ret i32 10
b:
  ret i32 20
other:
  ret i32 30
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
