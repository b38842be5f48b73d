/* The C interface of libwarpline_nvvm.so, which is that of NVIDIA's libNVVM.
 *
 * Any thread may call any function, also with the same program, until that is destroyed. */
#ifndef NVVM_H
#define NVVM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  NVVM_SUCCESS = 0,
  NVVM_ERROR_OUT_OF_MEMORY = 1,
  NVVM_ERROR_PROGRAM_CREATION_FAILURE = 2,
  NVVM_ERROR_IR_VERSION_MISMATCH = 3,
  NVVM_ERROR_INVALID_INPUT = 4,
  NVVM_ERROR_INVALID_PROGRAM = 5,
  NVVM_ERROR_INVALID_IR = 6,
  NVVM_ERROR_INVALID_OPTION = 7,
  NVVM_ERROR_NO_MODULE_IN_PROGRAM = 8,
  NVVM_ERROR_COMPILATION = 9,
  NVVM_ERROR_CANCELLED = 10
} nvvmResult;

typedef struct _nvvmProgram *nvvmProgram;

const char *nvvmGetErrorString(nvvmResult result);

/* These skip a null pointer. */
nvvmResult nvvmVersion(int *major, int *minor);
nvvmResult nvvmIRVersion(int *major, int *minor, int *debug_major, int *debug_minor);
/* The newest release of LLVM whose IR is read, for a GPU such as "compute_90". */
nvvmResult nvvmLLVMVersion(const char *arch, int *major);

nvvmResult nvvmCreateProgram(nvvmProgram *program);
/* Sets the handle to null. */
nvvmResult nvvmDestroyProgram(nvvmProgram *program);

/* Copies a module of text or bitcode. The name, which may be null, is for messages. */
nvvmResult nvvmAddModuleToProgram(nvvmProgram program, const char *ir, size_t size, const char *name);
/* Likewise, for a library from which only what the other modules use is taken. */
nvvmResult nvvmLazyAddModuleToProgram(nvvmProgram program, const char *ir, size_t size,
                                      const char *name);

/* Reads and links the modules. */
nvvmResult nvvmVerifyProgram(nvvmProgram program, int count, const char **options);
nvvmResult nvvmCompileProgram(nvvmProgram program, int count, const char **options);

/* The PTX of the last compilation, and the messages of that or of a later verification. A size
 * counts the final zero. */
nvvmResult nvvmGetCompiledResultSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetCompiledResult(nvvmProgram program, char *buffer);
nvvmResult nvvmGetProgramLogSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetProgramLog(nvvmProgram program, char *buffer);

#ifdef __cplusplus
}
#endif

#endif
