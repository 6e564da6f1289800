#pragma once

#include <algorithm>

#include "engine/memory/memory.h"
#include "persist/errors.h"

namespace sspsim::engine {

// At each multiple of the interval the open rows are closed, a command for each, and then all
// banks are refreshed together. It is worked out when a request meets it, and needs no event.
class Refresh {
 public:
  Refresh(const MemoryKind& kind, const Settings& settings, Cycle precharge, Cycle clock)
      : interval_(settings[kind.refreshTime] == 0 ? kNever : settings.cycles(kind.refreshInterval)),
        shortest_(std::min(precharge + settings.cycles(kind.refreshTime), interval_ / 2)),
        clock_(clock),
        next_(interval_) {
    if (2 * settings[kind.refreshTime] > settings[kind.refreshInterval]) {
      throw BadInput(kind.refreshTime.name + " must be at most half of " +
                     kind.refreshInterval.name + ": raise that, or set the time to 0ns");
    }
  }

  // The first time from `time` at which the banks take a command.
  Cycle after(Cycle time) {
    if (time >= next_) {
      if (time - next_ >= interval_) openBanks_ = 0;
      began_ = time - time % interval_;
      next_ = began_ + interval_;
      ended_ = began_ + std::min(shortest_ + openBanks_ * clock_, interval_ / 2);
      openBanks_ = 0;
    }
    if (time >= began_) return std::max(time, ended_);
    return time < interval_ ? time : std::max(time, time - time % interval_ + shortest_);
  }

  // When a row that is opened at `time` will be closed.
  Cycle following(Cycle time) const {
    return time >= began_ && time < next_ ? next_ : time - time % interval_ + interval_;
  }

  void bankOpened() { ++openBanks_; }

 private:
  const Cycle interval_, shortest_, clock_;
  Cycle began_ = 0, ended_ = 0, next_;
  uint64_t openBanks_ = 0;
};

}  // namespace sspsim::engine
