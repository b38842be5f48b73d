; Where a value that gains a use is frozen. A remainder by a constant uses its dividend twice.
; run: opt -passes=div-by-constant -S

declare i32 @any()
declare noundef i32 @defined()

; A caller may pass `undef`.
define i32 @parameter(i32 %x) {
  ; check: $x = freeze i32 %x
  ; not: %x
  %r = urem i32 %x, 8
  ret i32 %r
}

; The host may not.
define ptx_kernel void @kernel_parameter(i32 %x, ptr %out) {
  ; not: freeze
  ; not: urem
  %r = urem i32 %x, 8
  store i32 %r, ptr %out
  ret void
}

; The `freeze` goes where `undef` comes in, not on the arithmetic, and earlier users get it too.
define i32 @load(ptr %p) {
  ; check: $raw = load
  ; next: $x = freeze i32 $raw
  ; next: store i32 $x
  ; next: %sum = add i32 $x, 1
  ; not: freeze
  %x = load i32, ptr %p
  store i32 %x, ptr %p
  %sum = add i32 %x, 1
  %r = urem i32 %sum, 8
  ret i32 %r
}

; Of these sources, only the first call may give `undef`.
define i32 @calls(i32 noundef %n) {
  ; check: $raw = call i32 @any()
  ; next: freeze i32 $raw
  ; not: freeze
  %a = call i32 @any()
  %b = call i32 @defined()
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %ab = add i32 %a, %b
  %tn = add i32 %t, %n
  %sum = add i32 %ab, %tn
  %r = urem i32 %sum, 8
  ret i32 %r
}

; A value is frozen once, whether by the source or for an earlier rewrite.
define i32 @once(i32 %x, i32 %y) {
  ; check: freeze i32 %x
  ; next: %frozen = freeze i32 %y
  ; not: freeze
  %frozen = freeze i32 %y
  %a = urem i32 %x, 8
  %b = urem i32 %x, 16
  %c = urem i32 %frozen, 8
  ret i32 %a
}

; A constant cannot be frozen in place, so the phi that takes it is.
define i32 @phi_of_undef(i32 noundef %x, i1 %c) {
entry:
  ; check: $raw = phi
  ; next: freeze i32 $raw
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %either = phi i32 [ %x, %then ], [ undef, %entry ]
  %r = urem i32 %either, 8
  ret i32 %r
}

; A frozen pointer would hide what it points into.
define i32 @pointer(ptr %p) {
  ; not: freeze ptr
  ; check: $raw = ptrtoint
  ; next: freeze i32 $raw
  %bits = ptrtoint ptr %p to i32
  %r = urem i32 %bits, 8
  ret i32 %r
}

; `undef` itself is taken for zero.
define i32 @constant() {
  ; check: ret i32 0
  %r = urem i32 undef, 7
  ret i32 %r
}
