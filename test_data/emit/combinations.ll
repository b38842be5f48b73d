; run: build --arch sm_90 -o -

; Both products serve a sum here and a difference in the next block. One of them disappears.
define float @fused_in_next_block(float %x, float %y) {
entry:
  %xx = fmul contract float %x, %x
  %yy = fmul contract float %y, %y
  %sum = fadd contract float %yy, %xx
  %small = fcmp olt float %sum, 4.0
  br i1 %small, label %next, label %far
next:
  %difference = fsub contract float %xx, %yy
  ret float %difference
far:
  ret float %sum
}

; A subtracted product has a factor negated.
define float @subtracted_product(float %x, float %y, float %z) {
  %product = fmul contract float %x, %y
  %rest = fsub contract float %z, %product
  ret float %rest
}

; The constant takes the sign, of an integer and of an index.
define ptr @subtracted_multiples(ptr %p, i32 %a, i32 %s) {
  %three = mul i32 %s, 3
  %i = sub i32 %a, %three
  %wide = sext i32 %i to i64
  %back = sub i64 0, %wide
  %q = getelementptr i32, ptr %p, i64 %back
  ret ptr %q
}

; The bytes are taken apart once and packed once.
define <4 x i8> @lanes_stay_apart(<4 x i8> %v) {
  %half = lshr <4 x i8> %v, splat (i8 1)
  %turned = shufflevector <4 x i8> %half, <4 x i8> poison, <4 x i32> <i32 3, i32 0, i32 1, i32 2>
  %sum = add <4 x i8> %half, %turned
  ret <4 x i8> %sum
}
