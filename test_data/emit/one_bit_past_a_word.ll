; The top word of an `i65` holds one bit, but is no predicate.
; run: build -o -

define i128 @extend(i65 %x) {
  %wide = sext i65 %x to i128
  ret i128 %wide
}
