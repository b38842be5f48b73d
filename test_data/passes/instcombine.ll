; run: opt -passes=instcombine -S

declare void @use(...)

; Each gives its operand back.
define i32 @identities(i32 %x) {
  ; check: ret i32 %x
  %a = add i32 0, %x
  %b = mul i32 %a, 1
  %c = and i32 %b, -1
  %d = ashr i32 %c, 0
  %e = sdiv i32 %d, 1
  %f = or i32 %e, %e
  %g = call i32 @llvm.expect.i32(i32 %f, i32 1)
  ret i32 %g
}

; Each has one result, whatever its operand.
define void @absorbed(i32 %x) {
  ; check: @use(i32 0, i32 -1, i32 0, i32 0, i32 0)
  %a = mul i32 %x, 0
  %b = or i32 %x, -1
  %c = srem i32 %x, 1
  %d = sub i32 %x, %x
  %e = xor i32 %x, %x
  call void (...) @use(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e)
  ret void
}

; A constant on the left of these is no identity, and adding zero turns -0.0 into 0.0.
define void @not_identities(i32 %x, float %y) {
  ; unchanged
  %a = sub i32 0, %x
  %b = udiv i32 1, %x
  %c = fadd float %y, 0.0
  %d = fsub float %y, %y
  call void (...) @use(i32 %a, i32 %b, float %c, float %d)
  ret void
}

; Adding -3 wraps as unsigned, so only `nsw` stays.
define i8 @subtracted_constant(i8 %x) {
  ; check: add nsw i8 %x, -3
  %a = sub nuw nsw i8 %x, 3
  ret i8 %a
}

; -128 cannot be negated.
define i8 @subtracted_minimum(i8 %x) {
  ; unchanged
  %a = sub nsw i8 %x, -128
  ret i8 %a
}

; The flag that both sums have stays.
define i8 @constants_join(i8 %x) {
  ; check: %b = add nsw i8 %x, 120
  %a = add nsw i8 %x, 100
  %b = add nuw nsw i8 %a, 20
  ret i8 %b
}

; 100 + 100 overflows, so this sum cannot keep `nsw`.
define i8 @constants_overflow(i8 %x) {
  ; check: %b = add i8 %x, -56
  %a = add nsw i8 %x, 100
  %b = add nsw i8 %a, 100
  ret i8 %b
}

; Constants join only under one operator.
define i8 @mixed_operators(i8 %x) {
  ; unchanged
  %a = xor i8 %x, 5
  %b = add i8 %a, 3
  ret i8 %b
}

; The constant goes right, and the negation goes into the predicate, which stays strict.
define i1 @negated_comparison(i32 %x) {
  ; check: %not = icmp slt i32 %x, 6
  %less = icmp slt i32 5, %x
  %not = xor i1 %less, true
  ret i1 %not
}

; A thread's number is below 1024.
define void @decided_by_range() {
  ; check: @use(i32 %t, i32 0, i32 %t, i1 true)
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %a = and i32 %t, 1023
  %b = lshr i32 %t, 10
  %c = call i32 @llvm.smin.i32(i32 %t, i32 2000)
  %d = icmp ult i32 %t, 1024
  call void (...) @use(i32 %a, i32 %b, i32 %c, i1 %d)
  ret void
}

; It may be 1023.
define void @just_out_of_range() {
  ; unchanged
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %a = and i32 %t, 511
  %b = lshr i32 %t, 9
  %c = call i32 @llvm.smin.i32(i32 %t, i32 1022)
  %d = icmp ult i32 %t, 1023
  call void (...) @use(i32 %a, i32 %b, i32 %c, i1 %d)
  ret void
}

; A truth value that was widened to be tested is tested as it is.
define void @truth_values(i1 %c) {
  ; check: %b = xor i1 %c, true
  ; next: @use(i1 %c, i1 %b, i1 %c)
  %wide = zext i1 %c to i32
  %a = icmp ne i32 %wide, 0
  %b = icmp eq i32 %wide, 0
  %d = select i1 %c, i1 true, i1 false
  call void (...) @use(i1 %a, i1 %b, i1 %d)
  ret void
}

; Poison may be taken for the other arm.
define void @one_sided_select(i1 %c, i32 %x) {
  ; check: @use(i32 %x, i32 %x, i32 %x)
  %a = select i1 %c, i32 %x, i32 %x
  %b = select i1 %c, i32 %x, i32 poison
  %d = select i1 %c, i32 poison, i32 %x
  call void (...) @use(i32 %a, i32 %b, i32 %d)
  ret void
}

; So may `undef`, once the other arm cannot be poison.
define i32 @select_of_undef(i1 %c, i32 %x) {
  ; check: %a = freeze i32 %x
  %a = select i1 %c, i32 %x, i32 undef
  ret i32 %a
}

; The order of the arms decides between the two.
define void @minimum_and_maximum(i32 %x, i32 %y) {
  ; check: %a = call i32 @llvm.umin.i32
  ; next: %b = call i32 @llvm.umax.i32
  %less = icmp ult i32 %x, %y
  %a = select i1 %less, i32 %x, i32 %y
  %b = select i1 %less, i32 %y, i32 %x
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; Pointers have no minimum.
define ptr @lower_pointer(ptr %x, ptr %y) {
  ; unchanged
  %less = icmp ult ptr %x, %y
  %a = select i1 %less, ptr %x, ptr %y
  ret ptr %a
}

; Constant steps join, and a step of nothing goes.
define void @constant_steps(ptr %p) {
  ; check: %b = getelementptr i8, ptr %p, i64 10
  ; next: @use(ptr %b, ptr %p)
  %a = getelementptr i32, ptr %p, i64 3
  %b = getelementptr inbounds i16, ptr %a, i64 -1
  %c = getelementptr i8, ptr %b, i64 -10
  call void (...) @use(ptr %b, ptr %c)
  ret void
}

; The phi has one value besides itself.
define i32 @constant_phi(i32 %x, i1 %again) {
entry:
  ; check: ret i32 %x
  br label %loop
loop:
  %same = phi i32 [ %x, %entry ], [ %same, %loop ]
  br i1 %again, label %loop, label %done
done:
  ret i32 %same
}

; Two casts become one, or none.
define void @cast_pairs(i16 %x, ptr addrspace(3) %p) {
  ; check: %a = zext i16 %x to i64
  ; next: %b = trunc i16 %x to i8
  ; next: %c = zext i16 %x to i24
  ; next: @use(i64 %a, i8 %b, i24 %c, i16 %x, ptr addrspace(3) %p)
  %wide = zext i16 %x to i32
  %a = sext i32 %wide to i64
  %b = trunc i32 %wide to i8
  %c = trunc i32 %wide to i24
  %d = trunc i32 %wide to i16
  %generic = addrspacecast ptr addrspace(3) %p to ptr
  %e = addrspacecast ptr %generic to ptr addrspace(3)
  call void (...) @use(i64 %a, i8 %b, i24 %c, i16 %d, ptr addrspace(3) %e)
  ret void
}

; In this order the first cast matters.
define void @lossy_cast_pairs(i16 %x, ptr %p) {
  ; unchanged
  %wide = sext i16 %x to i32
  %a = zext i32 %wide to i64
  %shared = addrspacecast ptr %p to ptr addrspace(3)
  %b = addrspacecast ptr addrspace(3) %shared to ptr
  call void (...) @use(i64 %a, ptr %b)
  ret void
}

; Up to 255 survives a byte as unsigned, but not as signed.
define void @through_a_byte(i32 range(i32 0, 256) %x) {
  ; check: @use(i32 %x, i32 %b)
  %byte = trunc i32 %x to i8
  %a = zext i8 %byte to i32
  %b = sext i8 %byte to i32
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; Bits that went through narrower lanes come back as they were.
define i32 @through_lanes(i32 %x) {
  ; check: ret i32 %x
  %lanes = bitcast i32 %x to <2 x i16>
  %back = bitcast <2 x i16> %lanes to i32
  ret i32 %back
}

; The result fits in 32 bits, so it is computed there.
define i64 @narrow_index() {
  ; check: $row = mul nsw i32 %t, 33
  ; next: $sum = add nsw i32 $row, 5
  ; next: sext i32 $sum to i64
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide = zext i32 %t to i64
  %row = mul i64 %wide, 33
  %index = add i64 %row, 5
  ret i64 %index
}

; The product may not fit, and the shift brings in copies of the sign.
define void @stays_wide(i32 %x) {
  ; unchanged
  %wide = sext i32 %x to i64
  %a = mul i64 %wide, 33
  %b = lshr i64 %wide, 1
  call void (...) @use(i64 %a, i64 %b)
  ret void
}

; A shift by 32 or more is zero in 64 bits, and poison in 32.
define i64 @long_shift(i32 range(i32 0, 1000) %x, i32 range(i32 0, 33) %n) {
  ; unchanged
  %wide.x = zext i32 %x to i64
  %wide.n = zext i32 %n to i64
  %a = lshr i64 %wide.x, %wide.n
  ret i64 %a
}

; Values that were zero-extended compare as unsigned.
define void @narrow_comparisons(i32 %x, i32 %y) {
  ; check: %a = icmp slt i32 %x, %y
  ; check: %b = icmp ult i32 %x, %y
  ; check: %c = icmp slt i64 %sx, %zy
  %sx = sext i32 %x to i64
  %sy = sext i32 %y to i64
  %zx = zext i32 %x to i64
  %zy = zext i32 %y to i64
  %a = icmp slt i64 %sx, %sy
  %b = icmp slt i64 %zx, %zy
  %c = icmp slt i64 %sx, %zy
  call void (...) @use(i1 %a, i1 %b, i1 %c)
  ret void
}

; What cannot be negative is divided as unsigned.
define void @non_negative_dividend(i32 range(i32 0, 1000) %x) {
  ; check: %a = lshr i32 %x, 5
  ; next: %b = and i32 %x, 31
  ; next: %c = udiv i32 %x, 7
  %a = sdiv i32 %x, 32
  %b = srem i32 %x, 32
  %c = sdiv i32 %x, 7
  call void (...) @use(i32 %a, i32 %b, i32 %c)
  ret void
}

; A shift would round -1 down.
define i32 @negative_dividend(i32 range(i32 -1, 1000) %x) {
  ; unchanged
  %a = sdiv i32 %x, 32
  ret i32 %a
}

; The divisor may be negative.
define i32 @negative_divisor(i32 range(i32 0, 1000) %x, i32 %y) {
  ; unchanged
  %a = sdiv i32 %x, %y
  ret i32 %a
}

; Both operands fit in 32 bits.
define i64 @narrow_division(i32 %x, i32 %y) {
  ; check: $q = udiv i32 %x, %y
  ; next: zext i32 $q to i64
  %wide.x = zext i32 %x to i64
  %wide.y = zext i32 %y to i64
  %q = udiv i64 %wide.x, %wide.y
  ret i64 %q
}

; The smallest i32 over -1 is fine in 64 bits, and undefined in 32.
define i64 @signed_division_stays_wide(i32 %x, i32 %y) {
  ; unchanged
  %wide.x = sext i32 %x to i64
  %wide.y = sext i32 %y to i64
  %q = sdiv i64 %wide.x, %wide.y
  ret i64 %q
}

; Each lane is divided by its own constant.
define <2 x i32> @lanes(<2 x i32> %v) {
  ; check: $v = freeze <2 x i32> %v
  ; next: $first = extractelement <2 x i32> $v, i32 0
  ; next: lshr i32 $first, 3
  ; not: udiv
  %q = udiv <2 x i32> %v, <i32 8, i32 1>
  ret <2 x i32> %q
}

; Lanes that share a register, or have no constant divisor, stay together.
define void @lanes_stay(<2 x i16> %v, <2 x i32> %w) {
  ; unchanged
  %a = udiv <2 x i16> %v, <i16 8, i16 1>
  %b = udiv <2 x i32> <i32 8, i32 1>, %w
  call void (...) @use(<2 x i16> %a, <2 x i32> %b)
  ret void
}

; A member is found past the insertion of another, or in the constant at the bottom.
define void @inserted_members(i32 %x, i32 %y) {
  ; check: @use(i32 %x, i32 0)
  %one = insertvalue [3 x i32] zeroinitializer, i32 %x, 0
  %two = insertvalue [3 x i32] %one, i32 %y, 1
  %a = extractvalue [3 x i32] %two, 0
  %b = extractvalue [3 x i32] %two, 2
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

; A member is found within a larger one that was inserted.
define i32 @nested_member(i32 %x, i32 %y) {
  ; check: ret i32 %y
  %one = insertvalue [2 x i32] poison, i32 %x, 0
  %pair = insertvalue [2 x i32] %one, i32 %y, 1
  %all = insertvalue { i64, [2 x i32] } zeroinitializer, [2 x i32] %pair, 1
  %a = extractvalue { i64, [2 x i32] } %all, 1, 1
  ret i32 %a
}

; A later insertion replaces part of the member.
define [2 x i32] @partly_replaced([2 x i32] %pair, i32 %y) {
  ; unchanged
  %one = insertvalue { [2 x i32] } poison, [2 x i32] %pair, 0
  %two = insertvalue { [2 x i32] } %one, i32 %y, 0, 1
  %a = extractvalue { [2 x i32] } %two, 0
  ret [2 x i32] %a
}

; A lane is found past the insertion of another.
define i32 @inserted_lane(i32 %x, i32 %y) {
  ; check: ret i32 %x
  %one = insertelement <2 x i32> poison, i32 %x, i32 0
  %two = insertelement <2 x i32> %one, i32 %y, i32 1
  %a = extractelement <2 x i32> %two, i32 0
  ret i32 %a
}

; The other may be the same lane.
define i32 @inserted_anywhere(i32 %x, i32 %y, i32 %i) {
  ; unchanged
  %one = insertelement <2 x i32> poison, i32 %x, i32 0
  %two = insertelement <2 x i32> %one, i32 %y, i32 %i
  %a = extractelement <2 x i32> %two, i32 0
  ret i32 %a
}

; Both sums are matched either way round.
define i32 @commuted_operands(i32 %x, i32 %y, i32 %z) {
  ; check: %d = sub i32 %y, %z
  %a = add i32 %y, %x
  %b = add i32 %z, %x
  %d = sub i32 %a, %b
  ret i32 %d
}

; The second sum stays for its other use, so its comparison does too.
define void @only_use(i32 %x, i32 %y) {
  ; check: %a = icmp eq i32 %x, 4
  ; check: %b = icmp eq i32 %shared, 5
  %once = add i32 %x, 1
  %a = icmp eq i32 %once, 5
  %shared = add i32 %y, 1
  %b = icmp eq i32 %shared, 5
  call void (...) @use(i1 %a, i1 %b, i32 %shared)
  ret void
}

; The sum has no flag, but its range shows that it does not wrap.
define void @unrolled_copy() {
  ; check: $rows = lshr i32 %t, 5
  ; next: %row = add nuw i32 $rows, 8
  ; next: %column = and i32 %t, 31
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = add i32 %t, 256
  %row = sdiv i32 %i, 32
  %column = srem i32 %i, 32
  call void (...) @use(i32 %row, i32 %column)
  ret void
}

; Two halves that were packed into one integer come out again.
define void @packed_halves(i32 %x, i32 %y) {
  ; check: @use(i32 %x, i32 %y)
  %low = zext i32 %x to i64
  %wide = zext i32 %y to i64
  %high = shl i64 %wide, 32
  %both = or i64 %high, %low
  %a = trunc i64 %both to i32
  %top = lshr i64 %both, 32
  %b = trunc i64 %top to i32
  call void (...) @use(i32 %a, i32 %b)
  ret void
}
