#pragma once

#include "engine/base/addresses.h"

namespace sspsim::engine {

// Is told of all that passes between the guest and the kernel in untimed set-up, so that another
// run can make the same calls without executing the guest. Kernel code must therefore read the
// guest's bytes through AddressSpace::toRead, and name those that it changes to
// AddressSpace::wrote.
class KernelTap {
 public:
  enum class Call : uint8_t { kTranslate, kPageFault, kSyscall, kRequest, kTimestamp };

  virtual ~KernelTap() = default;

  // Calls do not nest: what the kernel does within one belongs to that.
  virtual bool inCall() const = 0;
  virtual void enter(Call call, uint64_t address = 0, unsigned needed = 0) = 0;
  // `answer` is what the guest is told. A call that has changed nothing need not be made again.
  virtual void leave(uint64_t answer, bool changed = true) = 0;
  virtual void reading(GuestAddr start, uint64_t bytes) = 0;
  virtual void wrote(GuestAddr start, uint64_t bytes) = 0;

  // A runtime's note, of which only the latest and the largest value can matter later.
  virtual void noted(uint64_t /*note*/, uint64_t /*value*/) {}
  // The guest is sent to a signal's handler.
  virtual void signalled() {}
};

}  // namespace sspsim::engine
