; Each caller follows its callee.
; run: opt -passes=inline -S

; A `weak` function may be replaced at link time.
define weak void @replaceable() {
  ; unchanged
  ret void
}

define void @calls_replaceable() {
  ; unchanged
  call void @replaceable()
  ret void
}

; Unless it asks to be inlined.
define weak void @replaceable_on_request() alwaysinline {
  ; unchanged
  ret void
}

define void @calls_replaceable_on_request() {
  ; not: call
  call void @replaceable_on_request()
  ret void
}

; Each copy of a `linkonce_odr` function does the same.
define linkonce_odr void @duplicated() {
  ; unchanged
  ret void
}

define void @calls_duplicated() {
  ; not: call
  call void @duplicated()
  ret void
}

; The callee forbids it.
define void @forbidden() noinline {
  ; unchanged
  ret void
}

define void @calls_forbidden() {
  ; unchanged
  call void @forbidden()
  ret void
}

; Its arithmetic would no longer flush.
define void @flushing() "denormal-fp-math-f32"="preserve-sign" {
  ; unchanged
  ret void
}

define void @calls_flushing() {
  ; unchanged
  call void @flushing()
  ret void
}

; A request outweighs that.
define void @flushing_on_request() alwaysinline "denormal-fp-math-f32"="preserve-sign" {
  ; unchanged
  ret void
}

define void @calls_flushing_on_request() {
  ; not: call
  call void @flushing_on_request()
  ret void
}

; A slot outside the entry block is freed by returning, which a copy would not do.
define void @late_slot() alwaysinline {
entry:
  ; unchanged
  br label %later
later:
  %slot = alloca i32
  ret void
}

define void @calls_late_slot() {
  ; unchanged
  call void @late_slot()
  ret void
}

; A call of another type, or through a pointer, names no body to copy.
define void @not_direct(ptr %f) {
  ; unchanged
  call void @duplicated(i32 0)
  call void %f()
  ret void
}

; Sizes count what has been inlined: each of these is five times the one before.
define internal void @five() {
  ; unchanged
  fence seq_cst
  fence seq_cst
  fence seq_cst
  fence seq_cst
  fence seq_cst
  ret void
}

define internal void @twenty_five() {
  ; not: call
  call void @five()
  call void @five()
  call void @five()
  call void @five()
  call void @five()
  ret void
}

define internal void @large() {
  ; not: call
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  ret void
}

; A kernel takes a large function that it calls once.
define ptx_kernel void @calls_large_once() {
  ; not: call
  call void @large()
  ret void
}

; But not one that it calls twice.
define ptx_kernel void @calls_large_twice() {
  ; unchanged
  call void @large()
  call void @large()
  ret void
}

; Nor does a function that may be copied itself.
define void @may_be_copied() {
  ; unchanged
  call void @large()
  ret void
}

; A large function that others can call would be emitted twice.
define void @large_and_visible() {
  ; not: call
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  ret void
}

define ptx_kernel void @calls_visible_once() {
  ; unchanged
  call void @large_and_visible()
  ret void
}
