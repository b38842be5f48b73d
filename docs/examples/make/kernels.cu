#include "factor.h"

extern "C" __global__ void scale(int *values) { values[threadIdx.x] *= FACTOR; }

void launch_scale(int *values, int count) { scale<<<1, count>>>(values); }
