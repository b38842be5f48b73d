// What every CUDA source is given before its first line.
#include <__clang_cuda_runtime_wrapper.h>
