; run: opt -passes=sroa -S

define i32 @variable_in_a_loop(i32 %n) {
entry:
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

; The copy has no types of its own; both slots take those of the accesses.
define float @copied_struct(i32 %n, float %x) {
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

define i32 @union(i32 %whole, i8 %byte) {
  %u = alloca i32
  store i32 %whole, ptr %u
  %second = getelementptr i8, ptr %u, i64 1
  store i8 %byte, ptr %second
  %result = load i32, ptr %u
  ret i32 %result
}

; Lane by lane, so that poison in the other lane stays there.
define i32 @lane(<2 x i32> %v) {
  %slot = alloca <2 x i32>
  store <2 x i32> %v, ptr %slot
  %result = load i32, ptr %slot
  ret i32 %result
}

define i16 @filled(i8 %byte) {
  %slot = alloca [4 x i8]
  call void @llvm.memset.p0.i64(ptr %slot, i8 %byte, i64 4, i1 false)
  %result = load i16, ptr %slot, align 1
  ret i16 %result
}

define i32 @indexed_stays(i1 %i) {
  %array = alloca [2 x i32]
  store <2 x i32> <i32 5, i32 6>, ptr %array, align 4
  %index = zext i1 %i to i64
  %element = getelementptr i32, ptr %array, i64 %index
  %result = load i32, ptr %element
  ret i32 %result
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
