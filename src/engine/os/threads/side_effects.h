#pragma once

#include <cstdint>

namespace sspsim::engine {

// Counts whatever could end a spinning thread's wait, such as a store that changes memory or a
// system call. While the count stands still, a loop that repeats itself will do so for ever.
class SideEffects {
 public:
  void note(bool happened = true) { count_ += happened ? 1 : 0; }
  uint64_t count() const { return count_; }

 private:
  uint64_t count_ = 0;
};

}  // namespace sspsim::engine
