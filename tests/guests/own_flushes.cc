// own_flushes: a list in memory from `new` and malloc, flushed by hand. It knows nothing of sspsim.
#include <emmintrin.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

struct alignas(64) Node {
  Node* next;
  long value;
};

namespace {

long buildList() {
  Node* head = nullptr;
  for (long i = 0; i < 500; ++i) {
    _mm_clflush(head = new Node{head, i});
    _mm_sfence();
  }
  long sum = 0;
  for (; head != nullptr; head = head->next) sum += head->value;
  return sum;
}

// Each block is a mapping of its own, and gets the frames of the one before.
long reuseMappings() {
  constexpr size_t kBytes = 40 << 20, kUsed = 8192;
  long found = 0;
  for (int round = 0; round < 3; ++round) {
    auto* block = static_cast<char*>(std::calloc(kBytes, 1));
    for (size_t i = 0; i < kUsed; i += 8) found += static_cast<volatile char*>(block)[i];
    std::memset(block, 1, kUsed);
    auto* grown = static_cast<char*>(std::realloc(block, 2 * kBytes));
    found += static_cast<volatile char*>(grown)[kUsed - 1];
    std::free(grown);
  }
  return found;
}

}  // namespace

int main() {
  long other = 0;
  std::thread([&] { other = buildList(); }).join();
  const long own = buildList();
  std::printf("%ld %ld %ld\n", own, other, reuseMappings());
}
