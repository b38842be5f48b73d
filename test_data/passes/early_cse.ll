; run: opt -passes=early-cse,div-rem-pairs,dce -S

define i32 @flags_are_intersected(i32 %x, i32 %y) {
  %unused = add nsw i32 %x, %y
  %wraps = add i32 %y, %x
  ret i32 %wraps
}

define i32 @remainder_from_quotient(i32 %x, i32 %y) {
  %q = sdiv i32 %x, %y
  %r = srem i32 %x, %y
  %both = xor i32 %q, %r
  ret i32 %both
}
