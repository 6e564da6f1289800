#pragma once

#include <optional>

#include "engine/base/addresses.h"
#include "engine/base/lazy_array.h"

namespace sspsim::engine {

struct Translation {
  GuestAddr address;
  unsigned protection;  // PROT_ bits.
  bool shared = false;  // Its bytes may be changed through a file, or another mapping.
};

// The bytes that the guest's instructions work on, and the page table that leads to them. The OS
// keeps the page table.
class GuestMemory {
 public:
  GuestMemory(uint64_t dramBytes, uint64_t heapBytes)
      : dram_(dramBytes + kSlack), doorbell_(kPageBytes), heap_(heapBytes + kSlack) {}
  virtual ~GuestMemory() = default;

  // Empty if an access that needs these PROT_ bits must fault.
  virtual std::optional<Translation> translate(uint64_t address, unsigned needed) = 0;
  // It grows whenever an executable page is unmapped, or gets another protection or frame.
  uint64_t codeVersion() const { return codeVersion_; }

  uint8_t* bytes(GuestAddr address) const {
    if (inDram(address)) return &dram_[raw(address)];
    return inHeap(address) ? &heap_[heapOffset(address)] : &doorbell_[raw(address) - kDoorbellBase];
  }
  uint64_t dramBytes() const { return dram_.bytes() - kSlack; }
  uint64_t heapBytes() const { return heap_.bytes() - kSlack; }

 protected:
  void noteCodeChange() { ++codeVersion_; }

 private:
  static constexpr uint64_t kSlack = kWordBytes;  // A whole word can be read at any byte.

  LazyArray<uint8_t> dram_, doorbell_, heap_;
  uint64_t codeVersion_ = 1;
};

}  // namespace sspsim::engine
