#pragma once

#include "engine/os/paging/first_uses.h"
#include "engine/os/signals/handlers.h"

namespace sspsim::engine {

// Sends a thread's page fault to the pager that owns the address, or else to the guest's handler.
class PageFaults {
 public:
  PageFaults(const AddressSpace& space, const FirstUses& firstUses, SignalHandlers& handlers)
      : space_(space), firstUses_(firstUses), handlers_(handlers) {}

  // Tells the thread's executor where to go on. Throws GuestError if there is nowhere.
  void handle(Thread& thread, const PageFault& fault) const {
    if (firstUses_.handle(thread, fault.address, fault.needed)) {
      return thread.executor().continueAt(thread.executor().pc());
    }
    std::string what = fault.what();
    if (Pager* pager = space_.pagerAt(fault.address)) {
      if (KernelTap* tap = space_.tap())
        tap->enter(KernelTap::Call::kPageFault, fault.address, fault.needed);
      const std::optional<std::string> refusal = pager->fault(thread, fault.address, fault.needed);
      if (KernelTap* tap = space_.tap()) tap->leave(refusal ? 1 : 0);
      if (!refusal) return thread.executor().continueAt(thread.executor().pc());
      what += ": " + *refusal;
    }
    const auto* area = space_.areaAt(fault.address);
    Trap trap{SIGSEGV, area != nullptr ? SEGV_ACCERR : SEGV_MAPERR};
    if (space_.isPastEnd(fault.address, fault.needed)) {
      trap = {SIGBUS, BUS_ADRERR};
      what = "bus error: " + fault.access() + ", which lies past the end of " +
             area->second.view.file->name();
    }
    if (!handlers_.handles(thread, trap.signal)) throw GuestError(what);
    const bool present = area != nullptr && area->second.protection != 0 && trap.signal == SIGSEGV;
    handlers_.deliverException(thread, SignalFrame::Cause::of(trap, fault, present), what);
  }

 private:
  const AddressSpace& space_;
  const FirstUses& firstUses_;
  SignalHandlers& handlers_;
};

}  // namespace sspsim::engine
