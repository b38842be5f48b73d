// Two functions of the driver, whose header is a package of its own.
#pragma once

#include <cuda.h>

extern "C" {
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
}
