; Each caller follows its callee.
; run: opt -passes=inline -S

declare void @unknown()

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
  call void @unknown()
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
  call void @unknown()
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
  call void @unknown()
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

define internal void @large() willreturn nounwind {
  ; not: call
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  call void @twenty_five()
  ret void
}

; A kernel takes a large function, however often it calls it.
define ptx_kernel void @calls_large_twice() {
  ; not: call
  call void @large()
  call void @large()
  ret void
}

; A function that may be copied itself leaves that to its callers.
define linkonce_odr void @may_be_copied() {
  ; unchanged
  call void @large()
  ret void
}

define ptx_kernel void @takes_the_whole_tree() {
  ; not: call
  call void @may_be_copied()
  ret void
}

define void @applies(ptr %f) {
  ; unchanged
  call void %f(ptr %f)
  ret void
}

define void @fences(ptr %unused) {
  ; unchanged
  fence acquire
  ret void
}

; The pointer is a constant in the copy.
define void @passes_a_function() {
  ; not: call
  ; check: fence acquire
  ; not: call
  call void @applies(ptr @fences)
  ret void
}

; This would go on for ever.
define void @passes_it_to_itself() {
  ; not: @passes_nothing
  ; check: call void @applies(ptr @applies)
  call void @passes_nothing()
  call void @applies(ptr @applies)
  ret void
}

define void @passes_nothing() {
  ; unchanged
  ret void
}
