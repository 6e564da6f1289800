// The exceptions that an instruction can raise.
#pragma once

#include <sys/mman.h>

#include <csignal>
#include <cstdint>
#include <string>

#include "persist/errors.h"

namespace sspsim::engine {

// Any but a page fault, as the signal and the si_code that Linux gives it.
struct Trap {
  static const Trap kBreakpoint, kInvalid, kProtection;

  bool operator==(Trap other) const { return signal == other.signal && code == other.code; }

  int signal, code;
};
inline constexpr Trap Trap::kBreakpoint{SIGTRAP, SI_KERNEL}, Trap::kInvalid{SIGILL, ILL_ILLOPN},
    Trap::kProtection{SIGSEGV, SI_KERNEL};

// An instruction that the simulated processor lacks.
struct Refusal {
  std::string instruction;
  const char* reason = nullptr;
};

// An access that the page table refuses. It ends the run unless something handles it.
struct PageFault : GuestError {
  PageFault(uint64_t address, unsigned needed)
      : GuestError("segmentation fault: " + describe(address, needed)),
        address(address),
        needed(needed) {}

  std::string access() const { return describe(address, needed); }

  uint64_t address;
  unsigned needed;  // PROT_READ, PROT_WRITE or PROT_EXEC.

 private:
  static std::string describe(uint64_t address, unsigned needed) {
    return (needed == PROT_EXEC ? "jump to " : (needed == PROT_WRITE ? "write to " : "read of ")) +
           hex(address);
  }
};

}  // namespace sspsim::engine
