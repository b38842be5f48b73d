; What instcombine does besides its table of rules.
; run: opt -passes=instcombine -S

@table = constant [4 x i16] [i16 1, i16 -2, i16 3, i16 0]
@variable = global i16 1
@weak = extern_weak global i16

declare void @use(...)

; Each decided branch decides the next phi.
define i32 @through_dead_arms(i32 %x) {
entry:
  ; check: ret i32 6
  br i1 true, label %join, label %never
never:
  br label %loop
loop:
  %again = icmp eq i32 %x, 0
  br i1 %again, label %loop, label %join
join:
  %a = phi i32 [ 2, %entry ], [ %x, %loop ]
  %small = icmp ult i32 %a, 3
  br i1 %small, label %then, label %done
then:
  %b = mul i32 %a, 3
  br label %done
done:
  %c = phi i32 [ %b, %then ], [ %x, %join ]
  ret i32 %c
}

; The loop turns out not to repeat.
define i32 @one_round(i32 %x) {
entry:
  ; check: ret i32 10
  br label %loop
loop:
  %a = phi i32 [ 5, %entry ], [ %x, %loop ]
  %b = shl i32 %a, 1
  br i1 false, label %loop, label %done
done:
  ret i32 %b
}

; The exit test keeps the first counter below 16, and the second may step over its limit.
define void @bounded_counters() {
entry:
  ; check: @use(i32 0)
  ; check: @use(i32 %high)
  br label %first
first:
  %i = phi i32 [ 0, %entry ], [ %i.next, %first ]
  %none = lshr i32 %i, 4
  call void (...) @use(i32 %none)
  %i.next = add i32 %i, 2
  %more = icmp ne i32 %i.next, 16
  br i1 %more, label %first, label %second
second:
  %j = phi i32 [ 0, %first ], [ %j.next, %second ]
  %high = lshr i32 %j, 4
  call void (...) @use(i32 %high)
  %j.next = add i32 %j, 3
  %end = icmp eq i32 %j.next, 16
  br i1 %end, label %done, label %second
done:
  ret void
}

; Poison may be taken for any value that is at hand, and `undef` only for a constant.
define void @undefined_inputs(i1 %c, i32 %x) {
entry:
  ; check: @use(i32 %x, i32 %b, i32 %d, i32 7)
  br i1 %c, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  %a = phi i32 [ %x, %then ], [ poison, %entry ]
  %b = phi i32 [ %y, %then ], [ poison, %entry ]
  %d = phi i32 [ %x, %then ], [ undef, %entry ]
  %e = phi i32 [ 7, %then ], [ undef, %entry ]
  call void (...) @use(i32 %a, i32 %b, i32 %d, i32 %e)
  ret void
}

; A `bool` that was a byte.
define i1 @flag(i1 %c, i1 %d) {
entry:
  ; check: $flag = phi i1 [ false, %entry ], [ %d, %then ]
  ; next: ret i1 $flag
  br i1 %c, label %then, label %join
then:
  %byte = zext i1 %d to i8
  br label %join
join:
  %stored = phi i8 [ 0, %entry ], [ %byte, %then ]
  %loaded = trunc i8 %stored to i1
  ret i1 %loaded
}

; Only a step that stays within its object keeps the order.
define void @related_addresses(ptr %p) {
  ; check: @use(i1 true, i1 false, i1 %c)
  %before = getelementptr inbounds i32, ptr %p, i64 -1
  %anywhere = getelementptr i32, ptr %p, i64 1
  %a = icmp ult ptr %before, %p
  %b = icmp eq ptr %anywhere, %p
  %c = icmp ugt ptr %anywhere, %p
  call void (...) @use(i1 %a, i1 %b, i1 %c)
  ret void
}

; A weak symbol may be missing, and zero is an address in shared memory.
define void @null_tests(ptr nonnull %p, ptr addrspace(3) %shared) {
  ; check: @use(i1 false, i1 true, i1 false, i1 %d, i1 %e)
  %slot = alloca i32
  %a = icmp eq ptr %slot, null
  %b = icmp ne ptr %p, null
  %c = icmp eq ptr @variable, null
  %d = icmp eq ptr @weak, null
  %e = icmp eq ptr addrspace(3) %shared, null
  call void (...) @use(i1 %a, i1 %b, i1 %c, i1 %d, i1 %e)
  ret void
}

; An `Option<&T>` is null just if its iterator has ended. Only steps within the object keep it from null.
define void @optional_reference(ptr nonnull %begin, i1 %ended) {
  ; check: @use(i1 %ended, i1 %b)
entry:
  br label %loop
loop:
  %p = phi ptr [ %begin, %entry ], [ %p.next, %loop ]
  %q = phi ptr [ %begin, %entry ], [ %q.next, %loop ]
  %p.next = getelementptr inbounds i32, ptr %p, i64 1
  %q.next = getelementptr i32, ptr %q, i64 1
  %option = select i1 %ended, ptr null, ptr %p
  %bits = ptrtoint ptr %option to i64
  %a = icmp eq i64 %bits, 0
  %b = icmp eq ptr %q, null
  call void (...) @use(i1 %a, i1 %b)
  br label %loop
}

; The low half of a pointer may be zero.
define i1 @truncated_null_test(ptr nonnull %p) {
  ; unchanged
  %bits = ptrtoint ptr %p to i32
  %a = icmp eq i32 %bits, 0
  ret i1 %a
}

@tile = internal addrspace(3) global i32 undef

define void @space_of_a_variable(ptr %p) {
  ; check: @use(i1 true, i1 false, i1 %c)
  %a = call i1 @llvm.nvvm.isspacep.shared(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  %b = call i1 @llvm.nvvm.isspacep.global(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  %c = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  call void (...) @use(i1 %a, i1 %b, i1 %c)
  ret void
}

; `end - begin` is the count again.
define i64 @distance(ptr %begin, i64 %count) {
  ; check: ret i64 %count
  %end = getelementptr inbounds i32, ptr %begin, i64 %count
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %begin to i64
  %bytes = sub i64 %a, %b
  %elements = sdiv exact i64 %bytes, 4
  ret i64 %elements
}

; The integer survives, but the pointer would regain its provenance.
define void @round_trips(i64 %x, ptr %p) {
  ; check: @use(i64 %x, ptr %b)
  %address = inttoptr i64 %x to ptr
  %a = ptrtoint ptr %address to i64
  %bits = ptrtoint ptr %p to i64
  %b = inttoptr i64 %bits to ptr
  call void (...) @use(i64 %a, ptr %b)
  ret void
}

; A constant is read at any offset and in any type.
define void @constant_loads() {
  ; check: @use(i16 -2, i32 3, <2 x i8> <i8 -2, i8 -1>, i16 %d, i16 %e)
  %second = getelementptr i16, ptr @table, i64 1
  %third = getelementptr i16, ptr @table, i64 2
  %a = load i16, ptr %second
  %b = load i32, ptr %third, align 2
  %c = load <2 x i8>, ptr %second
  %d = load volatile i16, ptr %second
  %e = load i16, ptr @variable
  call void (...) @use(i16 %a, i32 %b, <2 x i8> %c, i16 %d, i16 %e)
  ret void
}

; Only the first sum is sure to fit.
define void @checked_sums(i32 range(i32 0, 100) %x, i32 %y) {
  ; check: %a = add nuw nsw i32 %x, 1
  ; check: @use(i32 %a, i1 false, i1 %c)
  %fits = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %x, i32 1)
  %a = extractvalue { i32, i1 } %fits, 0
  %b = extractvalue { i32, i1 } %fits, 1
  %may = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %y, i32 1)
  %c = extractvalue { i32, i1 } %may, 1
  call void (...) @use(i32 %a, i1 %b, i1 %c)
  ret void
}

; A lane is found through a shuffle.
define i32 @shuffled_lane(<2 x i32> %v, <2 x i32> %w) {
  ; check: extractelement <2 x i32> %w, i32 1
  %mixed = shufflevector <2 x i32> %v, <2 x i32> %w, <2 x i32> <i32 3, i32 0>
  %a = extractelement <2 x i32> %mixed, i32 0
  ret i32 %a
}

; Only the first has each lane back in its place.
define void @rebuilt_vectors(<2 x i32> %v) {
  ; check: @use(<2 x i32> %v, <2 x i32> %swapped)
  %x = extractelement <2 x i32> %v, i32 0
  %y = extractelement <2 x i32> %v, i32 1
  %half = insertelement <2 x i32> poison, i32 %x, i32 0
  %same = insertelement <2 x i32> %half, i32 %y, i32 1
  %other = insertelement <2 x i32> poison, i32 %y, i32 0
  %swapped = insertelement <2 x i32> %other, i32 %x, i32 1
  call void (...) @use(<2 x i32> %same, <2 x i32> %swapped)
  ret void
}

; A `bool` that goes round a loop.
define i1 @loop_flag(ptr %p) {
entry:
  ; check: $old = phi i1 [ false, %entry ], [ $new, %latch ]
  ; check: $new = phi i1 [ $old, %loop ], [ true, %found ]
  ; check: ret i1 $new
  br label %loop
loop:
  %old = phi i8 [ 0, %entry ], [ %new, %latch ]
  %hit = load volatile i1, ptr %p
  br i1 %hit, label %found, label %latch
found:
  br label %latch
latch:
  %new = phi i8 [ %old, %loop ], [ 1, %found ]
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  %result = trunc i8 %new to i1
  ret i1 %result
}

; Each input decides the comparison.
define i1 @compared_phi(i1 %c) {
entry:
  ; check: $less = phi i1 [ true, %entry ], [ false, %then ]
  ; next: ret i1 $less
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %x = phi i32 [ 2, %entry ], [ 9, %then ]
  %less = icmp slt i32 %x, 5
  ret i1 %less
}
