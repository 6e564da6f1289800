#pragma once

#include <array>
#include <vector>

#include "engine/frontend/guest_memory.h"

namespace sspsim::engine {

// A thread's translations of plain data pages, for shortcuts. It is cleared with Unicorn's own TLB.
class PageCache {
 public:
  struct Entry {
    uint64_t page = ~uint64_t{0};
    GuestAddr address{};
    uint8_t* bytes = nullptr;
    unsigned protection = 0;
  };

  explicit PageCache(GuestMemory& memory) : memory_(memory) {}

  // Null if the access crosses a page, faults, or reaches code or the doorbell.
  const Entry* find(uint64_t address, unsigned size, unsigned needed) {
    if (address % kPageBytes + size > kPageBytes) return nullptr;
    Entry& entry = entries_[address / kPageBytes % entries_.size()];
    const bool serves = entry.page == address / kPageBytes && (entry.protection & needed) != 0;
    return serves || fill(entry, address, needed) ? &entry : nullptr;
  }
  void clear() {
    for (Entry* entry : filled_) *entry = {};
    filled_.clear();
  }

 private:
  [[gnu::noinline]] bool fill(Entry& entry, uint64_t address, unsigned needed) {
    const auto found = memory_.translate(address / kPageBytes * kPageBytes, needed);
    if (!found || inDoorbell(found->address) || raw(found->address) < memory_.codeBytes()) {
      return false;
    }
    if (entry.bytes == nullptr) filled_.push_back(&entry);
    entry = {address / kPageBytes, found->address, memory_.bytes(found->address),
             found->protection};
    return true;
  }

  GuestMemory& memory_;
  std::array<Entry, 4096> entries_;
  std::vector<Entry*> filled_;
};

}  // namespace sspsim::engine
