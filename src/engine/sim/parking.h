#pragma once

#include "engine/base/services.h"
#include "engine/os/threads/timers.h"

namespace sspsim::engine {

// Whether threads may be parked, by sim.parking.
class ParkingPolicy {
 public:
  explicit ParkingPolicy(const Settings& settings);

  bool allowsParking() const {
    return when_ == When::kAfterRtm ? usesRtm_ : when_ == When::kAlways;
  }
  void noteRtm() { usesRtm_ = true; }
  bool hasSeenRtm() const { return usesRtm_; }

 private:
  enum class When : uint8_t { kAfterRtm, kAlways, kNever };

  const When when_;
  bool usesRtm_ = false;
};

// Skips a thread's spin loop, to save host time. A thread that comes back to a `pause` with the
// same registers, having only read, would repeat that until another core writes one of the lines.
// So it is parked until then, or to the end of its time slice if another thread needs the core.
class Parking : private LineMarks::Holder {
 public:
  Parking(Services& services, Thread& thread, Executor& executor);

  // At the start of a block that holds a `pause`. It may suspend the thread. Returns whether its
  // time slice is over.
  bool onPause(uint64_t pc);
  // The thread does more than read, so this loop cannot be skipped.
  void noteSideEffect() {
    if (watching_) stopWatching();
  }
  bool parked() const { return parked_; }
  void wake(Cycle time);
  // The loop may have read one of these pages, and would now fault.
  void onShootdown(const std::vector<GuestAddr>& pages);

 private:
  void lost(LineMarks::Loss /*loss*/, Cycle time) override;
  void stopWatching();
  void park();

  const ParkingPolicy& policy_;
  const GuestClock& clock_;
  const ThreadScheduler& threads_;
  const Timers& timers_;
  Machine& machine_;
  Thread& thread_;
  Executor& executor_;
  bool watching_ = false, parked_ = false;
  unsigned pauses_ = 0;
  uint64_t pc_ = 0;
  RegisterSnapshot registers_{};
};

}  // namespace sspsim::engine
