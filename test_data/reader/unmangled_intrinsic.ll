; An intrinsic without types in its name has no one declaration.
; run: opt -passes=dce -S -o -

define double @twice(float %x) {
  %single = call float @llvm.sin(float %x)
  %wide = fpext float %single to double
  %double = call double @llvm.sin(double %wide)
  ret double %double
}
