; run: opt -passes=div-by-constant -S

; The reciprocal fits in 32 bits.
define i32 @by_five(i32 noundef %x) {
  ; check: mul i64 $wide, 3435973837
  ; check: %q = lshr i32 $high, 2
  %q = udiv i32 %x, 5
  ret i32 %q
}

; The reciprocal needs 33 bits, so the dividend is added in.
define i32 @by_seven(i32 noundef %x) {
  ; check: mul i64 $wide, 613566757
  ; check: $excess = sub i32 %x, $high
  ; next: $half = lshr i32 $excess, 1
  ; next: $mean = add i32 $half, $high
  ; next: lshr i32 $mean, 2
  %q = udiv i32 %x, 7
  ret i32 %q
}

; Halving first leaves a bit to spare.
define i32 @by_fourteen(i32 noundef %x) {
  ; check: lshr i32 %x, 1
  ; check: mul i64 $wide, 2454267027
  ; not: sub
  %q = udiv i32 %x, 14
  ret i32 %q
}

; So does a small dividend, which is divided in 32 bits.
define i16 @short_by_seven(i16 noundef %x) {
  ; check: zext i16 %x to i32
  ; check: mul i64 $wide, 613566757
  ; not: sub
  %q = udiv i16 %x, 7
  ret i16 %q
}

; A power of two is a shift.
define i32 @unsigned_by_eight(i32 noundef %x) {
  ; check: lshr i32 %x, 3
  ; next: ret
  %q = udiv i32 %x, 8
  ret i32 %q
}

; A negative dividend is biased, to round towards zero.
define i32 @signed_by_eight(i32 noundef %x) {
  ; check: $sign = ashr i32 %x, 31
  ; next: $bias = lshr i32 $sign, 29
  ; next: $sum = add i32 %x, $bias
  ; next: ashr i32 $sum, 3
  %q = sdiv i32 %x, 8
  ret i32 %q
}

; An exact quotient needs no rounding.
define i32 @exact_by_eight(i32 noundef %x) {
  ; check: ashr i32 %x, 3
  ; next: ret
  %q = sdiv exact i32 %x, 8
  ret i32 %q
}

; The factor reads as negative, so the dividend is added back; then the sign is turned.
define i32 @by_minus_seven(i32 noundef %x) {
  ; check: mul i64 $wide, -1840700269
  ; check: add i32 $high, %x
  ; check: %q = sub i32 0,
  %q = sdiv i32 %x, -7
  ret i32 %q
}

; This factor reads as it is.
define i32 @signed_by_five(i32 noundef %x) {
  ; check: mul i64 $wide, 1717986919
  ; check: $high = trunc
  ; next: ashr i32 $high, 1
  %q = sdiv i32 %x, 5
  ret i32 %q
}

; A remainder comes from the quotient.
define i32 @remainder(i32 noundef %x) {
  ; check: $multiple = mul i32 $q, -10
  ; next: add i32 $multiple, %x
  %r = urem i32 %x, 10
  ret i32 %r
}

; A 64-bit dividend takes a 128-bit product.
define i64 @wide(i64 noundef %x) {
  ; check: mul i128
  %q = udiv i64 %x, 5
  ret i64 %q
}

; Unless it fits in 32 bits.
define i64 @wide_but_small(i32 noundef %x) {
  ; not: i128
  ; check: mul i64 $wide, 3435973837
  %wide = zext i32 %x to i64
  %q = udiv i64 %wide, 5
  ret i64 %q
}

; Trivial and undefined divisions, other divisors and wider types are left alone.
define void @left_alone(i32 %x, i32 %y, i128 %z) {
  ; unchanged
  %a = sdiv i32 %x, -1
  %b = udiv i32 %x, 1
  %c = udiv i32 %x, %y
  %d = udiv i128 %z, 5
  %e = udiv i32 %x, 0
  ret void
}
