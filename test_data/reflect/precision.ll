; libdevice asks whether to round its square roots and quotients. It does, unless it is told not to.
; run: build -O0 --emit llvm
; run: build -O0 --emit llvm --reflect __CUDA_PREC_SQRT=0
; run: llc -O0 -o - -nvptx-prec-divf32=1 -nvptx-prec-sqrtf32=0

@sqrt = private constant [17 x i8] c"__CUDA_PREC_SQRT\00"
@div = private constant [16 x i8] c"__CUDA_PREC_DIV\00"

declare i32 @__nvvm_reflect(ptr)

define i32 @rounds_square_roots() {
  %answer = call i32 @__nvvm_reflect(ptr @sqrt)
  ret i32 %answer
}

define i32 @rounds_quotients() {
  %answer = call i32 @__nvvm_reflect(ptr @div)
  ret i32 %answer
}
