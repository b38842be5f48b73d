; Hints follow the back edge when an empty latch goes.
; run: opt -passes=simplifycfg -S

define void @moves(i1 %more) {
entry:
  br label %loop
loop:
  br i1 %more, label %latch, label %done
latch:
  br label %loop, !llvm.loop !0
done:
  ret void
}

; The outer latch stays, or both loops would be unrolled alike.
define void @differs(i1 %more) {
entry:
  br label %outer
outer:
  fence seq_cst
  br label %inner
inner:
  br i1 %more, label %inner, label %latch, !llvm.loop !0
latch:
  br label %outer
}

; The outer loop may run for ever.
define void @only_one_must_progress(i1 %more) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  br i1 %more, label %inner, label %latch, !llvm.loop !1
latch:
  br label %outer
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 4}}
!1 = distinct !{!1, !{!"llvm.loop.mustprogress"}}
