; run: llc --version
; run: llc -mcpu=sm_90 -filetype=null
; run: llc -filetype=obj
; run: llc -march=x86-64
; run: llc -mattr=+avx
; run: llc -nvptx-force-min-byval-param-align

define void @empty() {
  ret void
}
