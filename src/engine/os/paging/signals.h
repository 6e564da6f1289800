#pragma once

#include <array>
#include <cstdint>

#include "persist/errors.h"
#include "persist/parameters.h"
#include "persist/stats.h"

namespace sspsim::engine {

class Process;
class Thread;

// An access that the page table refuses. It ends the run unless the guest handles SIGSEGV.
struct PageFault : GuestError {
  PageFault(uint64_t address, unsigned needed);

  uint64_t address;
  unsigned needed;
};

// What each thread has of its own.
struct SignalState {
  uint64_t blocked = 0, stack = 0, stackBytes = 0;
  // The latest fault, and how often it has come back with no mapping changed.
  std::array<uint64_t, 3> fault{};
  uint64_t repeats = 0;
};

// Signal actions and masks, and the delivery of SIGSEGV on Linux's frame. No other signal is sent.
class Signals {
 public:
  Signals(Process& process, const Settings& settings);

  // The system calls of these names.
  int64_t action(Thread& thread, uint64_t signal, uint64_t wanted, uint64_t old);
  static int64_t mask(Thread& thread, uint64_t how, uint64_t wanted, uint64_t old);
  static int64_t alternateStack(Thread& thread, uint64_t wanted, uint64_t old);
  // Returns the interrupted code's RAX.
  static int64_t resume(Thread& thread);

  bool handlesFaults(const Thread& thread) const;
  // The thread's registers are those before the faulting instruction.
  void deliver(Thread& thread, const PageFault& fault);
  void mappingsChanged() { ++mappings_; }

 private:
  struct Action {
    uint64_t handler, flags, restorer, mask;
  };

  Process& process_;
  const Settings settings_;
  std::array<Action, 65> actions_{};
  uint64_t mappings_ = 0;
};

}  // namespace sspsim::engine
