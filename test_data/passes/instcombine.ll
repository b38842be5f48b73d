; run: opt -passes=instcombine,div-by-constant -S

define i32 @thread_id_is_small() {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %warp = sdiv i32 %t, 32
  %masked = and i32 %warp, 255
  ret i32 %masked
}

; 100 + 100 overflows, so the sum of the constants cannot keep `nsw`.
define i8 @constants_join(i8 %x) {
  %a = add nsw i8 %x, 100
  %b = add nsw i8 %a, 100
  ret i8 %b
}

define i64 @narrow_division(i32 %a, i32 %b) {
  %wide.a = zext i32 %a to i64
  %wide.b = zext i32 %b to i64
  %q = udiv i64 %wide.a, %wide.b
  ret i64 %q
}

; The smallest i32 over -1 is fine in 64 bits, and undefined in 32.
define i64 @signed_division_stays_wide(i32 %a, i32 %b) {
  %wide.a = sext i32 %a to i64
  %wide.b = sext i32 %b to i64
  %q = sdiv i64 %wide.a, %wide.b
  ret i64 %q
}

define i32 @by_seven(i32 %x) {
  %q = udiv i32 %x, 7
  ret i32 %q
}

define i32 @by_minus_three(i32 %x) {
  %q = sdiv i32 %x, -3
  ret i32 %q
}

define i32 @minimum(i32 %a, i32 %b) {
  %less = icmp slt i32 %a, %b
  %m = select i1 %less, i32 %a, i32 %b
  ret i32 %m
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define i64 @narrow_index() {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide = zext i32 %t to i64
  %row = mul i64 %wide, 33
  %index = add i64 %row, 5
  ret i64 %index
}

define <2 x i32> @lanes(<2 x i32> %v) {
  %q = udiv <2 x i32> %v, <i32 8, i32 1>
  ret <2 x i32> %q
}
