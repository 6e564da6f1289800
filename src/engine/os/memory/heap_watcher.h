#pragma once

#include "engine/base/addresses.h"

namespace sspsim::engine {

// Is told of each use of the heap's bytes, by the guest or the kernel, timed or not. So it knows
// which of the bytes that a run started with can have made a difference to it.
class HeapWatcher {
 public:
  virtual ~HeapWatcher() = default;
  virtual void reading(GuestAddr start, uint64_t bytes) = 0;
  // A tentative store is in a section or a hardware transaction.
  virtual void replacing(GuestAddr start, uint64_t bytes, bool tentative) = 0;
  // Some tentative stores have been taken back.
  virtual void undone() = 0;
};

}  // namespace sspsim::engine
