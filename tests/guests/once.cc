// once CASE: sections that outgrow small hardware, or give way, and count their runs in DRAM.
#include <pthread.h>

#include <cstdint>
#include <string>
#include <vector>

#include "alloc_require.h"

namespace {

constexpr long kPageWords = 512, kLineWords = 8, kPages = 24, kRounds = 12;

long* heap;

struct Section {
  __attribute__((noinline)) Section() { ATOMIC_BEGIN(); }
  __attribute__((noinline)) ~Section() { ATOMIC_END(); }
  Section(const Section&) = delete;
  Section& operator=(const Section&) = delete;
};

template <typename T>
struct Persistent {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.
  T* allocate(size_t count) { return static_cast<T*>(pm_alloc(count * sizeof(T))); }
  void deallocate(T* block, size_t /*count*/) { pm_free(block); }
};

// BEGIN and END lie in different functions, and a growing vector stores plainly.
void guarded() {
  static long runs = 0;
  std::vector<long, Persistent<long>> values;
  {
    const Section section;
    for (long page = 0; page < kPages; ++page) heap[page * kPageWords] += page;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): it is meant to grow.
    for (long i = 0; i < 100; ++i) values.push_back(i);
    heap[1] = ++runs;
  }
  REQUIRE(runs == 1 && heap[1] == 1 && heap[kPageWords] == 1 && values.at(99) == 99);
}

void aborted() {
  heap[0] = 7;
  ATOMIC_BEGIN();
  for (long page = 0; page < kPages; ++page) heap[page * kPageWords] = -1;
  heap[0] = -2;
  ATOMIC_ABORT();
  for (long page = 0; page < kPages; ++page) REQUIRE(heap[page * kPageWords] == (page ? 0 : 7));
}

// Two threads write different lines of the same two pages, in opposite orders.
void* cross(void* which) {
  const long own = which != nullptr ? 1 : 0;
  volatile long* first = heap + own * kLineWords + own * kPageWords;
  volatile long* second = heap + own * kLineWords + (1 - own) * kPageWords;
  const long before = *first;
  volatile long runs = 0;
  for (long round = 0; round < kRounds; ++round) {
    const Section section;
    *first = *first + 1;
    runs = runs + 1;
    // Long enough for the other thread to take its first page.
    for (const uint64_t start = __builtin_ia32_rdtsc(); __builtin_ia32_rdtsc() - start < 4000;)
      continue;
    *second = *second + 1;
  }
  REQUIRE(runs == kRounds && *first == before + kRounds && *second == *first);
  return nullptr;
}

void givesWay() {
  pthread_t other{};
  REQUIRE(pthread_create(&other, nullptr, cross, heap) == 0);
  cross(nullptr);
  REQUIRE(pthread_join(other, nullptr) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  heap = static_cast<long*>(pm_root(kPages * kPageWords * sizeof *heap));
  const std::string name = argv[1];
  if (name == "guarded") guarded();
  if (name == "aborted") aborted();
  if (name == "gives_way") givesWay();
  puts("once");
}
