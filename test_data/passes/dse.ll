; run: opt -passes=dse -S

@pair = addrspace(3) global [2 x i32] undef
@other = addrspace(3) global [2 x i32] undef

declare void @observe(ptr)
declare void @pure_but_may_spin() memory(none)
declare i32 @pure(i32) memory(none) willreturn nounwind

; What only the dead store needed goes with it.
define void @overwritten(ptr %p, i32 %x) {
  ; not: mul
  ; not: store
  ; check: store i32 2
  %square = mul i32 %x, %x
  store i32 %square, ptr %p
  store i32 2, ptr %p
  ret void
}

; The second pointer only may be the same.
define void @another_pointer(ptr %p, ptr %q) {
  ; unchanged
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret void
}

; A wider store covers one in its middle.
define void @covered(ptr %p) {
  ; not: store i8
  %second = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %second
  store i32 2, ptr %p
  ret void
}

; The upper half survives.
define void @half_covered(ptr %p) {
  ; unchanged
  store i32 1, ptr %p
  store i16 2, ptr %p
  ret void
}

; Stores may share the work, from either end.
define void @covered_in_parts(ptr %p) {
  ; not: call
  %middle = getelementptr i8, ptr %p, i64 4
  %last = getelementptr i8, ptr %p, i64 8
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 12, i1 false)
  store i32 1, ptr %p
  store i32 3, ptr %last
  store i32 2, ptr %middle
  ret void
}

; One byte between them survives.
define void @gap_between_parts(ptr %p) {
  ; unchanged
  %middle = getelementptr i8, ptr %p, i64 4
  %last = getelementptr i8, ptr %p, i64 8
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 12, i1 false)
  store i32 1, ptr %p
  store i32 3, ptr %last
  store i24 2, ptr %middle
  ret void
}

; A store in the middle covers neither end.
define void @middle_and_start(ptr %p) {
  ; unchanged
  %middle = getelementptr i8, ptr %p, i64 4
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 12, i1 false)
  store i32 2, ptr %middle
  store i32 1, ptr %p
  ret void
}

; Constant addresses are compared by their variable.
define void @same_variable() {
  ; not: store i32
  store i32 1, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @pair, i64 4)
  store i64 2, ptr addrspace(3) @pair, align 4
  ret void
}

; The offsets agree, but not the variables.
define void @another_variable() {
  ; unchanged
  store i32 1, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @pair, i64 4)
  store i64 2, ptr addrspace(3) @other, align 4
  ret void
}

; The padding of an aggregate need not be written.
define void @under_padding(ptr %p, { i8, i32 } %x) {
  ; unchanged
  store i32 1, ptr %p
  store { i8, i32 } %x, ptr %p
  ret void
}

; The load may see the first store.
define void @may_be_read(ptr %p, ptr %q) {
  ; unchanged
  store i32 1, ptr %p
  %x = load i32, ptr %q
  store i32 %x, ptr %p
  ret void
}

; With `noalias` it cannot.
define void @read_of_another_object(ptr noalias %p, ptr %q) {
  ; not: store i32 1
  store i32 1, ptr %p
  %x = load i32, ptr %q
  store i32 %x, ptr %p
  ret void
}

; Nor with scopes.
define void @read_in_another_scope(ptr %p, ptr %q) {
  ; not: store i32 1
  store i32 1, ptr %p, !alias.scope !0
  %x = load i32, ptr %q, !noalias !0
  store i32 %x, ptr %p
  ret void
}

; A copy overwrites its destination.
define void @under_a_copy(ptr noalias %p, ptr %q) {
  ; not: store
  store i32 1, ptr %p
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  ret void
}

; It reads its source first.
define void @copy_may_read(ptr %p, ptr %q) {
  ; unchanged
  store i32 1, ptr %p
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  ret void
}

; The length may be zero.
define void @unknown_length(ptr %p, i64 %n) {
  ; unchanged
  store i32 1, ptr %p
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret void
}

; Volatile and atomic writes always happen.
define void @not_plain(ptr %p) {
  ; unchanged
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 true)
  store volatile i32 1, ptr %p
  store atomic i32 2, ptr %p monotonic, align 4
  store i32 3, ptr %p
  ret void
}

; Other threads may read between two barriers.
define void @barrier(ptr addrspace(3) %p) {
  ; unchanged
  store i32 1, ptr addrspace(3) %p
  call void @llvm.nvvm.barrier0()
  call void @llvm.nvvm.barrier0()
  store i32 2, ptr addrspace(3) %p
  ret void
}

; A release publishes memory that it does not touch.
define void @published(ptr addrspace(1) %p, ptr addrspace(3) %flag) {
  ; unchanged
  store i32 1, ptr addrspace(1) %p
  store atomic i32 1, ptr addrspace(3) %flag release, align 4
  store i32 2, ptr addrspace(1) %p
  ret void
}

; The second store may never come.
define void @call_may_not_return(ptr %p) {
  ; unchanged
  store i32 1, ptr %p
  call void @pure_but_may_spin()
  store i32 2, ptr %p
  ret void
}

; This call is only arithmetic.
define void @pure_call(ptr %p) {
  ; not: store i32 1
  store i32 1, ptr %p
  %x = call i32 @pure(i32 0)
  store i32 %x, ptr %p
  ret void
}

; One path overwrites it in the arm, and the other at the join.
define void @on_all_paths(ptr %p, i1 %c) {
entry:
  ; not: store i32 1
  store i32 1, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %p
  ret void
join:
  store i32 3, ptr %p
  ret void
}

; On one path the caller sees it.
define void @on_one_path(ptr %p, i1 %c) {
entry:
  ; unchanged
  store i32 1, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %p
  ret void
join:
  ret void
}

; The steps run out before the last path is looked at.
define void @too_many_paths(ptr %p, ptr %q, i32 %x) {
entry:
  ; unchanged
  store i32 1, ptr %p
  switch i32 %x, label %done [
    i32 0, label %overwrite  i32 1, label %overwrite  i32 2, label %overwrite  i32 3, label %overwrite
    i32 4, label %overwrite  i32 5, label %overwrite  i32 6, label %overwrite  i32 7, label %overwrite
    i32 8, label %overwrite  i32 9, label %overwrite  i32 10, label %overwrite  i32 11, label %overwrite
    i32 12, label %overwrite  i32 13, label %overwrite  i32 14, label %overwrite  i32 15, label %overwrite
  ]
overwrite:
  store i32 2, ptr %q
  store i32 3, ptr %p
  ret void
done:
  ret void
}

; In the next iteration `%p` is another address.
define void @next_iteration(ptr %first, ptr %end) {
entry:
  ; unchanged
  br label %loop
loop:
  %p = phi ptr [ %first, %entry ], [ %next, %latch ]
  store i32 0, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  %again = icmp ne ptr %next, %end
  br i1 %again, label %latch, label %done
latch:
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  br label %loop
done:
  ret void
}

; No thread may come out of the loop.
define void @past_a_loop(ptr %p, i1 %forever) {
entry:
  ; unchanged
  store i32 1, ptr %p
  br label %loop
loop:
  br i1 %forever, label %loop, label %done
done:
  store i32 2, ptr %p
  ret void
}

; Memory holds that value already.
define void @stored_back(ptr noalias %p, ptr %q) {
  ; check: store i32 0
  ; not: store
  %x = load i32, ptr %p
  store i32 0, ptr %q
  store i32 %x, ptr %p
  ret void
}

; The last store may undo the one before it.
define void @restored(ptr %p, ptr %q) {
  ; unchanged
  %x = load i32, ptr %p
  store i32 0, ptr %q
  store i32 %x, ptr %p
  ret void
}

; The last store is needed only because of the first, which it overwrites: they cannot both go.
define void @restored_in_place(ptr %p) {
  ; not: store i32 0
  ; check: store i32 %x
  %x = load i32, ptr %p
  store i32 0, ptr %p
  store i32 %x, ptr %p
  ret void
}

; It may undo another thread's store.
define void @restored_after_barrier(ptr addrspace(3) %p) {
  ; unchanged
  %x = load i32, ptr addrspace(3) %p
  call void @llvm.nvvm.barrier0()
  store i32 %x, ptr addrspace(3) %p
  ret void
}

; It undoes the store of the iteration before.
define void @restored_in_a_loop(ptr %p, ptr %flag) {
entry:
  ; unchanged
  %x = load i32, ptr %p
  br label %loop
loop:
  store i32 %x, ptr %p
  call void @observe(ptr %p)
  %again = load i1, ptr %flag
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The value comes from next door.
define void @stored_beside(ptr %p) {
  ; unchanged
  %x = load i32, ptr %p
  %next = getelementptr i8, ptr %p, i64 4
  store i32 %x, ptr %next
  ret void
}

; Neither a loop nor a call can read a slot that does not escape.
define i32 @slot_not_read_again(i64 %i, ptr %flag) {
entry:
  ; check: store i32 1
  ; not: store
  %slot = alloca [4 x i32]
  %at = getelementptr i32, ptr %slot, i64 %i
  store i32 1, ptr %at
  %x = load i32, ptr %slot
  br label %loop
loop:
  store i32 2, ptr %at
  call void @observe(ptr %flag)
  %again = load i1, ptr %flag
  br i1 %again, label %loop, label %done
done:
  ret i32 %x
}

; The load comes first in the text, and later in time.
define i32 @slot_read_in_next_iteration(i64 %i, ptr %flag) {
entry:
  ; unchanged
  %slot = alloca [4 x i32]
  %at = getelementptr i32, ptr %slot, i64 %i
  br label %loop
loop:
  %x = load i32, ptr %slot
  br label %body
body:
  store i32 2, ptr %at
  br label %latch
latch:
  %again = load volatile i1, ptr %flag
  br i1 %again, label %loop, label %done
done:
  ret i32 %x
}

; A barrier shows no other thread a slot.
define i32 @slot_overwritten_past_barrier() {
  ; not: store i32 1
  ; check: store i32 2
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @llvm.nvvm.barrier0()
  store i32 2, ptr %slot
  %x = load i32, ptr %slot
  ret i32 %x
}

; The callee may read the first store, but returning frees the slot.
define void @slot_escapes_to_call() {
  ; check: store i32 1
  ; not: store
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @observe(ptr %slot)
  store i32 2, ptr %slot
  ret void
}

; The slot is read through its stored address.
define i32 @slot_escapes_to_memory(ptr %box) {
  ; unchanged
  %slot = alloca i32
  store ptr %slot, ptr %box
  store i32 1, ptr %slot
  %p = load ptr, ptr %box
  %x = load i32, ptr %p
  ret i32 %x
}

; And here through a `select`.
define i32 @slot_is_selected(ptr %q, i1 %c) {
  ; unchanged
  %slot = alloca i32
  store i32 1, ptr %slot
  %p = select i1 %c, ptr %slot, ptr %q
  %x = load i32, ptr %p
  ret i32 %x
}

; A copy reads its source.
define void @slot_is_copied(ptr %out) {
  ; unchanged
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %slot, i64 4, i1 false)
  ret void
}

; The slot escapes and is read in the next iteration, but its lifetime ends in between.
define void @lifetime_ends(i1 %again) {
entry:
  ; not: store
  %slot = alloca i32
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @observe(ptr %slot)
  store i32 1, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; It is another slot's that ends.
define void @another_lifetime_ends() {
  ; unchanged
  %slot = alloca i32
  %other = alloca i32
  call void @llvm.lifetime.start.p0(ptr %other)
  store i32 1, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %other)
  call void @observe(ptr %slot)
  ret void
}

; A new lifetime does not begin with the old value.
define void @restored_in_a_new_lifetime() {
  ; unchanged
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @observe(ptr %slot)
  %x = load i32, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 %x, ptr %slot
  call void @observe(ptr %slot)
  ret void
}

; An assumption reads nothing.
define void @past_an_assumption(ptr %p, i1 %c) {
  ; not: store i32 1
  store i32 1, ptr %p
  call void @llvm.assume(i1 %c)
  store i32 2, ptr %p
  ret void
}

; The caller keeps its own copy of a `byval` argument.
define void @by_value(ptr byval(i32) %own, ptr %callers) {
  ; not: store i32 1
  ; check: store i32 2
  store i32 1, ptr %own
  store i32 2, ptr %callers
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
