/* The calls that clang makes for parallel regions, loops, sections and reductions, answered by
 * GCC's OpenMP runtime. Each has the place of its directive and a thread's number as its first
 * arguments, and neither is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int omp_get_num_threads(void);
int omp_get_thread_num(void);
void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned);
void GOMP_parallel_start(void (*)(void *), void *, unsigned);
void GOMP_parallel_end(void);
void GOMP_barrier(void);
bool GOMP_single_start(void);
void GOMP_critical_start(void);
void GOMP_critical_end(void);
bool GOMP_loop_dynamic_start(long, long, long, long, long *, long *);
bool GOMP_loop_dynamic_next(long *, long *);
void GOMP_loop_end_nowait(void);

/* Each object brings a copy. */
#define ENTRY __attribute__((weak, visibility("hidden")))
#define CALLER void *place, int32_t thread

/* Regions. The body takes each variable that it shares as one word, and ignores further ones. */

#define TIMES_4(each, at) each(at), each((at) + 1), each((at) + 2), each((at) + 3)
#define TIMES_16(each, at)                                                                         \
  TIMES_4(each, at), TIMES_4(each, (at) + 4), TIMES_4(each, (at) + 8), TIMES_4(each, (at) + 12)
#define TIMES_64(each, at)                                                                         \
  TIMES_16(each, at), TIMES_16(each, (at) + 16), TIMES_16(each, (at) + 32), TIMES_16(each, (at) + 48)
#define EACH_WORD(each) TIMES_64(each, 0), TIMES_64(each, 64), TIMES_64(each, 128), TIMES_64(each, 192)
#define WORD_TYPE(at) void *
#define WORD(at) region->words[at]
enum { MAX_WORDS = 256 };

struct region {
  void (*body)(int32_t *, int32_t *, EACH_WORD(WORD_TYPE));
  void *words[MAX_WORDS];
};

static __thread unsigned requested_threads;

static void run_region(void *data) {
  struct region *region = data;
  int32_t thread = omp_get_thread_num();
  region->body(&thread, &thread, EACH_WORD(WORD));
}

ENTRY void __wlmp_fork_call(void *place, int32_t count, void (*body)(void), ...) {
  struct region region = {(__typeof__(region.body))body, {0}};
  if (count > MAX_WORDS) {
    fputs("an OpenMP region that warpline compiled shares more than 256 variables\n", stderr);
    abort();
  }
  va_list words;
  va_start(words, body);
  for (int32_t at = 0; at < count; ++at) region.words[at] = va_arg(words, void *);
  va_end(words);
  unsigned threads = requested_threads;
  requested_threads = 0;
  GOMP_parallel(run_region, &region, threads, 0);
}

ENTRY void __wlmp_push_num_threads(CALLER, int32_t count) { requested_threads = (unsigned)count; }

/* In a team of one, the caller runs the body itself. */
ENTRY void __wlmp_serialized_parallel(CALLER) {
  requested_threads = 0;
  GOMP_parallel_start(NULL, NULL, 1);
}
ENTRY void __wlmp_end_serialized_parallel(CALLER) { GOMP_parallel_end(); }
ENTRY int32_t __wlmp_global_thread_num(void *place) { return 0; }

/* Synchronisation. */

ENTRY void __wlmp_barrier(CALLER) { GOMP_barrier(); }
ENTRY void __wlmp_flush(void *place) { __sync_synchronize(); }
ENTRY int32_t __wlmp_single(CALLER) { return GOMP_single_start(); }
ENTRY void __wlmp_end_single(CALLER) {}
ENTRY int32_t __wlmp_master(CALLER) { return omp_get_thread_num() == 0; }
ENTRY void __wlmp_end_master(CALLER) {}
ENTRY void __wlmp_critical(CALLER) { GOMP_critical_start(); }
ENTRY void __wlmp_end_critical(CALLER) { GOMP_critical_end(); }

/* The answer 1 has each thread add its share to the result, and then call the end. */
ENTRY pthread_mutex_t __wlmp_reducing = PTHREAD_MUTEX_INITIALIZER;
ENTRY int32_t __wlmp_reduce_nowait(CALLER) {
  pthread_mutex_lock(&__wlmp_reducing);
  return 1;
}
ENTRY void __wlmp_end_reduce_nowait(CALLER) { pthread_mutex_unlock(&__wlmp_reducing); }
ENTRY int32_t __wlmp_reduce(CALLER) { return __wlmp_reduce_nowait(place, thread); }
ENTRY void __wlmp_end_reduce(CALLER) {
  __wlmp_end_reduce_nowait(place, thread);
  GOMP_barrier();
}

/* Loops. clang has numbered the iterations from 0 to `upper`, in steps of 1. */

enum { STATIC_CHUNKED = 33, STATIC_SIMD_CHUNKED = 45, MODIFIERS = 3 << 29 };

struct share {
  uint64_t first, count, stride;
  bool has_last;
};

/* The calling thread's first chunk. Without a size, the shares are GCC's. */
static struct share static_share(int32_t schedule, uint64_t iterations, int64_t chunk) {
  uint64_t threads = (uint64_t)omp_get_num_threads();
  uint64_t thread = (uint64_t)omp_get_thread_num();
  schedule &= ~MODIFIERS;
  if (schedule == STATIC_CHUNKED || schedule == STATIC_SIMD_CHUNKED) {
    uint64_t size = chunk < 1 ? 1 : (uint64_t)chunk < iterations ? (uint64_t)chunk : iterations;
    uint64_t chunks = (iterations - 1) / size + 1;
    uint64_t stride = size * (threads < chunks ? threads : chunks);
    bool has_last = (chunks - 1) % threads == thread;
    return (struct share){size * thread, thread < chunks ? size : 0, stride, has_last};
  }
  uint64_t longer = iterations % threads;
  uint64_t first = iterations / threads * thread + (thread < longer ? thread : longer);
  uint64_t count = iterations / threads + (thread < longer);
  return (struct share){first, count, iterations, count && first + count == iterations};
}

#define STATIC_INIT(name, Index)                                                                   \
  ENTRY void name(CALLER, int32_t schedule, int32_t *is_last, Index *lower, Index *upper,          \
                  Index *stride, Index step, Index chunk) {                                        \
    uint64_t iterations = (uint64_t)(Index)(*upper + 1);                                           \
    struct share share = {0, 0, 1, false};                                                         \
    if (iterations) share = static_share(schedule, iterations, (int64_t)chunk);                    \
    *is_last = share.has_last;                                                                     \
    *lower = (Index)(share.count ? share.first : iterations);                                      \
    if (share.count) *upper = (Index)(share.first + share.count - 1);                              \
    *stride = (Index)share.stride;                                                                 \
  }
STATIC_INIT(__wlmp_for_static_init_4, int32_t)
STATIC_INIT(__wlmp_for_static_init_4u, uint32_t)
STATIC_INIT(__wlmp_for_static_init_8, int64_t)
STATIC_INIT(__wlmp_for_static_init_8u, uint64_t)
ENTRY void __wlmp_for_static_fini(CALLER) {}

/* Every other schedule hands out chunks as threads come for them. GCC's runtime starts such a loop
 * with the request for the first. */
struct loop {
  long iterations, chunk;
  bool has_started;
  /* A region within one loop may hold another. */
  struct loop *outer;
};

static __thread struct loop *innermost;

static void begin_loop(long iterations, long chunk) {
  struct loop *loop = malloc(sizeof *loop);
  if (!loop) abort();
  *loop = (struct loop){iterations, chunk < 1 ? 1 : chunk, false, innermost};
  innermost = loop;
}

static bool next_chunk(long *first, long *end, int32_t *is_last) {
  struct loop *loop = innermost;
  if (loop->has_started ? GOMP_loop_dynamic_next(first, end)
                        : GOMP_loop_dynamic_start(0, loop->iterations, 1, loop->chunk, first, end)) {
    loop->has_started = true;
    *is_last = *end == loop->iterations;
    return true;
  }
  GOMP_loop_end_nowait();
  innermost = loop->outer;
  free(loop);
  return false;
}

#define DISPATCH(init, next, Index)                                                                \
  ENTRY void init(CALLER, int32_t schedule, Index lower, Index upper, Index step, Index chunk) {   \
    begin_loop((long)upper + 1, (long)chunk);                                                      \
  }                                                                                                \
  ENTRY int32_t next(CALLER, int32_t *is_last, Index *lower, Index *upper, Index *stride) {        \
    long first, end;                                                                               \
    if (!next_chunk(&first, &end, is_last)) return 0;                                              \
    *lower = (Index)first, *upper = (Index)(end - 1), *stride = 1;                                 \
    return 1;                                                                                      \
  }
DISPATCH(__wlmp_dispatch_init_4, __wlmp_dispatch_next_4, int32_t)
DISPATCH(__wlmp_dispatch_init_4u, __wlmp_dispatch_next_4u, uint32_t)
DISPATCH(__wlmp_dispatch_init_8, __wlmp_dispatch_next_8, int64_t)
DISPATCH(__wlmp_dispatch_init_8u, __wlmp_dispatch_next_8u, uint64_t)
ENTRY void __wlmp_dispatch_deinit(CALLER) {}
