; run: opt -passes=div-rem-pairs -S

; With a remainder the quotient would be poison, so it loses `exact`.
define i32 @signed(i32 noundef %x, i32 noundef %y) {
  ; check: %q = sdiv i32 %x, %y
  ; next: $m = mul i32 %q, %y
  ; next: %r = sub i32 %x, $m
  %q = sdiv exact i32 %x, %y
  %r = srem i32 %x, %y
  ret i32 %r
}

; The quotient must see the same frozen operands as the remainder.
define i32 @may_be_undef(i32 %x, i32 noundef %y) {
  ; check: $x = freeze i32 %x
  ; next: %q = udiv i32 $x, %y
  ; check: %r = sub i32 $x,
  %q = udiv i32 %x, %y
  %r = urem i32 %x, %y
  ret i32 %r
}

; Two mentions of `undef` are two values.
define i32 @of_undef(i32 %y) {
  ; unchanged
  %q = udiv i32 undef, %y
  %r = urem i32 undef, %y
  ret i32 %r
}

; One is signed and the other is not.
define i32 @mixed_signs(i32 %x, i32 %y) {
  ; unchanged
  %q = sdiv i32 %x, %y
  %r = urem i32 %x, %y
  ret i32 %r
}

; The quotient is not computed on every path to the remainder.
define i32 @guarded_quotient(i32 %x, i32 %y, i1 %c) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  %q = udiv i32 %x, %y
  br label %join
join:
  %r = urem i32 %x, %y
  ret i32 %r
}

; The quotient comes later, and moves up.
define i32 @remainder_first(i32 noundef %x, i32 noundef %y, i1 %c) {
entry:
  ; check: %q = sdiv i32 %x, %y
  ; next: $m = mul i32 %q, %y
  ; next: %r = sub i32 %x, $m
  %r = srem i32 %x, %y
  br i1 %c, label %then, label %else
then:
  %q = sdiv exact i32 %x, %y
  ret i32 %q
else:
  ret i32 %r
}
