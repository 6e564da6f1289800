#pragma once

#include <vector>

#include "persist/ssp/ssp_cache.h"

namespace sspsim::ssp {

// What the paper rejects in favour of flip-current-bit: before a flip, the other cores that map the
// page are interrupted, and drop their entries.
class Shootdown {
 public:
  explicit Shootdown(const Context& context);

  // True once no other core maps the page. Until then the core waits, and is woken.
  bool clear(CoreId core, Slot& slot);
  // A core has lost TLB entries to a shootdown, and pays for its handler.
  void interrupt(CoreId core) {
    cores_[core].debt += handler_;
    context_.host.wake(core);  // It may have been waiting for a flip to reach that entry.
  }
  Cycle latency() const { return latency_; }
  // The time that this core has spent in handlers. It is charged at its next heap TLB fill.
  Cycle takeDebt(CoreId core) { return std::exchange(cores_[core].debt, 0); }

 private:
  enum class Phase : uint8_t { kIdle, kWaiting, kAnswered };
  struct Core {
    Phase phase = Phase::kIdle;
    Cycle debt = 0;
  };

  const Context& context_;
  const bool enabled_;
  const Cycle latency_, handler_;
  std::vector<Core> cores_;
};

}  // namespace sspsim::ssp
