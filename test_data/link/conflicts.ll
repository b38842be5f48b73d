; run: build conflicts.twice
; run: build conflicts.kind
; run: build conflicts.space
; run: build conflicts.type
; run: build conflicts.layout

@tile = addrspace(3) global i32 undef

define i32 @scale(i32 %x) {
  ret i32 %x
}
