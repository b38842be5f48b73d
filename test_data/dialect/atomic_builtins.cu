// The functions that take an ordering keep it, and so does clang's own.
// has: ld.acquire.cluster.global.b32
// has: st.release.cta.global.b32
// has: atom.acq_rel.gpu.global.cas.b32
// has: atom.relaxed.sys.global.add.f32
// has: fence.sc.gpu
// has: fence.sc.sys

struct alignas(4) Pair { short first, second; };

__device__ int word;
__device__ float total;
__device__ Pair pair;

extern "C" __global__ void check() {
  __nv_atomic_store_n(&word, 5, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_BLOCK);
  int expected = 4;
  for (int tries = 0; tries < 2; ++tries) {
    bool swapped = __nv_atomic_compare_exchange_n(&word, &expected, 6, false, __NV_ATOMIC_RELEASE,
                                                  __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE);
    assert(swapped == (tries == 1) && expected == 5);
  }
  assert(__nv_atomic_fetch_min(&word, -1, __NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE) == 6);
  assert(__atomic_fetch_add(&word, 2, __ATOMIC_SEQ_CST) == -1);
  __nv_atomic_sub(&total, 0.5f, __NV_ATOMIC_RELAXED);
  assert(total == -0.5f);

  Pair given = {1, 2}, taken;
  __nv_atomic_exchange(&pair, &given, &taken, __NV_ATOMIC_RELAXED);
  assert(taken.second == 0 && pair.second == 2);
}

extern "C" __global__ void cluster(int *p) {
  p[1] = __nv_atomic_load_n(p, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_CLUSTER);
}
