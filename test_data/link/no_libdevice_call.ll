; llc's callers may link libdevice afterwards.
; run: build
; run: llc -o -

declare float @__nv_erff(float)

define float @error_function(float %x) {
  %y = call float @__nv_erff(float %x)
  ret float %y
}
