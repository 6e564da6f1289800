#pragma once

#include <array>
#include <vector>

#include "engine/frontend/guest_memory.h"
#include "engine/isa/faults.h"

namespace sspsim::engine {

// The translations that a thread has used, apart from the simulated TLB.
class PageCache {
 public:
  struct Entry {
    uint64_t page = ~uint64_t{0};
    GuestAddr address{};
    uint8_t* bytes = nullptr;
    unsigned protection = 0;
    unsigned shortcuts = 0;  // The protection again, if the page is plain memory.
  };

  PageCache(GuestMemory& memory, bool shortcuts) : memory_(memory), shortcuts_(shortcuts) {}

  // Null unless the access lies in one page of plain memory, which is known to allow it.
  const Entry* shortcut(uint64_t address, unsigned size, unsigned needed) const {
    const Entry& entry = entries_[address / kPageBytes % entries_.size()];
    const bool serves =
        entry.page == (address + size - 1) / kPageBytes && (entry.shortcuts & needed) != 0;
    return serves ? &entry : nullptr;
  }
  // Throws PageFault.
  const Entry& find(uint64_t address, unsigned needed) {
    const Entry* entry = tryToFind(address, needed);
    if (entry == nullptr) throw PageFault(address, needed);
    return *entry;
  }
  const Entry* tryToFind(uint64_t address, unsigned needed) {
    Entry& entry = entries_[address / kPageBytes % entries_.size()];
    if (entry.page == address / kPageBytes && (entry.protection & needed) != 0) return &entry;
    const auto found = memory_.translate(address / kPageBytes * kPageBytes, needed);
    if (!found) return nullptr;
    if (entry.bytes == nullptr) filled_.push_back(&entry);
    entry = {address / kPageBytes, found->address, memory_.bytes(found->address), found->protection,
             shortcuts_ && !inDoorbell(found->address) ? found->protection : 0};
    return &entry;
  }
  void clear() {
    for (Entry* entry : filled_) *entry = {};
    filled_.clear();
  }

 private:
  GuestMemory& memory_;
  const bool shortcuts_;
  std::array<Entry, 4096> entries_;
  std::vector<Entry*> filled_;
};

}  // namespace sspsim::engine
