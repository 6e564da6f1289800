#include "engine/os/paging/first_uses.h"

namespace sspsim::engine {
namespace {

const Parameter kFirstUseLatency{"os.fault_latency",
                                 Kind::kTime,
                                 0,
                                 {0, 1000 * kUs},
                                 "The page fault at the first use of a page, or of a 2 MiB page. "
                                 "With 0 there is no such fault."};
const Stat kFirstUses{"os.page_faults", "faults", "Faults that cost os.fault_latency."};

}  // namespace

FirstUses::FirstUses(const Settings& settings, const GuestClock& clock, AddressSpace& space,
                     Machine& machine)
    : clock_(clock), space_(space), latency_(settings.cycles(kFirstUseLatency)) {
  if (latency_ != 0) space.faultOnFirstUse([&clock] { return clock.timed(); });
  if (settings[kSuperpageEntries] != 0) space.useSuperpages();
  machine.setSmallPages(space.smallHeapPages());
}

bool FirstUses::handle(Thread& thread, uint64_t address, unsigned needed) const {
  if (latency_ == 0 || space_.pagerAt(address) != nullptr) return false;
  // Another thread may have brought it in since the fault.
  if (!space_.translateNow(address, needed)) return false;
  const Thread::InKernel inKernel(thread);
  thread.drain();
  charge(thread, 1);
  return true;
}

void FirstUses::charge(Thread& thread, uint64_t pages) const {
  if (latency_ == 0) return;
  clock_.count(kFirstUses, pages);
  thread.spend(pages * latency_);
}

}  // namespace sspsim::engine
