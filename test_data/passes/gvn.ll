; run: opt -passes=gvn -S

@tile = addrspace(3) global i32 undef
@first = global i32 0
@second = global i32 0
@table = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4]

declare void @unknown()
declare void @borrows(ptr captures(none))
declare void @copies(ptr byval(i32))

; The addresses are merged first, and `noalias` keeps the other store away.
define i32 @stored_value(ptr noalias %p, ptr %q, i64 %i, i32 %x) {
  ; check: ret i32 %x
  %a = getelementptr i32, ptr %p, i64 %i
  store i32 %x, ptr %a
  store i32 0, ptr %q
  %b = getelementptr i32, ptr %p, i64 %i
  %y = load i32, ptr %b
  ret i32 %y
}

; Without `noalias` they may overlap.
define i32 @may_overlap(ptr %p, ptr %q, i32 %x) {
  ; unchanged
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %y = load i32, ptr %p
  ret i32 %y
}

; The bytes right after it, and those of a slot or another space, are apart.
define i32 @apart(ptr addrspace(1) %p, ptr addrspace(3) %shared, i32 %x) {
  ; check: ret i32 %x
  %slot = alloca i32
  %next = getelementptr i8, ptr addrspace(1) %p, i64 4
  store i32 %x, ptr addrspace(1) %p
  store i32 0, ptr addrspace(1) %next
  store i32 0, ptr addrspace(3) %shared
  store i32 0, ptr %slot
  %y = load i32, ptr addrspace(1) %p
  ret i32 %y
}

; Its last byte is written.
define i32 @one_byte_overlaps(ptr %p, i32 %x) {
  ; unchanged
  %last = getelementptr i8, ptr %p, i64 3
  store i32 %x, ptr %p
  store i8 0, ptr %last
  %y = load i32, ptr %p
  ret i32 %y
}

; A generic pointer may be into any space.
define i32 @generic_may_be_shared(ptr addrspace(3) %p, ptr %q, i32 %x) {
  ; unchanged
  store i32 %x, ptr addrspace(3) %p
  store i32 0, ptr %q
  %y = load i32, ptr addrspace(3) %p
  ret i32 %y
}

; Two variables never overlap.
define i32 @two_variables(i32 %x) {
  ; check: ret i32 %x
  store i32 %x, ptr @first
  store i32 0, ptr @second
  %y = load i32, ptr @first
  ret i32 %y
}

; Scopes keep accesses apart.
define i32 @scoped(ptr %p, ptr %q, i32 %x) {
  ; check: ret i32 %x
  store i32 %x, ptr %p
  store i32 0, ptr %q, !noalias !0
  %y = load i32, ptr %p, !alias.scope !0
  ret i32 %y
}

; The earlier load forgets the range that the later did not promise.
define i32 @loaded_value(ptr %p) {
  ; not: !range
  ; check: ret i32 %x
  %x = load i32, ptr %p, !range !{i32 0, i32 10}
  %y = load i32, ptr %p
  ret i32 %y
}

; Likewise `nonnull`. It has not moved, so what would be undefined behaviour stays.
define ptr @loaded_pointer(ptr %p) {
  ; check: %x = load ptr, ptr %p, align 8, !noundef
  ; next: ret ptr %x
  %x = load ptr, ptr %p, !nonnull !{}, !noundef !{}
  %y = load ptr, ptr %p
  ret ptr %y
}

; A range that both promise stays.
define i32 @equal_ranges(ptr %p) {
  ; check: !range
  ; next: ret i32 %x
  %x = load i32, ptr %p, !range !{i32 0, i32 10}
  %y = load i32, ptr %p, !range !{i32 0, i32 10}
  ret i32 %y
}

; A volatile access neither takes a value nor gives one.
define i32 @volatile(ptr %p, i32 %x) {
  ; unchanged
  store i32 %x, ptr %p
  %y = load volatile i32, ptr %p
  %z = load i32, ptr %p
  ret i32 %z
}

; Another thread may write before the barrier.
define i32 @barrier(ptr addrspace(3) %p, i32 %x) {
  ; unchanged
  store i32 %x, ptr addrspace(3) %p
  call void @llvm.nvvm.barrier0()
  %y = load i32, ptr addrspace(3) %p
  ret i32 %y
}

; No call writes a constant, or what is marked invariant.
define i32 @read_only(ptr %p) {
  ; check: add i32 %a, %b
  %a = load i32, ptr @table
  %b = load i32, ptr %p, !invariant.load !{}
  call void @unknown()
  %c = load i32, ptr @table
  %d = load i32, ptr %p, !invariant.load !{}
  %sum = add i32 %c, %d
  ret i32 %sum
}

; One path has a store on it that may overlap.
define i32 @written_in_an_arm(ptr %p, ptr %q, i1 %c) {
entry:
  ; unchanged
  %x = load i32, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 0, ptr %q
  br label %join
join:
  %y = load i32, ptr %p
  ret i32 %y
}

; The store comes after the load, and before its next iteration.
define void @written_later_in_a_loop(ptr %p) {
entry:
  ; unchanged
  store i32 0, ptr %p
  br label %loop
loop:
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  %again = icmp ult i32 %y, 3
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Scopes say nothing of the iteration before.
define void @scoped_in_a_loop(ptr %p, ptr %q) {
entry:
  ; unchanged
  store i32 0, ptr %p
  br label %loop
loop:
  %x = load i32, ptr %p, !alias.scope !0
  %y = add i32 %x, 1
  store i32 %y, ptr %q, !noalias !0
  %again = icmp ult i32 %y, 3
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A cycle with two entries has no order in which to look for writes.
define i32 @irreducible(ptr %p, i1 %c, i1 %d) {
entry:
  ; unchanged
  store i32 1, ptr %p
  br i1 %c, label %read, label %write
read:
  %x = load i32, ptr %p
  br i1 %d, label %write, label %done
write:
  store i32 2, ptr %p
  br label %read
done:
  ret i32 %x
}

; The same bytes, as another type.
define float @another_type(ptr %p, i32 %x) {
  ; check: $y = bitcast i32 %x to float
  ; next: fneg float $y
  store i32 %x, ptr %p
  %y = load float, ptr %p
  %z = fneg float %y
  ret float %z
}

; Only the lane that is asked for is looked at, as another may be poison.
define i16 @part_of_a_lane(ptr %p, <2 x i32> %v) {
  ; check: $lane = extractelement <2 x i32> %v, i32 1
  ; next: $high = lshr i32 $lane, 16
  ; next: $y = trunc i32 $high to i16
  store <2 x i32> %v, ptr %p
  %at = getelementptr i8, ptr %p, i64 6
  %y = load i16, ptr %at
  ret i16 %y
}

; A poison byte elsewhere in the word would spoil this one.
define i8 @part_of_a_load(ptr %p, ptr noalias %out) {
  ; unchanged
  %word = load i32, ptr %p
  store i32 %word, ptr %out
  %byte = load i8, ptr %p
  ret i8 %byte
}

; An integer has no provenance.
define ptr @pointer_from_integer(ptr %p, i64 %x) {
  ; unchanged
  store i64 %x, ptr %p
  %y = load ptr, ptr %p
  ret ptr %y
}

define float @cleared(ptr %p) {
  ; not: load
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 64, i1 false)
  %at = getelementptr i8, ptr %p, i64 40
  %y = load float, ptr %at
  ret float %y
}

; Each path has the value. The load that joins the phi forgets its range.
define i32 @on_both_paths(ptr %p, i32 %x, i1 %c) {
entry:
  ; not: !range
  ; check: phi i32
  ; not: load
  br i1 %c, label %then, label %else
then:
  store i32 %x, ptr %p
  br label %join
else:
  %old = load i32, ptr %p, !range !{i32 0, i32 9}
  br label %join
join:
  %y = load i32, ptr %p
  ret i32 %y
}

define i32 @on_one_path(ptr %p, i32 %x, i1 %c) {
entry:
  ; unchanged
  br i1 %c, label %then, label %join
then:
  store i32 %x, ptr %p
  br label %join
join:
  %y = load i32, ptr %p
  ret i32 %y
}

define i32 @equal_phis(i32 %x, i32 %y, i1 %c) {
entry:
  ; check: add i32 %a, %a
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %a = phi i32 [ %x, %entry ], [ %y, %then ]
  %b = phi i32 [ %x, %entry ], [ %y, %then ]
  %sum = add i32 %a, %b
  ret i32 %sum
}

; `a[i + 1]` follows `a[i]`, if the sum does not wrap.
define i32 @next_element(ptr %a, i32 %i, i32 %x) {
  ; check: ret i32 %x
  %here = getelementptr i32, ptr %a, i32 %i
  %j = add nsw i32 %i, 1
  %next = getelementptr i32, ptr %a, i32 %j
  store i32 %x, ptr %here
  store i32 0, ptr %next
  %y = load i32, ptr %here
  ret i32 %y
}

; Different fields of any two elements.
define i32 @other_field(ptr %a, i64 %i, i64 %j, i32 %x) {
  ; check: ret i32 %x
  %here = getelementptr {i32, i32}, ptr %a, i64 %i, i32 0
  %there = getelementptr {i32, i32}, ptr %a, i64 %j, i32 1
  store i32 %x, ptr %here
  store i32 0, ptr %there
  %y = load i32, ptr %here
  ret i32 %y
}

define i32 @other_types(ptr %p, ptr %q, i32 %x) {
  ; check: ret i32 %x
  store i32 %x, ptr %p, !tbaa !104
  store float 0.0, ptr %q, !tbaa !105
  %y = load i32, ptr %p, !tbaa !104
  ret i32 %y
}

; One array that is used as two types is meant to be.
define i32 @punned(ptr %p, i64 %i, i32 %x) {
  ; unchanged
  %q = getelementptr float, ptr %p, i64 %i
  store i32 %x, ptr %p, !tbaa !104
  store float 0.0, ptr %q, !tbaa !105
  %y = load i32, ptr %p, !tbaa !104
  ret i32 %y
}

; Nothing else can reach a slot that does not escape.
define i32 @private_slot(ptr %q, i32 %x) {
  ; check: ret i32 %x
  %slot = alloca i32
  store i32 %x, ptr %slot
  %unknown = load ptr, ptr %q
  store i32 0, ptr %unknown
  call void @unknown()
  %y = load i32, ptr %slot
  ret i32 %y
}

define i32 @escaped_slot(ptr %q, i32 %x) {
  ; unchanged
  %slot = alloca i32
  store ptr %slot, ptr %q
  store i32 %x, ptr %slot
  call void @unknown()
  %y = load i32, ptr %slot
  ret i32 %y
}

define i32 @chosen_slot(ptr %q, i32 %x, i1 %c) {
  ; unchanged
  %slot = alloca i32
  store i32 %x, ptr %slot
  %either = select i1 %c, ptr %slot, ptr %q
  store i32 0, ptr %either
  %y = load i32, ptr %slot
  ret i32 %y
}

; No thread writes through the parameter, so no barrier changes what it points to.
define ptx_kernel void @only_read(ptr noalias %p, ptr %out) {
  ; check: store i32 %x, ptr %out
  ; check: store i32 %x, ptr %out
  %x = load i32, ptr %p
  store i32 %x, ptr %out
  call void @llvm.nvvm.barrier0()
  %y = load i32, ptr %p
  store i32 %y, ptr %out
  ret void
}

; The host cannot pass a pointer to shared memory.
define ptx_kernel void @parameter_is_global(ptr %p, ptr %out, i32 %x) {
  ; check: store i32 %x, ptr %out
  store i32 %x, ptr %p
  store i32 0, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  %y = load i32, ptr %p
  store i32 %y, ptr %out
  ret void
}

; A pointer that is loaded is not based on a `noalias` parameter that does not escape.
define i32 @loaded_pointer_is_apart(ptr noalias %p, ptr %cell, i32 %x) {
  ; check: ret i32 %x
  %q = load ptr, ptr %cell
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %y = load i32, ptr %p
  ret i32 %y
}

; The slot is lent to the first call only.
define i32 @lent_slot(i32 %x) {
  ; check: ret i32 %x
  %slot = alloca i32
  call void @borrows(ptr %slot)
  store i32 %x, ptr %slot
  call void @unknown()
  %y = load i32, ptr %slot
  ret i32 %y
}

; The call gets a copy.
define i32 @slot_by_value(i32 %x) {
  ; check: ret i32 %x
  %slot = alloca i32
  call void @copies(ptr byval(i32) %slot)
  store i32 %x, ptr %slot
  call void @unknown()
  %y = load i32, ptr %slot
  ret i32 %y
}

; A volatile access shows the slot to nobody.
define i32 @volatile_slot(i32 %x) {
  ; check: ret i32 %x
  %slot = alloca i32
  store volatile i32 0, ptr %slot
  store i32 %x, ptr %slot
  call void @unknown()
  %y = load i32, ptr %slot
  ret i32 %y
}

; Another thread may write through the same parameter before the barrier.
define ptx_kernel void @noalias_and_barrier(ptr noalias %p, i32 %x) {
  ; unchanged
  store i32 %x, ptr %p
  call void @llvm.nvvm.barrier0()
  %y = load i32, ptr %p
  %at = getelementptr i8, ptr %p, i64 4
  store i32 %y, ptr %at
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}

!100 = !{!"C++"}
!101 = !{!"char", !100, i64 0}
!102 = !{!"int", !101, i64 0}
!103 = !{!"float", !101, i64 0}
!104 = !{!102, !102, i64 0}
!105 = !{!103, !103, i64 0}
