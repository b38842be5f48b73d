; A pointer of 32 bits wraps sooner than the generic one that it replaces.
; run: opt -passes=infer-address-spaces -S

target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"

@tile = internal addrspace(3) global [64 x i32] undef

; So the address loses its flags, and is still compared in 64 bits.
define i1 @short(i64 %i) {
  ; check: getelementptr [4 x i8], ptr addrspace(3) @tile
  ; check: icmp ult ptr $start, %q
  %p = addrspacecast ptr addrspace(3) @tile to ptr
  %q = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %q
  %less = icmp ult ptr %p, %q
  ret i1 %less
}
