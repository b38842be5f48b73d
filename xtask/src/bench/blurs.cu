// Twelve kernels from one template. The edit gives just one of them a loop and a string, which
// renumbers the metadata and the strings of all that follow it.
extern "C" __attribute__((device)) int vprintf(const char *, void *);

template <int taps> __attribute__((global)) void blur(const float *in, float *out, int pitch, int rows) {
  int x = __nvvm_read_ptx_sreg_tid_x();
  if (taps == 0)
    for (int y = 0; y < rows; ++y) vprintf("row\n", nullptr);
  for (int y = 0; y < rows; ++y) {
    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) sum += in[(y + tap) * pitch + x];
    out[y * pitch + x] = sum / taps;
  }
  if (taps > 6 && rows < 0) vprintf("no rows\n", nullptr);
}

#define BLUR(taps) template __attribute__((global)) void blur<taps>(const float *, float *, int, int);
BLUR(1) BLUR(2) BLUR(3) BLUR(4) BLUR(5) BLUR(6) BLUR(7) BLUR(8) BLUR(9) BLUR(10) BLUR(11) BLUR(12)
