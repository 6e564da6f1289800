// The exceptions that an instruction can raise.
#pragma once

#include <sys/mman.h>

#include <cstdint>

#include "persist/errors.h"

namespace sspsim::engine {

constexpr unsigned kDivideError = 0, kBreakpoint = 3, kInvalidOpcode = 6, kGeneralProtection = 13,
                   kPageFault = 14;

// An access that the page table refuses. It ends the run unless something handles it.
struct PageFault : GuestError {
  PageFault(uint64_t address, unsigned needed)
      : GuestError("segmentation fault: " + (describeAccess(needed) + hex(address))),
        address(address),
        needed(needed) {}

  uint64_t address;
  unsigned needed;  // PROT_READ, PROT_WRITE or PROT_EXEC.

 private:
  static const char* describeAccess(unsigned needed) {
    return needed == PROT_EXEC ? "jump to " : (needed == PROT_WRITE ? "write to " : "read of ");
  }
};

}  // namespace sspsim::engine
