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

; A product that cannot wrap joins the scale, or is the widening multiplication itself.
define void @product_as_index(ptr %p, i32 %i, i32 %pitch) {
  %red = mul nsw i32 %i, 3
  %a = getelementptr i32, ptr %p, i32 %red
  store i32 0, ptr %a
  %row = mul nsw i32 %i, %pitch
  %wide = sext i32 %row to i64
  %b = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %b
  ret void
}

; One may wrap, one is needed anyway, and one has too large a factor.
define i32 @product_stays(ptr %p, i32 %i, i32 %j, i32 %k) {
  %wraps = mul i32 %i, 3
  %a = getelementptr i32, ptr %p, i32 %wraps
  store i32 0, ptr %a
  %needed = mul nsw i32 %j, 5
  %b = getelementptr i32, ptr %p, i32 %needed
  store i32 0, ptr %b
  %large = shl nsw i32 %k, 29
  %c = getelementptr i32, ptr %p, i32 %large
  store i32 0, ptr %c
  ret i32 %needed
}

; Both halves of the first product come from one instruction. The second has another factor.
define i32 @both_halves(i32 %x, i32 %y) {
  %high = call i32 @llvm.nvvm.mulhi.ui(i32 %x, i32 -766435501)
  %low = mul i32 %x, -766435501
  %mixed = xor i32 %high, %low
  %other.high = call i32 @llvm.nvvm.mulhi.i(i32 %mixed, i32 %y)
  %other.low = mul i32 %mixed, %x
  %result = xor i32 %other.high, %other.low
  ret i32 %result
}

; The last term of the sum goes first, so that both products have something to be added to.
define i32 @two_products(i32 %z, i32 %plane, i32 %y, i32 %pitch, i32 %x) {
  %depth = mul i32 %z, %plane
  %row = mul i32 %y, %pitch
  %start = add i32 %depth, %row
  %index = add i32 %start, %x
  ret i32 %index
}

; A minimum of loaded bytes needs no extension. A sum may have carried, and does.
define void @bytes_stay_extended(ptr %p, ptr %q) {
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %least = call i8 @llvm.umin.i8(i8 %a, i8 %b)
  %half = lshr i8 %least, 1
  %sum = add i8 %half, %b
  %most = call i8 @llvm.umax.i8(i8 %sum, i8 %half)
  store i8 %most, ptr %p
  ret void
}

; The upper two bytes are a half of their word. The middle two must be joined.
define i16 @bytes_rejoined(<4 x i8> %bytes) {
  %upper = shufflevector <4 x i8> %bytes, <4 x i8> poison, <2 x i32> <i32 2, i32 3>
  %middle = shufflevector <4 x i8> %bytes, <4 x i8> poison, <2 x i32> <i32 1, i32 2>
  %a = bitcast <2 x i8> %upper to i16
  %b = bitcast <2 x i8> %middle to i16
  %sum = add i16 %a, %b
  ret i16 %sum
}
