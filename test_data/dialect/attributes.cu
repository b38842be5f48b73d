// clang ignores all of these on its own.
// has: .attribute(.managed) .align 4 .b8 counter
// has: .reqnctapercluster 4, 1, 1
// has: .maxnreg 40
// has: .reqntid 32, 2, 1
// has: .blocksareclusters
// has: isspacep.param
// lacks: _str

__managed__ int counter = 3;

template <int N> __global__ void __cluster_dims__(2 * N) __maxnreg__(20 * N) clustered() { ++counter; }
template __global__ void clustered<2>();

__global__ void __block_size__((32, 2, 1), (2, 1, 1)) sized() {}

__global__ void in_place(const __grid_constant__ int4 big, int *p) { *p = __isGridConstant(&big); }
