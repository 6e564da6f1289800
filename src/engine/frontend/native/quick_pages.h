#pragma once

#include <vector>

#include "engine/frontend/native/page_cache.h"

namespace sspsim::engine {

// The translations that quick code looks up by itself. There are enough for a heap of 16 GiB, and
// only those in use take memory.
class QuickPages {
 public:
  // An access may go ahead if its address lies less than a page above the first or the second.
  struct alignas(32) Entry {
    uint64_t readable, writable;
    uint8_t* bytes;
  };
  static constexpr uint32_t kEntries = 1 << 22;

  QuickPages() { entries_[0] = kUnused; }

  const Entry* data() const { return entries_.data(); }
  // False if that changes nothing.
  bool add(const PageCache::Entry& page) {
    // No address of the neighbouring page comes to this entry.
    const auto startIf = [&](unsigned needed) {
      return ((page.shortcuts & needed) != 0 ? page.page : page.page ^ 1) * kPageBytes;
    };
    const uint32_t index = page.page % kEntries;
    if (entries_[index].bytes == nullptr) filled_.push_back(index);
    const Entry made{startIf(PROT_READ), startIf(PROT_WRITE), page.bytes};
    const Entry old = std::exchange(entries_[index], made);
    return page.shortcuts != 0 && (old.readable != made.readable || old.writable != made.writable);
  }
  void clear() {
    for (const uint32_t index : filled_) entries_[index] = index == 0 ? kUnused : Entry{};
    filled_.clear();
  }

 private:
  // Zeros would match the first page, though only in the first entry.
  static constexpr Entry kUnused{kPageBytes, kPageBytes, nullptr};

  LazyArray<Entry> entries_{kEntries};
  std::vector<uint32_t> filled_;
};

}  // namespace sspsim::engine
