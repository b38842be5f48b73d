// A file as projects have them: block-wide primitives, a device-wide one, and the host's calls.
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_reduce.cuh>

constexpr int THREADS = 128, ITEMS = 4;

__global__ void __launch_bounds__(THREADS) normalise(float *rows) {
  using Reduce = cub::BlockReduce<float, THREADS>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float scale;
  float &value = rows[blockIdx.x * THREADS + threadIdx.x];
  float squares = Reduce(storage).Sum(value * value);
  if (threadIdx.x == 0) scale = rsqrtf(squares + 1e-5f);
  __syncthreads();
  value *= scale;
}

__global__ void __launch_bounds__(THREADS) compact(const int *in, int *out) {
  using Scan = cub::BlockScan<int, THREADS>;
  __shared__ Scan::TempStorage storage;
  int value = in[blockIdx.x * THREADS + threadIdx.x], place;
  Scan(storage).ExclusiveSum(value > 0, place);
  if (value > 0) out[blockIdx.x * THREADS + place] = value;
}

__global__ void __launch_bounds__(THREADS) sort_tiles(int *keys) {
  using Sort = cub::BlockRadixSort<int, THREADS, ITEMS>;
  __shared__ Sort::TempStorage storage;
  int *own = keys + (blockIdx.x * THREADS + threadIdx.x) * ITEMS, items[ITEMS];
  for (int i = 0; i < ITEMS; ++i) items[i] = own[i];
  Sort(storage).Sort(items);
  for (int i = 0; i < ITEMS; ++i) own[i] = items[i];
}

cudaError_t process(float *rows, int *keys, int *kept, int tiles, void *scratch, size_t bytes) {
  normalise<<<tiles, THREADS>>>(rows);
  sort_tiles<<<tiles, THREADS>>>(keys);
  compact<<<tiles, THREADS>>>(keys, kept);
  return cub::DeviceReduce::Sum(scratch, bytes, kept, keys, tiles * THREADS);
}
