; run: opt -passes=sroa -S

declare void @use(...)

; Two stores meet at the header.
define i32 @variable_in_a_loop(i32 %n) {
entry:
  ; check: $sum = phi i32 [ 0, %entry ], [ %new, %loop ]
  ; next: %new = add i32 $sum, 3
  ; check: ret i32 %new
  %sum = alloca i32
  store i32 0, ptr %sum
  br label %loop
loop:
  %old = load i32, ptr %sum
  %new = add i32 %old, 3
  store i32 %new, ptr %sum
  %again = icmp ult i32 %new, %n
  br i1 %again, label %loop, label %done
done:
  %result = load i32, ptr %sum
  ret i32 %result
}

; A store in one arm is not seen in the other, where the slot holds `undef`.
define i32 @one_arm(i1 %c) {
entry:
  ; check: ret i32 1
  ; check: ret i32 undef
  %slot = alloca i32
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %slot
  %a = load i32, ptr %slot
  ret i32 %a
else:
  %b = load i32, ptr %slot
  ret i32 %b
}

; The copy has no types of its own; both slots take those of the accesses.
define float @copied_struct(i32 %n, float %x) {
  ; check: ret float %x
  %a = alloca { i32, float }
  %b = alloca { i32, float }
  store i32 %n, ptr %a
  %a.x = getelementptr i8, ptr %a, i64 4
  store float %x, ptr %a.x
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 8, i1 false)
  %b.x = getelementptr i8, ptr %b, i64 4
  %result = load float, ptr %b.x
  ret float %result
}

; The second element is read before it is overwritten.
define i32 @overlapping_move(i32 %x, i32 %y) {
  ; check: ret i32 %y
  %first = alloca [3 x i32]
  %second = getelementptr i8, ptr %first, i64 4
  %third = getelementptr i8, ptr %first, i64 8
  store i32 %x, ptr %first
  store i32 %y, ptr %second
  call void @llvm.memmove.p0.p0.i64(ptr %second, ptr %first, i64 8, i1 false)
  %result = load i32, ptr %third
  ret i32 %result
}

; A part of a copy from memory is only as aligned as its offset allows.
define i32 @copied_in(ptr %from) {
  ; check: $second = getelementptr i8, ptr %from, i64 4
  ; next: $x = load i32, ptr $second, align 4
  ; next: ret i32 $x
  %slot = alloca [2 x i32], align 8
  %second = getelementptr i8, ptr %slot, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr align 8 %from, i64 8, i1 false)
  %x = load i32, ptr %second
  ret i32 %x
}

; Likewise of a copy to memory.
define void @copied_out(ptr %to) {
  ; check: store i32 4, ptr %to, align 8
  ; check: store i32 5, ptr $second, align 4
  %slot = alloca [2 x i32], align 8
  %second = getelementptr i8, ptr %slot, i64 4
  store i32 4, ptr %slot
  store i32 5, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr %slot, i64 8, i1 false)
  ret void
}

; As an integer, one poison byte would spoil the three beside it.
define void @copied_through(ptr %to, ptr %from) {
  ; check: $x = load <4 x i8>, ptr %from
  ; check: store <4 x i8> $x, ptr %to
  %slot = alloca [2 x i32]
  %second = getelementptr i8, ptr %slot, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 8, i1 false)
  store i32 5, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 8, i1 false)
  ret void
}

; That holds by way of another slot too, and of bytes that are also read as a number.
define float @copied_through_two(ptr %to, ptr %from) {
  ; check: $x = load <4 x i8>, ptr %from
  ; check: store <4 x i8> $x, ptr %to
  ; check: bitcast <4 x i8> $x to float
  %a = alloca float
  %b = alloca float
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %b, i64 4, i1 false)
  %result = load float, ptr %b
  ret float %result
}

; A caller copies the bytes of an argument in.
define void @argument_copied_out(ptr %to, ptr byval([2 x i32]) %argument) {
  ; check: $x = load <4 x i8>, ptr %argument
  ; check: store <4 x i8> $x, ptr %to
  %second = getelementptr i8, ptr %argument, i64 4
  store i32 5, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %argument, i64 8, i1 false)
  ret void
}

; The lanes stay apart, although the slot is first accessed as one integer.
define <2 x i16> @lanes_and_a_word(i32 %word, <2 x i16> %lanes) {
  ; not: bitcast
  ; check: ret <2 x i16> %lanes
  %slot = alloca i32
  store i32 %word, ptr %slot
  store <2 x i16> %lanes, ptr %slot
  %result = load <2 x i16>, ptr %slot
  ret <2 x i16> %result
}

; What was never written is not copied out.
define void @partly_written(ptr %to) {
  ; check: store i32 5, ptr %to
  ; not: store
  %slot = alloca [2 x i32]
  store i32 5, ptr %slot
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 8, i1 false)
  ret void
}

; The byte replaces the second lowest.
define i32 @union() {
  ; check: ret i32 67371777
  %u = alloca i32
  store i32 67371009, ptr %u
  %second = getelementptr i8, ptr %u, i64 1
  store i8 3, ptr %second
  %result = load i32, ptr %u
  ret i32 %result
}

; The variable stays a pointer, even though an integer comes first.
define void @pointer_as_integer(i64 %bits) {
  ; check: $p = inttoptr i64 %bits to ptr
  ; check: @use(ptr $p)
  %slot = alloca i64
  store i64 %bits, ptr %slot
  %p = load ptr, ptr %slot
  call void (...) @use(ptr %p)
  ret void
}

; As an `i1`, the variable would lose the rest of its byte.
define i8 @bit_then_byte(i1 %bit, i8 %byte) {
  ; check: ret i8 %byte
  %slot = alloca i8
  store i1 %bit, ptr %slot
  store i8 %byte, ptr %slot
  %result = load i8, ptr %slot
  ret i8 %result
}

; Lane by lane, so that poison in the other lane stays there.
define i32 @lane(<2 x i32> %v) {
  ; check: $x = extractelement <2 x i32> %v, i32 0
  ; next: ret i32 $x
  %slot = alloca <2 x i32>
  store <2 x i32> %v, ptr %slot
  %result = load i32, ptr %slot
  ret i32 %result
}

; Likewise member by member.
define i32 @member({ i8, i32 } %record) {
  ; check: $x = extractvalue { i8, i32 } %record, 1
  ; next: ret i32 $x
  %slot = alloca { i8, i32 }
  store { i8, i32 } %record, ptr %slot
  %field = getelementptr i8, ptr %slot, i64 4
  %result = load i32, ptr %field
  ret i32 %result
}

; The byte is repeated.
define i16 @filled(i8 %byte) {
  ; check: $low = zext i8 %byte to i16
  ; next: $high = shl i16 $low, 8
  ; next: or i16 $low, $high
  %slot = alloca [4 x i8]
  call void @llvm.memset.p0.i64(ptr %slot, i8 %byte, i64 4, i1 false)
  %result = load i16, ptr %slot, align 1
  ret i16 %result
}

; A cast to the slot's own space hides nothing.
define i32 @through_a_cast(i32 %x) {
  ; check: ret i32 %x
  %slot = alloca i32
  %local = addrspacecast ptr %slot to ptr addrspace(5)
  store i32 %x, ptr addrspace(5) %local
  %result = load i32, ptr %slot
  ret i32 %result
}

; What is not overwritten is loaded on entry.
define i32 @written_parameter(ptr byval(i32) %n) {
  ; check: load i32, ptr %n
  ; not: store
  ; check: ret i32 %new
  %old = load i32, ptr %n
  %new = add i32 %old, 1
  store i32 %new, ptr %n
  %result = load i32, ptr %n
  ret i32 %result
}

; This one is better read in place.
define i32 @read_parameter(ptr byval(i32) %n) {
  ; unchanged
  call void (...) @use()
  %result = load i32, ptr %n
  ret i32 %result
}

; A register has no index.
define i32 @indexed(i64 %i) {
  ; unchanged
  %array = alloca [2 x i32]
  store i32 5, ptr %array
  %element = getelementptr i32, ptr %array, i64 %i
  %result = load i32, ptr %element
  ret i32 %result
}

; Each slot's address gets away: to a call, to memory, into an integer.
define i64 @escapes(ptr %box) {
  ; unchanged
  %a = alloca i32
  %b = alloca i32
  %c = alloca i32
  store i32 1, ptr %a
  store i32 2, ptr %b
  store i32 3, ptr %c
  call void (...) @use(ptr %a)
  store ptr %b, ptr %box
  %bits = ptrtoint ptr %c to i64
  ret i64 %bits
}

; The phi comes before the address that it takes.
define void @escapes_round_a_loop(ptr %other, i1 %again) {
entry:
  ; unchanged
  %slot = alloca [2 x i32]
  br label %loop
loop:
  %p = phi ptr [ %other, %entry ], [ %field, %loop ]
  call void (...) @use(ptr %p)
  %field = getelementptr i8, ptr %slot, i64 4
  store i32 1, ptr %field
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Each slot has one access that must stay: volatile, of unknown length, too large, or of packed lanes.
define void @unsuitable_accesses(i64 %n, <8 x i1> %bits) {
  ; unchanged
  %a = alloca i32
  %b = alloca i32
  %c = alloca [4097 x i8]
  %d = alloca i8
  store volatile i32 1, ptr %a
  call void @llvm.memset.p0.i64(ptr %b, i8 0, i64 %n, i1 false)
  call void @llvm.memset.p0.i64(ptr %c, i8 0, i64 4097, i1 false)
  store <8 x i1> %bits, ptr %d
  ret void
}

; One access ends past its slot, and one slot has no known size.
define void @out_of_bounds(i32 %n) {
  ; unchanged
  %a = alloca i16
  %c = alloca i32, i32 %n
  store i32 1, ptr %a, align 2
  store i32 3, ptr %c
  ret void
}

; What `std::max` leaves.
define i32 @chosen_by_select(i32 %x, i32 %y, i1 %c) {
  ; check: $z = select i1 %c, i32 %x, i32 %y
  ; next: ret i32 $z
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %p = select i1 %c, ptr %a, ptr %b
  %z = load i32, ptr %p
  ret i32 %z
}

; The other pointer is read only where it was.
define i32 @other_arm_may_fault(ptr %q, i32 %x, i1 %c) {
  ; not: alloca
  ; check: br i1 %c
  ; check: load i32, ptr %q
  %a = alloca i32
  store i32 %x, ptr %a
  %p = select i1 %c, ptr %a, ptr %q
  %z = load i32, ptr %p
  ret i32 %z
}

define i32 @other_arm_was_read(ptr %q, i32 %x) {
  ; not: alloca
  ; not: br
  %a = alloca i32
  store i32 %x, ptr %a
  %y = load i32, ptr %q
  %c = icmp slt i32 %x, %y
  %p = select i1 %c, ptr %a, ptr %q
  %z = load i32, ptr %p
  ret i32 %z
}

define i32 @stored_through_a_phi(ptr %q, i32 %x, i1 %c, i1 %d) {
entry:
  ; not: alloca
  ; check: store i32 %x, ptr
  %pair = alloca [2 x i32]
  %second = getelementptr i8, ptr %pair, i64 4
  store i64 0, ptr %pair, align 4
  br i1 %c, label %join, label %else
else:
  br i1 %d, label %join, label %last
last:
  br label %join
join:
  %p = phi ptr [ %pair, %entry ], [ %second, %else ], [ %q, %last ]
  store i32 %x, ptr %p
  %z = load i32, ptr %second
  ret i32 %z
}

define void @choice_escapes(i1 %c) {
  ; unchanged
  %a = alloca i32
  %b = alloca i32
  %p = select i1 %c, ptr %a, ptr %b
  call void (...) @use(ptr %p)
  ret void
}

; Unrolling leaves such an access, under a guard that never passes.
define i32 @guarded_past_the_end(i32 %x, i1 %never) {
entry:
  ; not: alloca
  %a = alloca i32
  store i32 %x, ptr %a
  br i1 %never, label %then, label %done
then:
  %past = getelementptr i8, ptr %a, i64 4
  store i32 0, ptr %past
  br label %done
done:
  %z = load i32, ptr %a
  ret i32 %z
}

define i1 @compared() {
  ; check: ret i1 true
  %a = alloca [2 x i32]
  %end = getelementptr i8, ptr %a, i64 8
  %differs = icmp ne ptr %a, %end
  ret i1 %differs
}

; What a callee that passes a struct on leaves. The pointer comes through as it is.
define ptr @copied_as_bytes(ptr %p) {
  ; not: ptrtoint
  ; check: ret ptr %p
  %from = alloca [2 x ptr]
  %to = alloca [2 x ptr]
  store ptr %p, ptr %from
  %bytes = load <16 x i8>, ptr %from, align 8
  store <16 x i8> %bytes, ptr %to, align 8
  %q = load ptr, ptr %to
  ret ptr %q
}

; The copy goes as bytes, and what is used is loaded as a pointer.
define ptr @pointer_passes_through(ptr %in, ptr %out) {
  ; check: $bytes = load <8 x i8>, ptr %in
  ; next: $p = load ptr, ptr %in
  ; next: store <8 x i8> $bytes, ptr %out
  ; next: ret ptr $p
  %slot = alloca ptr
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %in, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 8, i1 false)
  %p = load ptr, ptr %slot
  ret ptr %p
}

; Each iteration starts anew, so no value goes round the loop.
define void @fresh_in_each_iteration(ptr %p, i1 %c, i1 %again) {
entry:
  ; not: phi
  ; check: br i1 %c
  ; check: phi i32 [ undef, %loop ], [ %x, %then ]
  %slot = alloca i32
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %slot)
  br i1 %c, label %then, label %join
then:
  %x = load i32, ptr %p
  store i32 %x, ptr %slot
  br label %join
join:
  %y = load i32, ptr %slot
  call void (...) @use(i32 %y)
  call void @llvm.lifetime.end.p0(ptr %slot)
  br i1 %again, label %loop, label %done
done:
  ret void
}
