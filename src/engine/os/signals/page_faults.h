#pragma once

#include "engine/os/signals/signals.h"

namespace sspsim::engine {

// Sends a thread's page fault to the pager that owns the address, or else to its SIGSEGV handler.
class PageFaults {
 public:
  PageFaults(const AddressSpace& space, Signals& signals) : space_(space), signals_(signals) {}

  // If not, the fault ends the run.
  bool canHandle(const Thread& thread, const PageFault& fault) const {
    return space_.pagerAt(fault.address) != nullptr || signals_.handlesFaults(thread);
  }

  // Tells the thread's executor where to go on. Throws GuestError if there is nowhere.
  void handle(Thread& thread, const PageFault& fault) const {
    if (Pager* pager = space_.pagerAt(fault.address)) {
      const std::optional<std::string> refusal = pager->fault(thread, fault.address, fault.needed);
      if (!refusal) return thread.executor().continueAt(thread.executor().pc());
      if (!signals_.handlesFaults(thread)) throw GuestError(fault.what() + (": " + *refusal));
    }
    signals_.deliver(thread, fault);
  }

 private:
  const AddressSpace& space_;
  Signals& signals_;
};

}  // namespace sspsim::engine
