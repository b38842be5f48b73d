; Naming a personality is harmless; only throwing is not supported.
; run: opt -passes=dce -S

declare i32 @handler(...)

define void @opaque() personality ptr @handler {
  ret void
}

define void @typed() personality i8* bitcast (i32 (...)* @handler to i8*) {
  ret void
}
