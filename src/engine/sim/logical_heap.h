#pragma once

#include <vector>

#include "engine/machine/heap_view.h"
#include "engine/machine/machine.h"
#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

// The whole heap as the guest sees it, wherever a design keeps each line in NVRAM.
class LogicalHeap {
 public:
  // Fills the guest's view from what the machine has booted with.
  LogicalHeap(Machine& machine, AddressSpace& space, HeapView& view);

  // The lines that are not all zeros, by heap offset.
  LineStore copy() const;
  // For checking mode, once the caches are clean. Throws CheckFailed.
  void checkAgainstNvram() const;

 private:
  // In order, each that was loaded or has been touched.
  std::vector<Page> pages() const;

  Machine& machine_;
  const AddressSpace& space_;
  const HeapView& view_;
  std::vector<Page> loaded_;
};

}  // namespace sspsim::engine
