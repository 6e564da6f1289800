#pragma once

#include <set>
#include <vector>

#include "engine/os/files/dax.h"

namespace sspsim::engine {

// Under os.persistent_malloc, supplies the memory that the guest's allocator asks the kernel for
// with frames of NVRAM, which the DAX folder lends until the run ends.
class PersistentMalloc : private Pager {
 public:
  PersistentMalloc(const Settings& settings, AddressSpace& space, Dax& dax, KernelMemory& memory);

  // The C library has set up its first thread. What it took until now holds that thread's own
  // variables, and stays in DRAM.
  void start(Thread& thread);
  // What brk gives for that request. Until start it gives whole pages, so that the allocator does
  // not go on in the rest of one of DRAM.
  uint64_t breakFor(uint64_t wanted) const {
    return enabled_ && !started_ ? roundUp(wanted, kPageBytes) : wanted;
  }
  // These hold an earlier run's blocks, which are still in use.
  void withhold(std::set<GuestAddr> frames) { withheld_ = std::move(frames); }
  // For AddressSpace::mapAnonymous. Null while new memory is to be DRAM.
  Pager* supplier() { return started_ ? this : nullptr; }

 private:
  std::optional<Translation> translate(uint64_t /*address*/, unsigned /*needed*/) override {
    return std::nullopt;
  }
  std::optional<std::string> fault(Thread& thread, uint64_t address, unsigned needed) override;
  GuestAddr takeFrame(bool mustBeBlank);

  const bool enabled_;
  AddressSpace& space_;
  Dax& dax_;
  KernelMemory& memory_;
  bool started_ = false;
  std::set<GuestAddr> withheld_;
  Dax::Extent unused_{};
};

}  // namespace sspsim::engine
