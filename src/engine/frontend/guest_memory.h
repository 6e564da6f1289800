#pragma once

#include <optional>

#include "engine/base/addresses.h"
#include "engine/base/lazy_array.h"

namespace sspsim::engine {

struct Translation {
  GuestAddr address;
  unsigned protection;  // PROT_ bits.
};

// The bytes that the guest's instructions work on, and the page table that leads to them. The OS
// keeps the page table.
class GuestMemory {
 public:
  // All executable pages lie in the first `codeBytes` of DRAM.
  GuestMemory(uint64_t dramBytes, uint64_t codeBytes, uint64_t heapBytes)
      : dram_(dramBytes), doorbell_(kPageBytes), heap_(heapBytes), codeBytes_(codeBytes) {}
  virtual ~GuestMemory() = default;

  // Empty if an access that needs these PROT_ bits must fault.
  virtual std::optional<Translation> translate(uint64_t address, unsigned needed) = 0;
  // Where an address leads if it was mapped onto given frames, which other addresses may reach too.
  // Unlike translate, it changes nothing.
  virtual std::optional<GuestAddr> targetOf(uint64_t address) const = 0;
  // The virtual address that was last translated to this one.
  virtual uint64_t virtualOf(GuestAddr address) const = 0;

  uint8_t* bytes(GuestAddr address) const {
    if (inDram(address)) return &dram_[raw(address)];
    return inHeap(address) ? &heap_[heapOffset(address)] : &doorbell_[raw(address) - kDoorbellBase];
  }
  uint64_t dramBytes() const { return dram_.bytes(); }
  uint64_t codeBytes() const { return codeBytes_; }
  uint64_t heapBytes() const { return heap_.bytes(); }

 private:
  LazyArray<uint8_t> dram_, doorbell_, heap_;
  const uint64_t codeBytes_;
};

}  // namespace sspsim::engine
