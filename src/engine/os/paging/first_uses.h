#pragma once

#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// The faults that bring a page in at its first use. Without os.fault_latency there are none.
class FirstUses {
 public:
  FirstUses(const Settings& settings, const GuestClock& clock, AddressSpace& space,
            Machine& machine);

  // Brings the page in and charges the thread, if that is why the access has faulted.
  bool handle(Thread& thread, uint64_t address, unsigned needed) const;
  // For pages that a system call has brought in, where Linux would wait for their faults.
  void charge(Thread& thread, uint64_t pages) const;

 private:
  const GuestClock& clock_;
  AddressSpace& space_;
  const Cycle latency_;
};

}  // namespace sspsim::engine
