; No PTX function stands behind the name.
; run: build -o -

declare float @llvm.sqrt.f32(float)

define ptr @root() {
  ret ptr @llvm.sqrt.f32
}
