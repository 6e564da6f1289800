#pragma once

#include "persist/stats.h"
#include "persist/types.h"

namespace sspsim::engine {

// Whether the guest is being timed, and what its own clocks read. In untimed set-up simulated time
// stands still, so they count instructions instead.
class GuestClock {
 public:
  GuestClock(Stats& stats, bool timed) : stats_(stats), willBeTimed_(timed), timed_(timed) {}

  bool timed() const { return timed_; }
  // Now, or once set-up is over.
  bool willBeTimed() const { return willBeTimed_; }
  void setTimed(bool timed) {
    untimed_ = untimedInstructions();
    untimedFrom_ = instructions_;
    timed_ = timed;
  }
  void stopTiming() {
    setTimed(false);
    willBeTimed_ = false;
  }
  // Adds to a stat, unless in untimed set-up.
  void count(const Stat& stat, uint64_t amount = 1) const { stats_[stat] += timed_ ? amount : 0; }

  // Of all threads, timed or not.
  uint64_t instructions() const { return instructions_; }
  void addInstructions(uint64_t count) { instructions_ += count; }
  // While timed, for those of a block that did not run.
  void takeBackInstructions(uint64_t count) { instructions_ -= count; }
  // What the guest reads at that cycle of simulated time.
  Cycle readingAt(Cycle time) const { return time + untimedInstructions(); }

 private:
  uint64_t untimedInstructions() const {
    return untimed_ + (timed_ ? 0 : instructions_ - untimedFrom_);
  }

  Stats& stats_;
  bool willBeTimed_, timed_;
  uint64_t instructions_ = 0, untimed_ = 0, untimedFrom_ = 0;
};

}  // namespace sspsim::engine
