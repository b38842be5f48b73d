/* Adds text as a lazy module, which NVIDIA's library does not take, and prints what comes of it. */
#include <stdio.h>
#include <string.h>

#include <nvvm.h>

#define CALLING(name)                                                                              \
  "declare float @" name "(float)\n"                                                               \
  "define float @f(float %x) {\n  %y = call float @" name "(float %x)\n  ret float %y\n}\n"

static const char library[] =
    "define float @__nv_expf(float %x) {\n  %y = fdiv float 2.0, %x\n  ret float %y\n}\n";

static void show(const char *what, const char *ir, const char *lazy) {
  char ptx[4096];
  nvvmProgram program;
  nvvmCreateProgram(&program);
  nvvmAddModuleToProgram(program, ir, strlen(ir), NULL);
  nvvmLazyAddModuleToProgram(program, lazy, strlen(lazy), NULL);
  nvvmResult result = nvvmCompileProgram(program, 0, NULL);
  nvvmGetCompiledResult(program, ptx);
  printf("%s: %d%s%s\n", what, result, strstr(ptx, ".extern") ? " .extern" : "",
         strstr(ptx, "div.") ? " inlined" : "");
  nvvmDestroyProgram(&program);
}

int main(void) {
  show("unrelated", CALLING("other"), library);
  show("called", CALLING("__nv_expf"), library);
  show("serves an intrinsic", CALLING("llvm.exp.f32"), library);
  show("not IR", CALLING("other"), "nonsense");
}
