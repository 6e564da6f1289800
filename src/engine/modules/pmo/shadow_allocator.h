#pragma once

#include <vector>

#include "engine/modules/pmo/options.h"
#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

// Frames for shadow pages, from local DRAM or from the last `cxlBytes`, which lie behind the link.
class ShadowAllocator {
 public:
  ShadowAllocator(AddressSpace& space, ObjectOptions::Shadows where, uint64_t cxlBytes)
      : space_(space),
        local_(where == ObjectOptions::Shadows::kDram),
        next_(space.dramBytes() - cxlBytes) {}

  GuestAddr take() {
    if (local_) return space_.takeFrame();
    if (!spare_.empty()) {
      const GuestAddr frame = spare_.back();
      spare_.pop_back();
      return frame;
    }
    if (next_ == space_.dramBytes()) {
      throw BadInput("shadow pages have used up the DRAM behind the CXL link: raise cxl.dram_size");
    }
    return GuestAddr{std::exchange(next_, next_ + kPageBytes)};
  }
  void free(GuestAddr frame) { local_ ? space_.recycle({frame}) : spare_.push_back(frame); }

 private:
  AddressSpace& space_;
  const bool local_;
  uint64_t next_;
  std::vector<GuestAddr> spare_;
};

}  // namespace sspsim::engine
