; run: opt -passes=sink -S

; The load stays, since the store comes between.
define i32 @into_an_arm(i1 %c, i32 %a, i32 %b, ptr %p) {
entry:
  %product = mul i32 %a, %b
  %old = load i32, ptr %p
  store i32 0, ptr %p
  br i1 %c, label %then, label %otherwise
then:
  %sum = add i32 %product, %old
  ret i32 %sum
otherwise:
  ret i32 0
}
