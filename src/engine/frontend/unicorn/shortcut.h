// A short way for loads and stores to leave Unicorn. Before each memory hook, Unicorn 2.1.4
// searches its translated code for the guest's PC and its regions for the address, which costs more
// than all of the timing model. So the build wraps the functions that translated code calls for an
// access (`ld --wrap`). Any unusual access is still passed on to Unicorn and its hooks.
#pragma once

#include <array>

#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

class Thread;

// The thread whose code Unicorn is running, or null if every access must take the long way.
extern __thread Thread* shortcutThread __attribute__((tls_model("initial-exec")));

// The virtual address of the latest access that went the long way. Unicorn's hooks give only the
// physical one, and a frame may be mapped more than once.
extern __thread uint64_t longWayAddress __attribute__((tls_model("initial-exec")));

// A thread's translations of plain data pages. It is cleared with Unicorn's own TLB.
class PageCache {
 public:
  struct Entry {
    uint64_t page = ~uint64_t{0};
    GuestAddr address{};
    uint8_t* bytes = nullptr;
    unsigned protection = 0;
  };

  explicit PageCache(AddressSpace& space) : space_(space) {}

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
  bool fill(Entry& entry, uint64_t address, unsigned needed);

  AddressSpace& space_;
  std::array<Entry, 4096> entries_;
  std::vector<Entry*> filled_;
};

}  // namespace sspsim::engine
