; run: explain --no-ptxas

; Code as a front end writes it without optimising: each clean-up pass says what it did.
define ptx_kernel void @tidy(ptr %out, ptr %other, i32 %n) {
entry:
  %slot = alloca i32
  store i32 %n, ptr %slot
  %again = load i32, ptr %slot
  %eighth = udiv i32 %again, 8
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_possible = icmp ult i32 %thread, 4096
  br i1 %is_possible, label %test, label %done

test:
  %is_odd = trunc i32 %n to i1
  br i1 %is_odd, label %odd, label %join

odd:
  %more = add i32 %eighth, %thread
  br label %join

join:
  %chosen = phi i32 [ %more, %odd ], [ %eighth, %test ]
  %same = add i32 %thread, %eighth
  store i32 %chosen, ptr %out
  %known = load i32, ptr %out
  store i32 %same, ptr %other
  %unknown = load i32, ptr %out
  %sum = add i32 %known, %unknown
  store i32 %sum, ptr %out
  br label %done

done:
  ret void
}
