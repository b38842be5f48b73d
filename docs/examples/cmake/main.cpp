#include <cstdio>
#include <cuda_runtime.h>

void launch_scale(int *values, int count);

int main() {
  int *values;
  cudaError_t status = cudaMallocManaged(&values, sizeof *values);
  if (status == cudaSuccess) {
    *values = 2;
    launch_scale(values, 1);
    status = cudaDeviceSynchronize();
  }
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return 1;
  }
  std::printf("%d\n", *values);
}
