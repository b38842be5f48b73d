/* In the place of libcudart: prints what a program registers and launches. */
#include <stdio.h>

struct dim3 { unsigned x, y, z; };
static struct { const void *stub; const char *name; } kernels[16];
static int kernel_count;
static struct dim3 grid, block;

void *__cudaRegisterFatBinary(struct { int magic, version; const unsigned *image; } *wrapper) {
  printf("image %x\n", *wrapper->image);
  return wrapper;
}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaInitModule(void) {}
void __cudaRegisterVar(void *image, void *shadow, const char *name) { printf("variable %s\n", name); }
void __cudaRegisterFunction(void *image, const void *stub, const char *name) {
  kernels[kernel_count].stub = stub;
  kernels[kernel_count++].name = name;
}
int __cudaPushCallConfiguration(struct dim3 new_grid, struct dim3 new_block) {
  grid = new_grid, block = new_block;
  return 0;
}
int __cudaPopCallConfiguration(struct dim3 *to_grid, struct dim3 *to_block) {
  *to_grid = grid, *to_block = block;
  return 0;
}
static int launch(const char *how, const void *stub) {
  for (int at = 0; at < kernel_count; ++at)
    if (kernels[at].stub == stub) printf("%s %s %u\n", how, kernels[at].name, block.x);
  return 0;
}
int cudaLaunchKernel(const void *stub) { return launch("launch", stub); }
int cudaLaunchKernel_ptsz(const void *stub) { return launch("launch per thread", stub); }
int __cudaGetKernel(const void **kernel, const void *stub) { return *kernel = stub, 0; }
int __cudaLaunchKernel(const void *stub) { return launch("launch", stub); }
