#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "engine/base/lazy_array.h"

namespace sspsim::engine {

// What the stores of one stretch of quick code overwrote, so that they can be reported afterwards.
class StoreLog {
 public:
  static constexpr unsigned kLargestStore = 32;
  // It ends after the words that `size` needs.
  struct Entry {
    uint8_t* bytes;
    uint32_t size;
    alignas(kWordBytes) std::array<uint8_t, kLargestStore> other;
  };

  static constexpr size_t bytesFor(unsigned size) {
    return offsetof(Entry, other) + roundUp(size, kWordBytes);
  }

  explicit StoreLog(size_t stores) : log_(stores * sizeof(Entry)) {}

  uint8_t* start() const { return log_.data(); }
  bool anyChanged(const uint8_t* end) const {
    for (uint8_t* at = start(); at != end; at += bytesFor(entryAt(at).size)) {
      const Entry& store = entryAt(at);
      if (!std::equal(store.bytes, store.bytes + store.size, store.other.begin())) return true;
    }
    return false;
  }

  // Takes back the stores that `wanted` accepts, and has redo(entry) make each again, in order. Its
  // new bytes are then in `other`.
  template <typename Wanted, typename Redo>
  void repeat(const uint8_t* end, Wanted wanted, Redo redo) {
    chosen_.clear();
    for (uint8_t* at = start(); at != end; at += bytesFor(entryAt(at).size)) {
      if (wanted(entryAt(at).bytes)) chosen_.push_back(&entryAt(at));
    }
    std::for_each(chosen_.rbegin(), chosen_.rend(), [](Entry* store) {
      std::swap_ranges(store->bytes, store->bytes + store->size, store->other.begin());
    });
    for (const Entry* store : chosen_) redo(*store);
  }

 private:
  static Entry& entryAt(uint8_t* at) { return *reinterpret_cast<Entry*>(at); }

  LazyArray<uint8_t> log_;
  std::vector<Entry*> chosen_;
};

}  // namespace sspsim::engine
