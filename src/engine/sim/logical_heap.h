#pragma once

#include "engine/machine/heap_view.h"
#include "engine/machine/machine.h"
#include "engine/os/memory/address_space.h"
#include "persist/page_file.h"

namespace sspsim::engine {

// The whole heap as the guest sees it, wherever a design keeps each line in NVRAM.
class LogicalHeap {
 public:
  // Fills the guest's view from what the machine has booted with, which is `clean` unless that is
  // null. With `lends`, the two share their pages: see HeapLoan.
  LogicalHeap(Machine& machine, AddressSpace& space, HeapView& view, const PageFile* clean,
              bool lends);

  // The guest goes on untimed, and NVRAM no longer follows it.
  void leaveNvram() { loan_.setWatching(false); }
  // NVRAM gets what the guest has. No design may have touched the heap yet.
  void format();
  // The pages that are not all zeros, by heap offset. They are borrowed from the guest.
  LineStore contents() const;
  // For checking mode, once the caches are clean. Throws CheckFailed.
  void checkAgainstNvram() const;

 private:
  // Each that was loaded or has been touched.
  PageSet pages() const;

  Machine& machine_;
  const AddressSpace& space_;
  const HeapView& view_;
  HeapLoan loan_;
  PageSet loaded_;
};

}  // namespace sspsim::engine
