#pragma once

#include "engine/os/remarks.h"
#include "engine/sim/measured_region.h"
#include "engine/sim/untimed_setup.h"

namespace sspsim::engine {

// Opens and closes the measured region by the count of instructions, for a program that has no
// marks: sim.skip and sim.measure. The run ends with the region. What is skipped runs as untimed
// set-up for as long as it can, but for a warm-up at its end.
class InstructionWindow {
 public:
  static constexpr uint64_t kLongBlock = 64;  // In instructions. Few blocks are longer.

  InstructionWindow(const Settings& settings, const GuestClock& clock, MeasuredRegion& region,
                    UntimedSetup& setup, RunLoop& runLoop, Remarks& remarks);

  static bool isSet(const Settings& settings);

  void startRun(const Thread& first);
  // A string instruction goes round again, which the clock counts and the stats do not.
  void noteRepeats(uint64_t rounds) { repeats_ += rounds; }
  // Between two blocks of the running thread.
  void check(Thread& thread);
  // How many more it can run before the next check, up to `most`.
  unsigned blocksToEdge(unsigned most) const;
  // The program has a ROI_BEGIN or a ROI_END. Throws BadInput if there is a window too.
  void refuseMark() const;
  bool exists() const { return state_ != State::kNone; }
  // Throws RunFailed if that is before the window.
  void programEnds() const;
  bool hasStoppedTheRun() const { return state_ == State::kOver; }

 private:
  enum class State : uint8_t { kNone, kFastForwarding, kSkipping, kMeasuring, kOver };

  uint64_t instructions() const { return clock_.instructions() - repeats_; }

  const uint64_t skip_, measure_, cores_;
  const Settings& settings_;
  const GuestClock& clock_;
  MeasuredRegion& region_;
  UntimedSetup& setup_;
  RunLoop& runLoop_;
  Remarks& remarks_;
  State state_;
  uint64_t repeats_ = 0, edge_ = ~uint64_t{0};  // The count at which the state changes next.
};

}  // namespace sspsim::engine
