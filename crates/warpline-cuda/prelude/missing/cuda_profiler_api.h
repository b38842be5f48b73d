// Two functions of the runtime library, whose header is a package of its own.
#pragma once

#include <driver_types.h>

extern "C" {
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
}
