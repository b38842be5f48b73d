; run: opt -passes=speculative-execution -S
; run: opt -passes=speculative-execution -spec-exec-max-speculation-cost=0 -S

define void @only_what_cannot_fault(i1 %c, i32 %a, i32 %b, ptr %p) {
entry:
  br i1 %c, label %then, label %join
then:
  %product = mul i32 %a, %b
  %quotient = udiv i32 %product, %b
  store i32 %quotient, ptr %p
  br label %join
join:
  ret void
}
