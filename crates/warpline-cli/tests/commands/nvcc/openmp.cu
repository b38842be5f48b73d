// Prints what must not depend on the compiler. It is also built as C++ by GCC.
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <omp.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SUM(Index, count, ...)                                                                     \
  {                                                                                                \
    long sum = 0, last = -1;                                                                       \
    PRAGMA(omp parallel for num_threads(3) reduction(+ : sum) lastprivate(last) __VA_ARGS__)       \
    for (Index i = 5; i < 5 + 2 * (Index)(count); i += 2) sum += i * i, last = i;                  \
    printf("%ld %ld\n", sum, (count) ? last : 0);                                                  \
  }

template <class Index> void sums(int count) {
  SUM(Index, count, )
  SUM(Index, count, schedule(static, 4))
  SUM(Index, count, schedule(dynamic))
  SUM(Index, count, schedule(guided, 3))
  SUM(Index, count, schedule(runtime) if (count > 2))
}

int main() {
  for (int count : {0, 1, 2, 7, 100})
    sums<int>(count), sums<unsigned>(count), sums<int64_t>(count), sums<size_t>(count);

  int owners[10], team = 0, singles = 0, masters = 0, sections = 0, atomic = 0, nested = 0;
  float total = 0;
#pragma omp parallel num_threads(4)
  {
#pragma omp for reduction(+ : total)
    for (int i = 0; i < 10; ++i) owners[i] = omp_get_thread_num(), total += i;
#pragma omp critical
    team += total == 45;
#pragma omp single
    ++singles;
#pragma omp master
    ++masters;
#pragma omp barrier
#pragma omp sections reduction(+ : sections)
    {
      sections += 1;
#pragma omp section
      sections += 10;
    }
#pragma omp for schedule(dynamic) collapse(2) lastprivate(nested)
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j < 3; ++j) {
#pragma omp parallel for schedule(dynamic)
        for (int k = 0; k < 5; ++k) {
#pragma omp atomic
          atomic += k;
        }
        nested = 3 * i + j;
      }
  }
  for (int owner : owners) printf("%d", owner);
  printf(" %d %d %d %d %d %d\n", team, singles, masters, sections, atomic, nested);
}
