/* A host of the library. It prints each result code, and must print the same with NVIDIA's. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <nvvm.h>

#define HEAD(version)                                                                              \
  "target triple = \"nvptx64-nvidia-cuda\"\n"                                                      \
  "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-"   \
  "f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n"                   \
  "!nvvmir.version = !{!0}\n!0 = !{i32 " version ", i32 0}\n"
#define KERNEL                                                                                     \
  "declare float @helper(float)\ndeclare void @elsewhere()\n"                                      \
  "define void @k(float* %p, float %a, float %b) {\n"                                              \
  "  %q = fdiv fast float %a, %b\n  %h = call float @helper(float %q)\n  %s = fadd float %h, %b\n" \
  "  store float %s, float* %p\n  call void @elsewhere()\n  ret void\n}\n"                         \
  "!nvvm.annotations = !{!1}\n!1 = !{void (float*, float, float)* @k, !\"kernel\", i32 1}\n"

static const char kernel[] = HEAD("2") KERNEL;
static const char library[] =
    HEAD("2") "define linkonce_odr float @helper(float %x) {\n  %y = fmul float %x, %x\n  ret float %y\n}\n"
              "define linkonce_odr void @unused() {\n  ret void\n}\n";

struct outcome {
  nvvmResult verified, compiled;
  size_t log_size;
  char ptx[4096];
};

static struct outcome build(const char *ir, int count, const char **options) {
  struct outcome outcome;
  nvvmProgram program;
  size_t size;
  nvvmCreateProgram(&program);
  if (ir) nvvmAddModuleToProgram(program, ir, strlen(ir), NULL);
  /* NVIDIA's reads only bitcode lazily. */
  (ir ? nvvmAddModuleToProgram : nvvmLazyAddModuleToProgram)(program, library, strlen(library), "a");
  outcome.verified = nvvmVerifyProgram(program, count, options);
  outcome.compiled = nvvmCompileProgram(program, count, options);
  nvvmGetProgramLogSize(program, &outcome.log_size);
  nvvmGetCompiledResultSize(program, &size);
  if (size > sizeof outcome.ptx || nvvmGetCompiledResult(program, outcome.ptx)) abort();
  if (strlen(outcome.ptx) + 1 != size || nvvmDestroyProgram(&program) || program) abort();
  return outcome;
}

static void show(const char *what, const char *ir, const char *first, const char *second) {
  static const char *const marks[] = {"sm_75",  "sm_90",    ".extern .func", "helper", "unused",
                                      "div.rn", "div.full", "ftz",           "fma"};
  const char *options[] = {first, second};
  struct outcome outcome = build(ir, !!first + !!second, options);
  printf("%s: %d %d%s", what, outcome.verified, outcome.compiled, outcome.log_size > 1 ? " log" : "");
  for (size_t at = 0; at < sizeof marks / sizeof *marks; ++at)
    if (strstr(outcome.ptx, marks[at])) printf(" %s", marks[at]);
  puts("");
}

static void *build_alike(void *expected) {
  for (int round = 0; round < 4; ++round)
    if (strcmp(build(kernel, 0, NULL).ptx, expected)) abort();
  return NULL;
}

int main(void) {
  int numbers[6];
  nvvmVersion(numbers, numbers + 1);
  nvvmIRVersion(numbers + 2, numbers + 3, numbers + 4, NULL);
  printf("versions: %d.%d %d.%d %d", numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]);
  printf(" %d %d\n", nvvmLLVMVersion("compute_90a", numbers), nvvmLLVMVersion("sm_90", numbers));

  nvvmProgram program = NULL;
  size_t size;
  printf("null: %d %d", nvvmCreateProgram(NULL), nvvmDestroyProgram(&program));
  printf(" %d %d", nvvmCompileProgram(NULL, 0, NULL), nvvmGetProgramLogSize(NULL, &size));
  nvvmCreateProgram(&program);
  printf(" %d", nvvmAddModuleToProgram(program, NULL, 1, NULL));
  printf(" %s\n", nvvmGetErrorString(nvvmAddModuleToProgram(program, "", 0, NULL)));
  nvvmDestroyProgram(&program);

  show("defaults", kernel, NULL, NULL);
  show("fast", kernel, "-ftz=1", "-prec-div=0");
  show("exact", kernel, "-fma=0", "-arch=compute_90");
  show("no effect", kernel, "-maxreg=32", "-generate-line-info");
  show("only lazy", NULL, NULL, NULL);
  show("not IR", "nonsense", NULL, NULL);
  show("future IR", HEAD("9") KERNEL, NULL, NULL);
  show("unknown", kernel, "-ftz=2", NULL);
  show("twice", kernel, "-opt=0", "-opt=3");

  struct outcome alone = build(kernel, 0, NULL);
  pthread_t threads[4];
  for (int at = 0; at < 4; ++at) pthread_create(threads + at, NULL, build_alike, alone.ptx);
  for (int at = 0; at < 4; ++at) pthread_join(threads[at], NULL);
}
