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

; No shift is needed.
define i32 @signed_by_three(i32 noundef %x) {
  ; check: mul i64 $wide, 1431655766
  ; not: ashr
  %q = sdiv i32 %x, 3
  ret i32 %q
}

; Each lane is divided alike.
define <2 x i32> @vector(<2 x i32> noundef %x) {
  ; check: mul <2 x i64>
  ; not: udiv
  %q = udiv <2 x i32> %x, splat (i32 5)
  ret <2 x i32> %q
}

; The lanes have different divisors.
define <2 x i32> @mixed_vector(<2 x i32> noundef %x) {
  ; unchanged
  %q = udiv <2 x i32> %x, <i32 5, i32 7>
  ret <2 x i32> %q
}

; The stride doubles, so it is a power of two until it is zero.
define void @doubling_stride(i8 noundef %x, ptr %p, i1 %again) {
entry:
  ; check: $mask = add i8 %stride, -1
  ; next: $shift = call i8 @llvm.ctpop.i8(i8 $mask)
  ; next: lshr i8 %x, $shift
  ; check: and i8 %x,
  br label %loop
loop:
  %stride = phi i8 [ 1, %entry ], [ %next, %loop ]
  %q = udiv i8 %x, %stride
  %r = urem i8 %x, %stride
  store volatile i8 %q, ptr %p
  store volatile i8 %r, ptr %p
  %next = shl i8 %stride, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

; This one starts at three.
define i8 @stride_of_three(i8 noundef %x, i1 %again) {
entry:
  ; unchanged
  br label %loop
loop:
  %stride = phi i8 [ 3, %entry ], [ %next, %loop ]
  %q = udiv i8 %x, %stride
  %next = shl i8 %stride, 1
  br i1 %again, label %loop, label %done
done:
  ret i8 %q
}

; The power may be the sign bit, which turns the quotient's sign.
define i8 @signed_by_any_power(i8 noundef %x, i8 noundef %n) {
  ; check: ashr i8 %power, 7
  ; not: sdiv
  %power = shl i8 1, %n
  %q = sdiv i8 %x, %power
  ret i8 %q
}

; This one is positive.
define i8 @signed_by_positive_power(i8 noundef %x, i1 noundef %c) {
  ; check: %q = ashr
  %power = select i1 %c, i8 4, i8 16
  %q = sdiv i8 %x, %power
  ret i8 %q
}

; A remainder takes the dividend's sign.
define i8 @signed_remainder_by_power(i8 noundef %x, i8 noundef %n) {
  ; check: %r = sub
  %power = shl i8 1, %n
  %r = srem i8 %x, %power
  ret i8 %r
}

; A shift of the sign fills in bits.
define i8 @shifted_sign(i8 noundef %x, i8 noundef %n) {
  ; unchanged
  %ones = ashr i8 -128, %n
  %q = udiv i8 %x, %ones
  ret i8 %q
}
