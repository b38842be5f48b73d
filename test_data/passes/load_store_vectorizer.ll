; run: opt -passes=load-store-vectorizer -S

@tile = internal addrspace(3) global [64 x i32] undef, align 16

declare void @use(...)

; The lanes are in the order of their addresses, and each gets its own type back.
define void @loads(ptr %p) {
  ; check: $v = load <2 x i32>, ptr %p, align 8
  ; next: $x = extractelement <2 x i32> $v, i32 0
  ; check: $y = bitcast i32 $bits to float
  ; next: @use(i32 $x, float $y)
  %p.y = getelementptr i8, ptr %p, i64 4
  %y = load float, ptr %p.y
  %x = load i32, ptr %p, align 8
  call void (...) @use(i32 %x, float %y)
  ret void
}

; The joined store stands where the last did, for its value comes late.
define void @stores(ptr %p, i32 %x) {
  ; check: %y = add
  ; check: store <2 x i32>
  ; next: ret
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 %x, ptr %p, align 8
  %y = add i32 %x, 1
  store i32 %y, ptr %p.y
  ret void
}

; The whole must be aligned to its size.
define void @unaligned(ptr %p) {
  ; unchanged
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p, align 4
  store i32 2, ptr %p.y
  ret void
}

; The parameter and the steps from it show the alignment.
define void @aligned_by_steps(ptr align 16 %base, i64 %i) {
  ; check: store <2 x i32> <i32 1, i32 2>, ptr %p, align 8
  %p = getelementptr [2 x i32], ptr %base, i64 %i
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p
  store i32 2, ptr %p.y
  ret void
}

; Steps of twelve bytes do not.
define void @misaligned_by_steps(ptr align 16 %base, i64 %i) {
  ; unchanged
  %p = getelementptr [3 x i32], ptr %base, i64 %i
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p
  store i32 2, ptr %p.y
  ret void
}

; Of five elements of a variable, the last four are aligned.
define void @four_lanes() {
  ; check: store i32 0
  ; check: store <4 x i32>
  ; next: ret
  store i32 0, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 12)
  store i32 1, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 16)
  store i32 2, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 20)
  store i32 3, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 24)
  store i32 4, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 28)
  ret void
}

; There is a gap between them.
define void @not_adjacent(ptr %p) {
  ; unchanged
  %p.z = getelementptr i8, ptr %p, i64 8
  store i32 1, ptr %p, align 16
  store i32 2, ptr %p.z
  ret void
}

; Their sizes differ.
define void @mixed_sizes(ptr %p) {
  ; unchanged
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p, align 8
  store i16 2, ptr %p.y
  ret void
}

; A volatile access keeps its width.
define void @volatile(ptr %p) {
  ; unchanged
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p, align 8
  store volatile i32 2, ptr %p.y
  ret void
}

; No access crosses a barrier.
define void @barrier(ptr %p) {
  ; unchanged
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p, align 8
  call void @llvm.nvvm.barrier0()
  store i32 2, ptr %p.y
  ret void
}

; The load may need the first store.
define i32 @load_in_the_way(ptr %p, ptr %q) {
  ; unchanged
  %p.y = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p, align 8
  %x = load i32, ptr %q
  store i32 2, ptr %p.y
  ret i32 %x
}

; The second load may need the store.
define void @store_in_the_way(ptr %p, ptr %q) {
  ; unchanged
  %p.y = getelementptr i8, ptr %p, i64 4
  %x = load i32, ptr %p, align 8
  store i32 0, ptr %q
  %y = load i32, ptr %p.y
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; With `noalias` it cannot. What was promised of one part is not true of the whole.
define void @store_elsewhere(ptr noalias %p, ptr %q) {
  ; not: !range
  ; not: !invariant.load
  %p.y = getelementptr i8, ptr %p, i64 4
  %x = load i32, ptr %p, align 8, !range !{i32 0, i32 9}, !invariant.load !{}
  store i32 0, ptr %q
  %y = load i32, ptr %p.y
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; Nothing writes what is invariant, and the whole is too.
define void @invariant(ptr %p, ptr %q) {
  ; check: load <2 x i32>, ptr %p, align 8, !invariant.load
  %p.y = getelementptr i8, ptr %p, i64 4
  %x = load i32, ptr %p, align 8, !invariant.load !{}
  store i32 0, ptr %q
  %y = load i32, ptr %p.y, !invariant.load !{}
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; Only the load that does not move is known to be apart from the store.
define void @scope_of_one_part(ptr %p, ptr %q) {
  ; unchanged
  %p.y = getelementptr i8, ptr %p, i64 4
  %x = load i32, ptr %p, align 8, !alias.scope !0
  store i32 0, ptr %q, !noalias !0
  %y = load i32, ptr %p.y
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; Here both are.
define void @scope_of_both(ptr %p, ptr %q) {
  ; check: load <2 x i32>
  %p.y = getelementptr i8, ptr %p, i64 4
  %x = load i32, ptr %p, align 8, !alias.scope !0
  store i32 0, ptr %q, !noalias !0
  %y = load i32, ptr %p.y, !alias.scope !0
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; A parameter is an operand of machine instructions, not a load.
define void @parameters(ptr addrspace(101) %p) {
  ; unchanged
  %p.y = getelementptr i8, ptr addrspace(101) %p, i64 4
  %x = load i32, ptr addrspace(101) %p, align 8
  %y = load i32, ptr addrspace(101) %p.y
  call void (...) @use(i32 %x, i32 %y)
  ret void
}

; A slot can have any alignment.
define void @in_a_slot(i32 %x, i32 %y) {
  ; check: alloca [8 x i8], align 8
  ; check: store <2 x i32>
  %slot = alloca [2 x i32], align 4
  %second = getelementptr i8, ptr %slot, i64 4
  store i32 %x, ptr %slot
  store i32 %y, ptr %second
  call void (...) @use(ptr %slot)
  ret void
}

; The first load shows how the other two are aligned.
define void @aligned_by_a_neighbour(ptr %p) {
  ; check: load <4 x half>, ptr $at, align 8
  %first = load <2 x half>, ptr %p, align 16
  %at_8 = getelementptr i8, ptr %p, i64 8
  %at_12 = getelementptr i8, ptr %p, i64 12
  %x = load <2 x half>, ptr %at_8, align 4
  %y = load <2 x half>, ptr %at_12, align 4
  call void (...) @use(<2 x half> %first, <2 x half> %x, <2 x half> %y)
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}

; As one lane, a vector's bytes would share their poison.
define void @bytes_beside_a_word(ptr noalias %to, ptr noalias %from) {
  ; check: load <8 x i8>, ptr %from, align 8
  ; not: load
  ; check: store <8 x i8>
  ; not: store
  %bytes = load <4 x i8>, ptr %from, align 8
  %from.word = getelementptr i8, ptr %from, i64 4
  %word = load float, ptr %from.word, align 4
  store float %word, ptr %to, align 8
  %to.bytes = getelementptr i8, ptr %to, i64 4
  store <4 x i8> %bytes, ptr %to.bytes, align 4
  ret void
}
