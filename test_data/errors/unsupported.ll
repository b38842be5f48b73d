; Valid IR that PTX cannot express is refused, function by function.
; run: build

declare i32 @handler(...)

define void @throws() personality ptr @handler {
  invoke void @throws() to label %done unwind label %done
done:
  ret void
}

define ptx_kernel void @kernel() {
  ret void
}

define void @calls_a_kernel() {
  call void @kernel()
  ret void
}

define void @jumps(ptr %to) {
  indirectbr ptr %to, []
}
