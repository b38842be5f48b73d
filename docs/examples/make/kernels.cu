#include "factor.h"

extern "C" __attribute__((global)) void scale(int *values) {
  values[__nvvm_read_ptx_sreg_tid_x()] *= FACTOR;
}
