// Kernels whose cost is in their addresses. They need no CUDA headers.
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define THREAD(axis) int(threadIdx.axis)
#define GLOBAL(axis) (int(blockIdx.axis) * int(blockDim.axis) + THREAD(axis))

#ifndef __CUDACC__
#include <__clang_cuda_builtin_vars.h>
#endif

KERNEL strided_sum(const float *in, float *out, int pitch, int rows) {
  int x = GLOBAL(x);
  float sum = 0;
  for (int y = 0; y < rows; y += 4)
    sum += in[y * pitch + x] + in[(y + 1) * pitch + x] + in[(y + 2) * pitch + x] + in[(y + 3) * pitch + x];
  out[x] = sum;
}

KERNEL convolve5x5(const float *in, const float *weights, float *out, int side) {
  int x = GLOBAL(x), y = GLOBAL(y);
  if (x + 5 > side || y + 5 > side) return;
  float sum = 0;
  for (int down = 0; down < 5; ++down)
    for (int across = 0; across < 5; ++across) sum += weights[down * 5 + across] * in[(y + down) * side + x + across];
  out[y * side + x] = sum;
}

KERNEL laplace3d(const float *in, float *out, int side) {
  int x = GLOBAL(x), y = GLOBAL(y), z = GLOBAL(z);
  if (x < 1 || y < 1 || z < 1 || x + 1 >= side || y + 1 >= side || z + 1 >= side) return;
  auto at = [&](int dx, int dy, int dz) { return in[((z + dz) * side + y + dy) * side + x + dx]; };
  out[(z * side + y) * side + x] =
      at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1) - 6 * at(0, 0, 0);
}

KERNEL multiply(const float *a, const float *b, float *product, int side) {
  int column = GLOBAL(x), row = GLOBAL(y);
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += a[row * side + k] * b[k * side + column];
  product[row * side + column] = sum;
}

KERNEL multiply_tiles(const float *a, const float *b, float *product, int side) {
  SHARED float tile_a[16][16], tile_b[16][16];
  int column = GLOBAL(x), row = GLOBAL(y), x = THREAD(x), y = THREAD(y);
  float sum = 0;
  for (int start = 0; start < side; start += 16) {
    tile_a[y][x] = a[row * side + start + x];
    tile_b[y][x] = b[(start + y) * side + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += tile_a[y][k] * tile_b[k][x];
    __syncthreads();
  }
  product[row * side + column] = sum;
}
