#pragma once

#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// Makes changes to the page table take effect on every core, and charges for them.
class Shootdowns {
 public:
  Shootdowns(const Settings& settings, const GuestClock& clock, AddressSpace& space,
             const ThreadScheduler& threads, const Cores& cores, const Hardware& hardware);

  // Ends any series of changes to the address space; threads may use the old mappings until then.
  // The thread pays for each page that was in use and, if other cores are running, for one
  // interrupt of them all.
  void perform(Thread& thread);
  // How often that has been done, whether or not anything had changed.
  uint64_t count() const { return count_; }

 private:
  void interruptOthers(Thread& thread);

  const GuestClock& clock_;
  AddressSpace& space_;
  const ThreadScheduler& threads_;
  const Cores& cores_;
  const Hardware& hardware_;
  const Cycle shootdownLatency_, handlerLatency_, pageLatency_;
  uint64_t count_ = 0;
};

}  // namespace sspsim::engine
